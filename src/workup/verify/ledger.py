"""All that the tests have reported about one tree."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from workup.core.evidence import Outcome
from workup.verify.runners.protocol import WHOLE_COMMAND, Selection
from workup.verify.trials import Tree, Trial, Trials

BAD = (Outcome.FAILED, Outcome.ERROR)
KEPT_FAILURES = 200


class Ledger:
    def __init__(self, trials: Trials, tree: Tree) -> None:
        self.tree = tree
        self.lock = threading.RLock()
        """Held to read the mappings below while another thread may be running tests."""
        self.outcomes: dict[str, Outcome] = {}
        """The first outcome of each test."""
        self.later: dict[str, list[Outcome | None]] = {}
        """Its outcomes after that. None where it was asked for and did not report."""
        self.failures: dict[str, str] = {}
        self.unit_of: dict[str, str] = {}
        self.company: dict[str, Sequence[str] | None] = {}
        """For a test that failed, the units of the run in which it first did."""
        self.covered: set[str] = set()
        """The units that ran to their end."""
        self.whole = False
        """The whole command did."""
        self.seconds = 0.0
        self._trials = trials
        self._asked: Counter[tuple[object, ...]] = Counter()

    def run(self, selection: Selection, timeout: float, *, budgeted: bool = False) -> Trial:
        """Asking again for the same selection runs it again."""
        trial = self.attempt(selection, timeout, budgeted=budgeted)
        self.enter(selection, trial)
        return trial

    def attempt(self, selection: Selection, timeout: float, *, budgeted: bool = False) -> Trial:
        """Run without entering the result."""
        with self.lock:
            asked = tuple(selection.units or ()), tuple(selection.tests), selection.tolerated
            repeat = self._asked[asked]
            self._asked[asked] += 1
        return self._trials.run(self.tree, selection, timeout, repeat=repeat, budgeted=budgeted)

    def enter(self, selection: Selection, trial: Trial) -> None:
        report = trial.report
        with self.lock:
            self.seconds += trial.seconds
            for test, outcome in report.outcomes.items():
                if test in self.outcomes or test in self.later:
                    self.later.setdefault(test, []).append(outcome)
                self.outcomes.setdefault(test, outcome)
            for test in set(selection.tests) - report.outcomes.keys():
                self.later.setdefault(test, []).append(None)
            for test, text in report.failures.items():
                if not self.tree.files or len(self.failures) < KEPT_FAILURES:
                    self.failures.setdefault(test, text)
                    self.company.setdefault(test, selection.units)
            self.unit_of.update(report.units)
            if not (trial.problem or selection.tests or _stopped(selection, trial)):
                self.covered.update(report.units.values(), selection.units or ())
                self.whole |= selection.units is None

    def history(self, test: str) -> list[Outcome | None]:
        return [self.outcomes.get(test), *self.later.get(test, ())]

    def wavers(self, test: str) -> bool:
        """It passed in some runs and not in others."""
        return test in self.later and len({outcome is Outcome.PASSED for outcome in self.history(test)}) > 1

    def with_outcome(self, *outcomes: Outcome) -> set[str]:
        with self.lock:
            return {test for test, outcome in self.outcomes.items() if outcome in outcomes}

    def unknown(self, tests: Iterable[str]) -> set[str]:
        """Those that never reported and were never asked for."""
        return {test for test in tests if test not in self.outcomes and test not in self.later}

    def narrowed(self, tests: Collection[str], *, added: bool = False) -> Selection:
        """Just these tests. An id that is a unit's own name stands for a failure to load, so whole units run."""
        units: Sequence[str] = sorted({self.unit_of.get(test, test) for test in tests})
        if WHOLE_COMMAND in units:
            return Selection(added=added)
        return Selection(units, () if set(units) & set(tests) else sorted(tests), added=added)


def _stopped(selection: Selection, trial: Trial) -> bool:
    outcomes = trial.report.outcomes.items()
    return selection.stop_early and any(o in BAD and test not in selection.tolerated for test, o in outcomes)
