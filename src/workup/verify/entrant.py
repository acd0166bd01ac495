"""One group of equivalent patches, and the tests that have run on it."""

import threading
from collections.abc import Collection
from functools import cached_property

from workup.core.files import Change
from workup.verify.bench import Bench
from workup.verify.clues import Focus, focus_of
from workup.verify.comparison import Comparison, compare
from workup.verify.ledger import BAD, Ledger
from workup.verify.runners.protocol import Selection
from workup.verify.syntax import doubtful_files, python_files, syntax_error
from workup.verify.trials import Tree, change_key

CHEAP_SECONDS = 1


class Entrant:
    def __init__(self, bench: Bench, tree: Tree) -> None:
        self.tree = tree
        self.lock = threading.RLock()
        self.problem = ""
        """What sinks it, whatever single tests say."""
        self.log = ""
        self.fault = ""
        """What went wrong on the host while it was last attended to."""
        self.outdated: dict[str, str] = {}
        """Tests that it may break, each with the ground for that."""
        self._bench, self._suite = bench, bench.suite
        self._screen: list[str] | None = None
        self._start_afresh(tree.files)

    def _start_afresh(self, files: Change) -> None:
        self.ledger = Ledger(self._bench.trials, Tree(files, change_key(files)))
        self._started = False
        self._compared = (-1, -1), Comparison()

    @cached_property
    def focus(self) -> Focus:
        return focus_of(self._bench.snapshot, self.tree.files)

    @property
    def comparison(self) -> Comparison:
        versions = self._suite.base.version, self.ledger.version
        if self._compared[0] != versions:
            self._compared = versions, compare(self._suite.base, self.ledger)
        return self._compared[1]

    @property
    def regressions(self) -> set[str]:
        return self.comparison.broken - self.outdated.keys()

    @property
    def is_clean(self) -> bool:
        return not self.problem and not self.regressions

    def screen(self, targets: Collection[str]) -> None:
        """Run what every candidate gets, up to a test that sinks it. Goes on once that test is excused."""
        suite, base = self._suite, self._suite.base
        if not self._started:
            self.problem = self.problem or self._syntax_error(everything=False)
            if not self.problem and suite.runs_whole:
                self.run(Selection())
            self._started = True
        if suite.runs_whole or not self.is_clean:
            return
        if self._screen is None:
            # In a slow unit, the failing tests are cheaper to run by themselves.
            own = sorted({base.unit_of[test] for test in targets} & base.covered)
            own = own if suite.costs.total(own) < suite.costs.startup + CHEAP_SECONDS else []
            self._screen = list(dict.fromkeys([*own, *suite.screen(self.focus)]))
        for stop_early in (True, False):
            if self.is_clean and (
                units := [unit for unit in self._screen if unit not in self.ledger.covered]
            ):
                failing = {test for test in suite.failing() if base.unit_of[test] in units}
                tolerated = frozenset(failing | self.ledger.with_outcome(*BAD))
                self.run(Selection(units, stop_early=stop_early, tolerated=tolerated))

    def catch_up(self, tests: Collection[str]) -> None:
        """Run those of the base tree's tests that have not had their turn."""
        suite, ledger, unit_of = self._suite, self.ledger, self._suite.base.unit_of
        if self.problem or ledger.whole:
            return
        due = {test for test in tests if not ledger.knows(test) and unit_of.get(test) not in ledger.covered}
        if ordinary := {test for test in due if unit_of.get(test) not in suite.unfinished}:
            self.run(suite.base.narrowed(ordinary))
        for unit in sorted(due & suite.unfinished.keys() - ledger.company.keys()):
            # Well under the base tree's limit, or a merely slow test would seem to be fixed.
            trial = ledger.run(Selection([unit]), suite.base_limit([unit]) / 3)
            self.log = trial.report.log if trial.problem else self.log
        if due and not ledger.covered and not suite.base.covered:
            self.problem = "no test file runs to its end, with the patch or without it"

    def run(self, selection: Selection) -> None:
        trial = self.ledger.run(selection, self._suite.limit(selection.units))
        if trial.problem and not self.problem:
            self.problem, self.log = trial.problem, trial.report.log

    def adopt(self, files: Change) -> None:
        """From now on judge these very bytes. The group's first may differ in comments and layout."""
        if files != self.ledger.tree.files:
            self._start_afresh(files)
        self.problem = self.problem or self._syntax_error(everything=True)

    def _syntax_error(self, *, everything: bool) -> str:
        files = (python_files if everything else doubtful_files)(self.ledger.tree.files)
        return syntax_error(files, self._bench.snapshot, self._bench.trials, self._bench.runner.line)
