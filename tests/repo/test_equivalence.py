import pytest

from workup.core.files import File
from workup.repo.equivalence import equivalence_key
from workup.repo.snapshot import take_snapshot


@pytest.fixture(scope="module")
def key(make_repo):
    snapshot = take_snapshot(make_repo({"a.py": "pass\n"}))
    return lambda source, path="a.py": equivalence_key(snapshot, {path: File(source.encode())})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x = f(1)\n", "x = f( 1, )  # why\n\n"),
        ("x = 'a'\n", 'x = "a"\r\n'),
        ("if a:\n  b\n", "if (a):\n\tb\n"),
    ],
)
def test_comments_and_layout_do_not_count(key, one, other):
    assert key(one) == key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x = 1\n", "x = 1.0\n"),
        ("x = 1\n", "x = True\n"),
        ("x = 'a b'\n", "x = 'a  b'\n"),
        ("if a:\n  b\n  c\n", "if a:\n  b\nc\n"),
        ('def f():\n  ">>> 1"\n', 'def f():\n  ">>> 2"\n'),
        ("x = '\\d'\n", "x = r'\\d'\n"),
        ("with a, b:\n  c\n", "with (a, b):\n  c\n"),
        ("x = 1\n", "# coding: latin-1\nx = 1\n"),
        ("print 'a'\n", "print  'a'\n"),
    ],
)
def test_what_could_behave_differently_is_never_merged(key, one, other):
    assert key(one) != key(other)


def test_other_files_count_byte_for_byte(key):
    assert key("a\n", "Makefile") != key("a \n", "Makefile")
