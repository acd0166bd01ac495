"""What runners share: which files are tests, and what a path is to the runner."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar

from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.line import Call, calls_in
from workup.verify.runners.mixed import RESTORERS
from workup.verify.runners.paths import ancestors, matches, nearest_test_folder
from workup.verify.runners.protocol import NewTest, Report, Role, Selection
from workup.verify.runners.results import Results, exit_status_report

_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini")


class BaseRunner(ABC):
    name: ClassVar[str]
    style: ClassVar[str]
    """How to write a test, for a prompt."""
    new_file: ClassVar[str]
    """The name of a new test file, with {} for the test's name."""
    sources: ClassVar[tuple[str, ...]] = ()
    """Suffixes of the code that it tests."""
    setup_files: ClassVar[tuple[str, ...]] = ()
    data_files: ClassVar[tuple[str, ...]] = ()
    """Helpers and data of the tests, even outside a folder of tests."""
    mixed_files: ClassVar[tuple[str, ...]] = ()
    follows_wrappers: ClassVar[bool] = True
    """It gets results without changing the command."""

    def __init__(self, snapshot: Snapshot, line: str, call: Call | None, scripts: Iterable[str] = ()) -> None:
        """`call` is the runner's own part of the line, unless a wrapper hides it in one of the `scripts`."""
        self.snapshot, self.line, self.call = snapshot, line, call
        self.scripts = frozenset(scripts)

    @staticmethod
    @abstractmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool: ...

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        """The test command, if the project seems to use this runner."""
        return None

    @abstractmethod
    def is_test_file(self, path: str) -> bool:
        """Whether the runner would collect it, whatever paths the command names."""

    @abstractmethod
    def command(self, selection: Selection, files: Change, timeout: float) -> Command: ...

    @abstractmethod
    def parse(self, execution: Execution) -> Report | None:
        """None if the runner left no sign of having started."""

    def read(self, execution: Execution) -> Report:
        if report := self.parse(execution):
            return report
        # A runner that we started ourselves must report: its exit status alone is never a pass.
        return Results(execution).report(complete=False) if self.call else exit_status_report(execution)

    def in_command(self, unit: str) -> bool:
        return True

    @cached_property
    def test_files(self) -> Sequence[str]:
        return tuple(filter(self.is_test_file, self.snapshot.paths))

    @cached_property
    def units(self) -> Sequence[str]:
        return tuple(
            sorted(filter(self.in_command, {self.unit_of(path) or "" for path in self.snapshot.paths} - {""}))
        )

    def unit_of(self, path: str) -> str | None:
        return path if self.is_test_file(path) else None

    def role(self, path: str) -> Role:
        if self.is_setup(path):
            return Role.SETUP
        if self.is_test_file(path) or self.is_among_tests(path):
            return Role.TEST
        if self.is_mixed(path):
            return Role.MIXED
        return Role.SETUP if path in self.scripts else Role.PRODUCT

    def is_setup(self, path: str) -> bool:
        return matches(path, self.setup_files)

    def is_mixed(self, path: str) -> bool:
        return matches(path, self.mixed_files + (_MANIFESTS if path in self.scripts else ()))

    def is_among_tests(self, path: str) -> bool:
        return matches(path, self.data_files) or not self.test_folders.isdisjoint(ancestors(path))

    @cached_property
    def test_folders(self) -> frozenset[str]:
        """Of each test, the nearest folder that is named for tests: `sympy/testing/tests`, not its parent."""
        return frozenset(filter(None, map(nearest_test_folder, self.test_files)))

    def restore(self, path: str, content: bytes) -> bytes:
        base = self.snapshot.read(path) if path in self.snapshot else b""
        restorer = next((each for name, each in RESTORERS.items() if matches(path, (name,))), None)
        return restorer(base, content) if restorer else content

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        near = near or self.first_unit
        return NewTest(self.unused_path(posixpath.dirname(near), self.new_file, name), self.style)

    @cached_property
    def first_unit(self) -> str:
        """One from the top of the tests' tree."""
        return min(self.units or self.test_files, key=lambda path: path.count("/"), default="")

    def unused_path(self, folder: str, template: str, name: str) -> str:
        while (path := posixpath.join(folder, template.format(name))) in self.snapshot:
            name += "_new"
        return path

    @cached_property
    def here(self) -> Call:
        """For resolving paths, even behind a wrapper."""
        return self.call or calls_in(self.line)[-1]

    def text(self, path: str) -> str:
        return self.snapshot.text(path)
