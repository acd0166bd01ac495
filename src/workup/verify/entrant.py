"""One group of equivalent patches, and the tests that have run on it."""

import threading
from collections.abc import Collection
from functools import cached_property

from workup.verify.comparison import Comparison, compare
from workup.verify.ledger import BAD, Ledger
from workup.verify.ranking import Focus, focus_of
from workup.verify.reproductions import Bench
from workup.verify.runners.protocol import Selection
from workup.verify.syntax import doubtful_files, python_files, syntax_error
from workup.verify.trials import Tree, Trial

MAX_DISPUTED = 20
"""Of the tests that a patch breaks, how many are looked into."""


class Entrant:
    def __init__(self, bench: Bench, tree: Tree) -> None:
        self.tree = tree
        self.ledger = Ledger(bench.trials, tree)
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
        self._started = False

    @cached_property
    def focus(self) -> Focus:
        return focus_of(self._bench.snapshot, self.tree.files)

    def compare(self) -> Comparison:
        return compare(self._suite.base, self.ledger)

    def regressions(self) -> set[str]:
        return self.compare().broken - self.outdated.keys()

    @property
    def is_clean(self) -> bool:
        return not self.problem and not self.regressions()

    def screen(self, targets: Collection[str]) -> None:
        """Run the tests that every candidate gets, up to the first that sinks it. Goes on if that is excused."""
        if not self._started:
            self.problem = self._syntax_error(everything=False)
            if not self.problem and self._suite.runs_whole:
                self.run(Selection())
            self._started = True
        if self._suite.runs_whole or not self.is_clean:
            return
        base = self._suite.base
        if self._screen is None:
            # A few failing tests in a slow unit are cheaper to run by themselves.
            own = sorted({base.unit_of[test] for test in targets} - self._suite.unfinished.keys())
            self._screen = [*(own if self._suite.cost(own) < 3 else ()), *self._suite.screen(self.focus)]
        for stop_early in (True, False):
            units = [unit for unit in dict.fromkeys(self._screen) if unit not in self.ledger.covered]
            if units and self.is_clean:
                failing = {test for test in self._suite.failing() if base.unit_of.get(test) in units}
                tolerated = frozenset(failing | self.ledger.with_outcome(*BAD))
                self.run(Selection(units, stop_early=stop_early, tolerated=tolerated))

    def catch_up(self, tests: Collection[str]) -> None:
        """Run those of the base tree's tests that have not had their turn."""
        base, ledger, unfinished = self._suite.base, self.ledger, self._suite.unfinished
        due = {test for test in ledger.unknown(tests) if base.unit_of.get(test) not in ledger.covered}
        if self.problem or ledger.whole:
            return
        if ordinary := {test for test in due if base.unit_of.get(test) not in unfinished}:
            self.run(base.narrowed(ordinary))
        for unit in sorted(due & unfinished.keys()):
            # Well under the base tree's limit, or a merely slow test would seem to be fixed.
            limit = min(self._suite.limit([unit]), self._suite.base_limit([unit]) / 2)
            if ledger.run(Selection([unit]), limit).problem:
                ledger.later[unit] = [None]

    def run(self, selection: Selection) -> Trial:
        trial = self.ledger.run(selection, self._suite.limit(selection.units))
        if trial.problem and not self.problem:
            self.problem, self.log = trial.problem, trial.report.log
        return trial

    def adopt(self, exact: Tree) -> None:
        """From now on test these very bytes, which may differ from the group's first in comments and layout."""
        differs = exact.files != self.ledger.tree.files
        self.ledger.tree = exact
        self.problem = self.problem or self._syntax_error(everything=True)
        if differs and not self.problem and (self._suite.runs_whole or self._screen):
            self.run(Selection(None if self._suite.runs_whole else self._screen))

    def _syntax_error(self, *, everything: bool) -> str:
        files = (python_files if everything else doubtful_files)(self.ledger.tree.files)
        return syntax_error(files, self._bench.snapshot, self._bench.trials, self._bench.runner.line)
