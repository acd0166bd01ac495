"""Tests from outside the project: the user's, a model's, and those that candidates bring."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workup.core.evidence import Outcome
from workup.core.files import Change, File
from workup.repo.apply import apply_patch
from workup.repo.diff import write_patch
from workup.repo.patch import PatchError
from workup.repo.snapshot import Snapshot
from workup.verify.ledger import BAD, Ledger
from workup.verify.runners.protocol import WHOLE_COMMAND, Role, Runner, Selection
from workup.verify.source import text_of
from workup.verify.suite import LEAST_LIMIT, Suite
from workup.verify.threads import Once
from workup.verify.trials import Tree, Trials

_MISSING_NAME = re.compile(
    r"(?:cannot import name|has no attribute|No module named|undefined:|export named|cannot find \w+) ['`]?([\w.]+)"
)


@dataclass(frozen=True, slots=True)
class Reproduction:
    """What a reproduction's tests do on the base tree."""

    name: str
    failing: Mapping[str, str] = field(default_factory=dict)
    passing: frozenset[str] = frozenset()
    broken: str = ""
    """Why it is unusable."""


@dataclass(frozen=True, slots=True)
class Bench:
    """What running tests on some tree takes."""

    snapshot: Snapshot
    runner: Runner
    trials: Trials
    suite: Suite
    issue: str


@dataclass(frozen=True, slots=True)
class _Patched:
    """A snapshot with a change, as a tree to apply a further patch to."""

    snapshot: Snapshot
    change: Change

    @property
    def paths(self) -> Sequence[str]:
        return self.snapshot.paths

    def file(self, path: str) -> File | None:
        return self.change[path] if path in self.change else self.snapshot.file(path)


class Reproducer:
    """One reproduction. It runs alone in its sandbox, so it can neither collide with another nor sway one."""

    def __init__(self, bench: Bench, name: str, change: Change, authors: set[str]) -> None:
        snapshot, runner = bench.snapshot, bench.runner
        self.name, self.authors = name, authors
        self.change = {
            path: file
            for path, file in change.items()
            if path not in snapshot or runner.role(path) is not Role.PRODUCT
        }
        self.base = Ledger(bench.trials, Tree().plus(self.change))
        self.rewritten: set[str] = set()
        """The project's passing tests that it turns into failing ones, or removes."""
        self.hangs = False
        self._bench = bench
        self._units = sorted(
            {unit for path, file in self.change.items() if file and (unit := runner.unit_of(path))}
        )
        self._ledgers: Once[Ledger | None] = Once()
        self._results: dict[str, Ledger] = {}
        self._limit = 0.0
        self.result = self._try_on_base()

    def id_of(self, test: str) -> str:
        return f"{self.name}: {test}"

    def source(self) -> bytes:
        return b"\n".join(map(text_of, self.change.values()))

    def run_on(self, tree: Tree) -> Ledger | None:
        """Once for each tree. None if the tests do not fit it."""

        def run() -> Ledger | None:
            if (files := self._laid_over(tree.files)) is None:
                return None
            ledger = Ledger(self._bench.trials, tree.plus(files))
            self.repeat(ledger)
            self._results[tree.key] = ledger
            return ledger

        return self._ledgers.get(tree.key, run)

    def repeat(self, ledger: Ledger) -> float:
        """Returns the seconds."""
        tests = {*self.result.failing, *self.result.passing}
        return ledger.run(self.base.narrowed(tests, added=True), self._limit).seconds

    def outcomes(self, group: str) -> dict[str, Outcome]:
        """For a group that it has run on. Tests that waver on the base tree are left out."""
        if (ledger := self._results.get(group)) is None:
            return {}
        tests = (*self.result.failing, *self.result.passing)
        return {test: self._outcome(test, ledger) for test in tests if not self.base.wavers(test)}

    def keep_those_passed_by(self, group: str) -> bool:
        """Narrow it to the failing tests that this group passes. False if there are none."""
        outcomes = self.outcomes(group)
        failing = {
            test: text for test, text in self.result.failing.items() if outcomes.get(test) is Outcome.PASSED
        }
        self.result = Reproduction(self.name, failing)
        return bool(failing)

    def _outcome(self, test: str, ledger: Ledger) -> Outcome:
        cases = [test]
        if test == self.base.unit_of.get(test) and test not in ledger.outcomes and ledger.covered:
            # It did not load on the base tree, so the unit stands for all of its new tests.
            known = self._bench.suite.base.outcomes
            cases = [case for case, unit in ledger.unit_of.items() if test in (unit, WHOLE_COMMAND)]
            cases = [case for case in cases if case not in known] or cases or [test]
        outcomes = {outcome or Outcome.ERROR for case in cases for outcome in ledger.history(case)}
        return min(outcomes, key=lambda outcome: (outcome is Outcome.PASSED, outcome))

    def _try_on_base(self) -> Reproduction:
        suite = self._bench.suite
        if not self._units and not (self.change and suite.runs_whole):
            return Reproduction(self.name, broken="It adds no file that the test runner collects.")
        units = self._units or None
        suite.cover(unit for unit in self._units if unit in suite.units)
        trial = self.base.run(Selection(units, added=True), suite.base_limit(units))
        self._limit = self._bench.suite.limit([]) + (0 if trial.timed_out else 5 * trial.seconds)
        if trial.timed_out and len(self._units) == 1:  # A hang may be the very issue.
            self.base.outcomes[self._units[0]], self.base.unit_of[self._units[0]] = (
                Outcome.ERROR,
                self._units[0],
            )
            self.base.failures[self._units[0]] = trial.problem
            self.hangs, self._limit = True, min(LEAST_LIMIT, trial.seconds / 2)
        elif trial.problem and not self.base.with_outcome(*BAD):
            return Reproduction(self.name, broken=f"On the base tree {trial.problem}.\n{trial.report.log}")
        return self._read_base(trial.report.log)

    def _read_base(self, log: str) -> Reproduction:
        project = self._bench.suite.base
        passed, failed = project.with_outcome(Outcome.PASSED), project.with_outcome(*BAD)
        failing = {
            test: self.base.failures.get(test, "") for test in sorted(self.base.with_outcome(*BAD) - failed)
        }
        passing = frozenset(self.base.with_outcome(Outcome.PASSED) - passed - failed)
        unloadable = [
            text for test, text in failing.items() if test == self.base.unit_of.get(test) != WHOLE_COMMAND
        ]
        if not unloadable:
            inside = {test for test in passed if project.unit_of.get(test) in self._units}
            self.rewritten = inside - self.base.with_outcome(Outcome.PASSED)
        if not failing and not passing:
            return Reproduction(self.name, broken=f"It holds no new test that runs.\n{log}")
        # Not loading is in order where the test needs the very thing that a fix adds.
        wanted = [name.split(".")[-1] for text in unloadable for name in _MISSING_NAME.findall(text)]
        issue = self._bench.issue
        awaits_fix = self.authors or any(not issue or name in issue for name in wanted)
        if unloadable and not awaits_fix and not self.hangs:
            return Reproduction(self.name, broken=f"It does not load.\n{unloadable[0]}")
        return Reproduction(self.name, failing, passing)

    def _laid_over(self, product: Change) -> Change | None:
        """Its files, merged with the product's changes to the same ones."""
        snapshot = self._bench.snapshot
        shared = {path: file for path, file in self.change.items() if path in product and path in snapshot}
        try:
            merged = (
                apply_patch(_Patched(snapshot, product), write_patch(snapshot, shared)).change
                if shared
                else {}
            )
        except PatchError:
            return None
        return {**self.change, **merged}
