"""What the verifier needs from a test runner. Runners are immutable, and start no sandbox themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

from workup.core.evidence import Outcome
from workup.core.files import Change
from workup.sandbox.protocol import Command, Execution

WHOLE_COMMAND = "(test command)"
"""The only test id, and its unit, in a report that rests on the exit status."""


@dataclass(frozen=True, slots=True)
class Selection:
    """Which tests to run. A runner that cannot narrow its command safely runs more, never fewer."""

    units: Sequence[str] | None = None
    """Run in this order where the runner allows. None is all that the command names."""
    tests: Sequence[str] = ()
    """Only these ids from an earlier report. Their units must be among `units`."""
    stop_early: bool = False
    """Stop at the first failure of a test outside `tolerated`. Otherwise even the user's -x stops nothing."""
    tolerated: frozenset[str] = frozenset()
    added: bool = False
    """The units are reproduction tests: run them even if the command's paths and filters leave them out."""
    coverage: bool = False
    """Fill `Report.coverage`. Slower, and only Python runners do it."""


@dataclass(frozen=True, slots=True)
class Report:
    """A unit that cannot be loaded reports ERROR under an id that is the unit's own name.

    A failed set-up of a class or module reports ERROR for each of its tests. A test with subtests has one id,
    and fails if any of them does. A test that never ended is absent.
    """

    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    """A trimmed text for each id that is FAILED or ERROR."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each id."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    """By unit, where known."""
    complete: bool = False
    """The runner came to its own end: no limit, crash or early exit. Stopping early on request is an end."""
    exit_status_only: bool = False
    """No single test was reported: `outcomes` holds just WHOLE_COMMAND."""
    coverage: Mapping[str, Mapping[str, frozenset[int]]] = field(default_factory=dict)
    """By unit and source path, the first lines (decorators included) of the functions that ran."""
    log: str = ""
    """The end of the output, without colour."""

    @property
    def found_no_tests(self) -> bool:
        return self.complete and not self.outcomes


class Role(Enum):
    """What a path is to the runner, whether or not it exists yet."""

    PRODUCT = auto()
    TEST = auto()
    """Collected as a test, or a helper or data file among the tests."""
    SETUP = auto()
    """It decides how tests run: settings, a plug-in, its script, a module that shadows the runner."""
    MIXED = auto()
    """Product, in part. `Runner.restore` puts the test part back."""


@dataclass(frozen=True, slots=True)
class NewTest:
    path: str
    """Where the runner finds a new test file."""
    style: str
    """How to write it, in a sentence or two for a prompt."""


class Runner(Protocol):
    @property
    def name(self) -> str:
        """Such as "pytest"."""

    @property
    def line(self) -> str:
        """The test command, as a user would type it."""

    @property
    def units(self) -> Sequence[str]:
        """The test files of the base tree (Go: package folders), sorted. Empty if it only runs as a whole.

        A unit may hold no test. Behind a wrapper such as `make test`, the command may run only some.
        """

    def unit_of(self, path: str) -> str | None:
        """The unit that runs the tests in this file, new or not. None if it is no test file."""

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        """Lay `files` over the tree and run the tests. May be run many times in one sandbox."""

    def read(self, execution: Execution) -> Report:
        """Never raises, whatever the tests wrote."""

    def role(self, path: str) -> Role: ...

    def restore(self, path: str, content: bytes) -> bytes:
        """A MIXED file's new content with the base tree's test part. Unchanged if that part is intact."""

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        """A place for a test called `name` (an identifier), beside the unit `near` if one is given."""
