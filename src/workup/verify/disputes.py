"""Tells flaky tests from fixes and regressions, by repeating just the tests in dispute."""

from collections.abc import Callable, Collection, Iterable, Sequence

from workup.core.evidence import Outcome
from workup.verify.entrant import Entrant
from workup.verify.ledger import BAD, Ledger
from workup.verify.runners.protocol import Selection
from workup.verify.suite import Suite
from workup.verify.threads import each
from workup.verify.trials import TOO_LATE, Trial

REPEATS = 4
REPEAT_SECONDS = 2
"""Two repeats are enough once they have taken this long."""
MAX_DISPUTED = 20
"""A patch that breaks more tests than this is not the victim of chance."""
MAX_CHECKED = 200
STALL_SECONDS = 8


def repeat(
    ledger: Ledger, selection: Selection, limit: float, jobs: int, settled: Callable[[], bool]
) -> None:
    done, spent = 0, 0.0
    while done < REPEATS and (done < 2 or spent < REPEAT_SECONDS) and not settled():
        wave = each(lambda _: ledger.run(selection, limit).seconds, range(min(jobs, REPEATS - done)), jobs)
        done, spent = done + len(wave), spent + max(wave)


class Disputes:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._base = suite, suite.base
        self._doubted: set[str] = set()
        self._steady: set[str] = set()
        """Tests that have failed every repeat on some candidate, and passed every one on the base tree."""
        self._heard: set[tuple[str, str]] = set()

    def doubt_base(self, entrants: Iterable[Entrant]) -> None:
        """Repeat on the base tree, once for all candidates, what any of them fixes or breaks."""
        disputed: set[str] = set()
        for entrant in entrants:
            broken = entrant.comparison.broken
            disputed |= self.mended_by(entrant) | (broken if len(broken) <= MAX_DISPUTED else set())
        new = disputed.intersection(self._base.outcomes) - self._doubted
        # Where a unit hung, a repeat would only wait for the time limit again. A crash may be chance.
        hung = {unit for unit, problem in self._suite.unfinished.items() if problem.startswith(TOO_LATE)}
        new = {test for test in new if self._base.unit_of[test] not in hung}
        self._repeat(self._base, new)
        self._doubted |= new

    def mended_by(self, entrant: Entrant) -> set[str]:
        """What it fixes, by the base tree's ids: there, a unit that did not load stands for its tests."""
        known = self._base.outcomes
        ids = (test if test in known else entrant.ledger.unit_of[test] for test in entrant.comparison.fixed)
        return {test for test in ids if test in known}

    def confirm_fixes(self, entrant: Entrant) -> None:
        self._repeat(entrant.ledger, entrant.comparison.fixed)

    def appeal(self, entrant: Entrant, could_win: bool) -> None:
        """Give a candidate the chance to pass what it broke."""
        broken, ledger = entrant.regressions, entrant.ledger
        cases = {(ledger.tree.key, test) for test in broken}
        if entrant.problem or not 0 < len(broken) <= MAX_DISPUTED or cases & self._heard:
            return
        if could_win or not broken & self._steady:
            self._hear(entrant, broken)
            self._heard |= cases  # Not before: an appeal that the host cut short is still due.

    def _hear(self, entrant: Entrant, broken: set[str]) -> None:
        ledger = entrant.ledger
        if broken & self._steady:
            selection = self._base.narrowed(broken)
            ledger.run(selection, self._suite.limit(selection.units))
            if not all(map(ledger.wavers, broken)):
                return
        if bound := self._repeat(ledger, broken):
            # They fail only after other tests. So they may on the base tree, if it ran them alone.
            self._in_company(self._base, ledger, bound)
        # Before blaming the patch for a test that fails only at times, be surer of the base tree.
        self._repeat(self._base, {test for test in entrant.regressions if ledger.wavers(test)})
        self._steady |= {test for test in entrant.regressions if not ledger.wavers(test)}

    def check_on_base(self, entrant: Entrant, *outcomes: Outcome) -> None:
        """Run on the base tree the tests with such an outcome that only the candidate has run."""
        base, ledger = self._base, entrant.ledger
        tests = (test for test in sorted(ledger.with_outcome(*outcomes)) if not base.knows(test))
        new = [test for test in tests if ledger.unit_of[test] not in base.covered]
        self._suite.cover([test for test in new if ledger.is_unit(test)][:MAX_DISPUTED])
        new = [test for test in new if not ledger.is_unit(test)]
        size = MAX_CHECKED if outcomes == BAD else len(new) or 1
        for at in range(0, len(new), size):
            if entrant.is_clean:
                selection = ledger.narrowed(new[at : at + size])
                base.run(selection, self._suite.base_limit(selection.units))

    def check_ending(self, entrant: Entrant, units: Sequence[str], trial: Trial) -> None:
        """A wide run that crashed or stalled counts against the patch if the base tree gets through it."""
        stall = trial.seconds - sum(trial.report.seconds.values()) - self._suite.costs.startup
        if not trial.problem or (trial.timed_out and stall < max(STALL_SECONDS, trial.seconds / 2)):
            return
        # It was in the unit that reported last, or in the next.
        last = next(reversed(list(trial.report.units.values())), units[0])
        suspects = Selection(units[units.index(last) :][:2] if trial.timed_out and last in units else units)
        limit = stall / 3 if trial.timed_out else self._suite.base_limit(units)
        on_base = self._base.attempt(suspects, limit, budgeted=True)
        if not on_base.problem:
            self._base.enter(suspects, on_base)
            self._suite.costs.learn(suspects.units or (), on_base)
            entrant.run(suspects)

    def _repeat(self, ledger: Ledger, tests: Collection[str]) -> set[str]:
        """Returns those whose outcome depends on the tests that run before them."""

        def differs_alone(test: str) -> bool:
            later = {outcome is Outcome.PASSED for outcome in ledger.later.get(test, ())}
            return ledger.wavers(test) and len(later) == 1

        def settled() -> bool:
            return all(ledger.wavers(test) and not differs_alone(test) for test in tests)

        selection = (ledger if ledger.unit_of.keys() >= set(tests) else self._base).narrowed(tests)
        repeat(ledger, selection, self._suite.limit(selection.units), self._suite.jobs, settled)
        bound = {test for test in tests if differs_alone(test) and ledger.unit_of.get(test) in ledger.company}
        if ledger is self._base and not self._suite.runs_whole:
            # Candidates run it in other company, where a pass would be no fix.
            bound = {test for test in bound if ledger.outcomes[test] is Outcome.PASSED}
        if not bound or not selection.tests:
            return set()
        ledger.forget_repeats(bound)
        self._in_company(ledger, ledger, bound)
        return {test for test in bound if not ledger.wavers(test)}

    def _in_company(self, ledger: Ledger, model: Ledger, tests: Collection[str]) -> None:
        """Repeat the run in which `model` first met these tests."""
        runs = [model.company[model.unit_of[test]] for test in sorted(tests)]
        for selection in (run for at, run in enumerate(runs) if run not in runs[:at]):
            limit = self._suite.limit(selection.units)
            repeat(ledger, selection, limit, self._suite.jobs, lambda: all(map(ledger.wavers, tests)))
