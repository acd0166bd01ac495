"""Python's runners are all watched from inside, by guest/sitecustomize.py, whatever starts them."""

import posixpath
import re
import sys
from functools import cached_property

from workup.core.files import Change, File
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.base import BaseRunner
from workup.verify.runners.journal import EVENTS, FOLDER, guest_files, plan_files, read_journal
from workup.verify.runners.paths import ancestors, nearest_test_folder
from workup.verify.runners.protocol import Report, Selection

_GUEST = f"{FOLDER}/python"
_PRELUDE = f"""\
export PYTHONPATH={_GUEST}${{PYTHONPATH:+:$PYTHONPATH}} PYTHONHASHSEED=${{PYTHONHASHSEED:-0}}
"""
_THROUGH_TOX = {
    "TOX_TESTENV_PASSENV": "PYTHONPATH",
    "TOX_OVERRIDE": "testenv.pass_env+=PYTHONPATH",
}
_RUNNERS_IMPORTS = sys.stdlib_module_names | {
    *("pytest", "_pytest", "pluggy", "py", "iniconfig", "packaging", "pygments", "attr", "tomli"),
    *("exceptiongroup", "xdist", "coverage", "django", "asgiref", "sqlparse", "mpmath", "tox", "nox"),
}
_DEFINES_TEST = re.compile(
    r"^\s*(?:(?:async +)?def +test|class +\w*Test|class .*Test|test\w* *=)", re.MULTILINE
)


class PythonRunner(BaseRunner):
    new_file = "test_{}.py"
    sources = (".py",)
    setup_files = (
        *(
            "conftest.py",
            "pytest.ini",
            ".pytest.ini",
            "pytest.toml",
            ".pytest.toml",
            "noxfile.py",
            "tox.toml",
        ),
        *("sitecustomize.*", "usercustomize.*", "sitecustomize/*", "usercustomize/*", "*.pth.py", "*.pyc"),
        *("*.egg-info/*", "*.dist-info/*", "*.egg-link", "site-packages/*", "pyvenv.cfg", ".coveragerc"),
    )
    data_files = ("__snapshots__/*",)
    mixed_files = ("pyproject.toml", "setup.cfg", "tox.ini")

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        guests = {
            f"{_GUEST}/{name}" if name == "sitecustomize.py" else f"{_GUEST}/workup_guest/{name}": file
            for name, file in guest_files(".py").items()
        }
        line = _keeping_guest(self.narrowed(selection))
        wrappers = {
            path: File(_keeping_guest(text).encode(), self.snapshot.mode(path))
            for path in self.scripts
            if "PYTHONPATH" in (text := self.text(path)) and not path.endswith((".py", ".toml"))
        }
        files = {**wrappers, **files, **guests, **plan_files(selection)}
        return Command(_PRELUDE + line, timeout, files, _THROUGH_TOX if self.scripts else {}, (EVENTS,))

    def narrowed(self, selection: Selection) -> str:
        """The guest narrows every run. A change to the command can only spare start-up work."""
        return self.line

    def parse(self, execution: Execution) -> Report | None:
        return read_journal(execution)

    def is_setup(self, path: str) -> bool:
        """A path file (PyTorch's weights have the same suffix), or a new module that shadows the runner's."""
        if super().is_setup(path):
            return True
        if path.endswith(".pth"):
            return posixpath.dirname(path) in self._import_roots
        for root in self._import_roots.intersection(ancestors(path)):
            top = path.removeprefix(root).lstrip("/").partition("/")[0]
            stem = posixpath.join(root, name := top.partition(".")[0])
            is_new = f"{stem}.py" not in self.snapshot and stem not in self._folders
            if name in _RUNNERS_IMPORTS and is_new and path.endswith((".py", ".so")):
                return True
        return False

    def is_product_in_disguise(self, path: str) -> bool:
        """Named like a test, as `shop/ab_test.py` is, but away from the tests and defining none."""
        is_away = path in self.snapshot and not nearest_test_folder(path)
        return is_away and not _DEFINES_TEST.search(self.text(path))

    @cached_property
    def _import_roots(self) -> frozenset[str]:
        typed = re.findall(r"PYTHONPATH=['\"]?([^\s'\"]*)", self.line)
        named = (self.here.path(path) for value in typed for path in value.split(":"))
        of_tests = (self.import_root(path) for path in (*self.test_files, *self.scripts))
        return frozenset({"", "src", "lib", self.here.folder, *named, *of_tests})

    @cached_property
    def _folders(self) -> frozenset[str]:
        return frozenset(
            folder for path in self.snapshot.paths if path.endswith(".py") for folder in ancestors(path)
        )

    def import_root(self, path: str) -> str:
        """The nearest folder above that is no package."""
        return next((each for each in ancestors(path) if f"{each}/__init__.py" not in self.snapshot), "")


def _keeping_guest(text: str) -> str:
    """A shell line, Makefile or tox.ini that sets PYTHONPATH would otherwise drop our plug-in."""
    return re.sub(r"(?<![\w${])PYTHONPATH(?:=| +[:?]?= *|:= *)", rf"\g<0>{_GUEST}:", text)
