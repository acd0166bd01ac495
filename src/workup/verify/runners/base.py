"""What runners share: which files are tests, and what a path is to the runner."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from functools import cache, cached_property
from typing import ClassVar

from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.line import Call, calls_in
from workup.verify.runners.mixed import RESTORERS
from workup.verify.runners.protocol import NewTest, Report, Role, Selection
from workup.verify.runners.results import Results, exit_status_report

TEST_FOLDER = re.compile(r"(?i)(?:\w+[_-]|unit)?tests?|tests?[_-]suite|testing|specs?|__tests__|e2e")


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

    def __init__(self, snapshot: Snapshot, line: str, call: Call | None, scripts: Iterable[str] = ()) -> None:
        """`call` is the runner's own part of the line, unless a wrapper hides it. `scripts` are the wrapper's."""
        self.snapshot, self.line, self.call = snapshot, line, call
        self.scripts = frozenset(scripts)

    @staticmethod
    @abstractmethod
    def recognises(call: Call) -> bool: ...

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
            sorted(filter(self.in_command, {self.unit_of(path) or "" for path in self.test_files} - {""}))
        )

    def unit_of(self, path: str) -> str | None:
        return path if self.is_test_file(path) else None

    def role(self, path: str) -> Role:
        if matches(path, self.setup_files) or self.is_setup(path):
            return Role.SETUP
        if self.is_test_file(path) or self.is_among_tests(path):
            return Role.TEST
        if matches(path, self.mixed_files) or (path in self.scripts and self._restorer_name(path)):
            return Role.MIXED
        return Role.SETUP if path in self.scripts else Role.PRODUCT

    def is_setup(self, path: str) -> bool:
        return False

    def is_among_tests(self, path: str) -> bool:
        return matches(path, self.data_files) or not self.test_folders.isdisjoint(ancestors(path))

    @cached_property
    def test_folders(self) -> frozenset[str]:
        """Of each test, the nearest folder that is named for tests: `sympy/testing/tests`, not its parent."""
        folders = {posixpath.dirname(path) for path in self.test_files}
        return frozenset(filter(None, map(nearest_test_folder, folders)))

    def restore(self, path: str, content: bytes) -> bytes:
        base = self.snapshot.read(path) if path in self.snapshot else b""
        name = self._restorer_name(path)
        return RESTORERS[name](base, content) if name else content

    def _restorer_name(self, path: str) -> str | None:
        return next((name for name in RESTORERS if matches(path, (name,))), None)

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        near = near or min(self.units or self.test_files, key=lambda path: path.count("/"), default="")
        return NewTest(self.unused_path(posixpath.dirname(near), self.new_file, name), self.style)

    def unused_path(self, folder: str, template: str, name: str) -> str:
        while (path := posixpath.join(folder, template.format(name))) in self.snapshot:
            name += "_new"
        return path

    @cached_property
    def here(self) -> Call:
        """For resolving paths, even behind a wrapper."""
        return self.call or calls_in(self.line)[-1]

    def text(self, path: str) -> str:
        return text_of(self.snapshot, path)


def text_of(snapshot: Snapshot, path: str) -> str:
    content = snapshot.read(path) if path in snapshot else b""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def matches(path: str, patterns: tuple[str, ...]) -> bool:
    """A pattern without a slash is for the file's name. One with a slash is for the end of the path."""
    names, paths = _compiled(patterns)
    return bool(names.match(posixpath.basename(path)) or paths.match(f"/{path}"))


@cache
def _compiled(patterns: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    names = "|".join(translate(pattern) for pattern in patterns if "/" not in pattern)
    paths = "|".join(translate(f"*/{pattern}") for pattern in patterns if "/" in pattern)
    return re.compile(names or "(?!)"), re.compile(paths or "(?!)")


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first. The last is the root, ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def nearest_test_folder(folder: str) -> str | None:
    named = (each for each in ancestors(f"{folder}/") if TEST_FOLDER.fullmatch(posixpath.basename(each)))
    return next(named, None)
