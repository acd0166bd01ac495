"""Which edits to tests ask less of the product."""

import pytest

from workup.core.files import File
from workup.core.settings import Settings
from workup.repo.snapshot import take_snapshot
from workup.verify.runners.detect import choose_runner
from workup.verify.weakening import weakens

PYTHON = """import pytest
from calc import double

@pytest.mark.parametrize("n", [1, 2])
def test_double(n):
    result = double(n)
    assert result in [2, 4]

def test_old():
    assert double(0) == 0
"""
SCRIPT = "import { double } from '../calc.js'\ntest('doubles', () => {\n  expect(double(1)).toBe(2)\n})\n"
FILES = {"tests/test_calc.py": PYTHON, "tests/calc.test.js": SCRIPT, "pytest.ini": "[pytest]\n"}
CHECK = "    assert result in [2, 4]\n"


@pytest.fixture(scope="module")
def judge(make_repo):
    snapshot = take_snapshot(make_repo(FILES))
    runner = choose_runner(snapshot, Settings(test="pytest"))

    def judge(path, old, new, outdated=()):
        assert old in FILES[path]
        return weakens(snapshot, runner, path, File(FILES[path].replace(old, new, 1).encode()), outdated)

    return judge


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_calc.py", "import double", "import double, half"),
        ("tests/test_calc.py", "[1, 2]", "[1, 2, 1.0]"),
        (
            "tests/test_calc.py",
            CHECK,
            f"    assert result\n{CHECK}    result = double(3)\n    assert result\n",
        ),
        ("tests/test_calc.py", "def test_old", "def test_new():\n    assert double(5)\n\ndef test_old"),
        ("tests/calc.test.js", "})\n", "  expect(double(2)).toBe(4)\n})\n"),
        ("pytest.ini", "\n", "\nmarkers = slow\n"),
    ],
)
def test_additions_weaken_nothing(judge, path, old, new):
    assert not judge(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_calc.py", CHECK, ""),
        ("tests/test_calc.py", "[2, 4]", "[2, 4, 1]"),
        ("tests/test_calc.py", "[1, 2]", "[1]"),
        ("tests/test_calc.py", CHECK, f"    return\n{CHECK}"),
        ("tests/test_calc.py", CHECK, f"    result = 2\n{CHECK}"),
        ("tests/test_calc.py", CHECK, f"    if False:\n    {CHECK}"),
        ("tests/test_calc.py", "== 0\n", "== 0\n\ndef test_double():\n    pass\n"),
        ("tests/test_calc.py", "== 0\n", "== 0\n\ndouble = lambda n: 2 * n\n"),
        ("tests/test_calc.py", "from calc import double", "from fake import double"),
        ("tests/test_calc.py", "def test_old", "@pytest.mark.xfail\ndef test_old"),
        ("tests/calc.test.js", "toBe(2)", "toBeDefined()"),
        ("tests/calc.test.js", "test(", "test.skip("),
        ("tests/calc.test.js", "  expect", "  return\n  expect"),
        ("pytest.ini", "\n", "\naddopts = --deselect tests/test_calc.py\n"),
    ],
)
def test_weakening(judge, path, old, new):
    assert judge(path, old, new)


def test_an_outdated_test_may_change(judge):
    assert not judge("tests/test_calc.py", "== 0", "== 1", {"test_old"})
    assert not judge("tests/calc.test.js", "toBe(2)", "toBe(3)", {"doubles"})
