"""Environments from a Python project's dependency files."""

import subprocess
import sys

import pytest

from tests.environments.support import git, prepared, run
from tests.support import images
from workup.core.errors import InputError

SOURCE = {"src/shop/__init__.py": "import six\n\nPRICE = 1\n"}
PATCHED = {"src/shop/__init__.py": "import six\n\nPRICE = 2\n"}
SHOW = "cd / && python -c 'import shop, six; print(shop.PRICE, six.__version__)'"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six"]\n'
STAMP = "cat /proc/sys/kernel/random/uuid > /stamp"


def test_only_a_change_to_a_build_input_installs_again(pytest_image, make_repo):
    repo = make_repo({"requirements.txt": "", "shop.py": "PRICE = 1\n", "old.py": ""})

    def look():
        with prepared(repo, base_image=pytest_image, setup=STAMP, build_network="none") as workspace:
            return run(workspace, "cat /stamp; python -c 'import shop; print(shop.PRICE)'; ls *.py").split()

    stamp, *first = look()
    (repo / "shop.py").write_text("PRICE = 2\n")
    git(repo, "mv", "old.py", "new.py")
    assert [first, look()] == [["1", "old.py", "shop.py"], [stamp, "2", "new.py", "shop.py"]]
    (repo / "requirements.txt").write_text("# edited\n")
    assert look()[0] != stamp


def test_a_build_sees_the_tracked_files_and_the_tag_alone(base_image, make_repo):
    repo = make_repo({".gitignore": "ignored\n", "tracked": "ours\n"})
    git(repo, "tag", "v3.1")
    for name in ("untracked", "ignored"):
        (repo / name).write_text("private\n")
    setup = "{ ls; git describe; } > /seen; echo rewritten > tracked"
    with prepared(repo, base_image=base_image, setup=setup, build_network="none") as workspace:
        assert run(workspace, "cat /seen tracked; ls").split() == [
            "tracked",
            "v3.1",
            "ours",
            "tracked",
            "untracked",
        ]


def test_a_failing_build_shows_the_end_of_its_output(base_image, make_repo):
    repo, setup = make_repo({"a.txt": ""}), "seq 5000; echo 'libfoo is missing' >&2; false; echo went on"
    with (
        pytest.raises(InputError) as caught,
        prepared(repo, base_image=base_image, setup=setup, build_network="none"),
    ):
        pass
    assert "libfoo is missing" in str(caught.value)
    assert "went on" not in str(caught.value)
    assert len(str(caught.value)) < 1000


def test_a_base_image_without_the_toolchain_is_explained(base_image, make_repo):
    repo = make_repo({"go.mod": "module example.com/a\n", "a.go": "package a\n"})
    with (
        pytest.raises(InputError, match="has no go, which"),
        prepared(repo, base_image=base_image, build_network="none"),
    ):
        pass


def test_a_project_of_no_known_kind_is_explained(base_image, make_repo):
    with pytest.raises(InputError, match="cannot tell how to build"), prepared(make_repo({"a.txt": ""})):
        pass


def test_uv_installs_the_locked_version(pytest_image, make_repo, online):
    repo = make_repo(SOURCE | {"pyproject.toml": PROJECT})
    lock = ["lock", "-q", "--python", sys.executable, "--upgrade-package", "six==1.15.0"]
    subprocess.run([sys.executable, "-m", "uv", *lock], cwd=repo, check=True)
    git(repo, "add", "uv.lock")
    with prepared(repo, base_image=pytest_image, **online) as workspace:
        assert run(workspace, f"uv run pytest --version >/dev/null; {SHOW}", PATCHED) == "2 1.15.0\n"


def test_poetry_installs_the_test_group(pytest_image, make_repo, online):
    pyproject = (
        '[tool.poetry]\nname = "shop"\nversion = "1"\n[tool.poetry.dependencies]\npython = "^3.9"\n'
        '[tool.poetry.group.test]\noptional = true\ndependencies = {six = "1.16.0"}\n'
    )
    with prepared(
        make_repo(SOURCE | {"pyproject.toml": pyproject}), base_image=pytest_image, **online
    ) as workspace:
        assert run(workspace, f"poetry run pytest --version >/dev/null; {SHOW}", PATCHED) == "2 1.16.0\n"


def test_compiled_code_is_rebuilt_when_it_changes(make_repo, online):
    module = "int answer(void) { return 1; }\n"
    setup = "from setuptools import *\nsetup(name='fast', ext_modules=[Extension('fast', ['fast.c'])])\n"
    repo = make_repo({"setup.py": setup, "fast.c": module, "plain.py": ""})
    settings = {"base_image": images.toolchain_image(), "test": "python -m unittest", **online}
    show = """python -c 'import ctypes, glob; print(ctypes.CDLL(*glob.glob("./fast*.so")).answer())'"""
    with prepared(repo, **settings) as workspace:
        assert workspace.rebuild({"plain.py": None}) == ""
        assert run(workspace, show, {"fast.c": module.replace("1", "2")}).endswith("2\n")
    (repo / "fast.c").write_text(module.replace("1", "3"))
    with prepared(repo, **settings) as workspace:
        assert run(workspace, show) == "3\n"
