"""Tells flaky tests from fixes and regressions, by repeating just the tests in dispute."""

from collections.abc import Callable, Collection, Iterable

from workup.core.evidence import Outcome
from workup.verify.entrant import MAX_DISPUTED, Entrant
from workup.verify.ledger import BAD, Ledger
from workup.verify.runners.protocol import Selection
from workup.verify.suite import Suite
from workup.verify.threads import each

REPEATS = 4
REPEAT_SECONDS = 3
"""Repeats stop sooner once they have taken this long."""


def repeat(run: Callable[[], float], settled: Callable[[], bool], jobs: int) -> None:
    """`run` returns its seconds."""
    done, spent = 0, 0.0
    while done < REPEATS and (spent < REPEAT_SECONDS or done < 2) and not settled():
        wave = each(lambda _: run(), range(min(jobs, REPEATS - done)), jobs)
        done, spent = done + len(wave), spent + max(wave)


class Disputes:
    def __init__(self, suite: Suite, jobs: int) -> None:
        self._suite, self._jobs = suite, jobs
        self._doubted: set[str] = set()
        self._steady: set[str] = set()
        """Tests that have failed every repeat on some candidate, and passed every one on the base tree."""
        self._heard: set[tuple[str, str]] = set()

    def doubt_base(self, entrants: Iterable[Entrant]) -> None:
        """Repeat on the base tree, once for all candidates, what any of them fixes or breaks."""
        base = self._suite.base
        disputed: set[str] = set()
        for entrant in entrants:
            found = entrant.compare()
            disputed.update(
                sorted(found.fixed), sorted(found.broken) if len(found.broken) <= MAX_DISPUTED else ()
            )
            disputed = {
                test if test in base.outcomes else entrant.ledger.unit_of.get(test, test) for test in disputed
            }
        # Where a unit never ended, a repeat would only wait for the time limit again.
        new = {test for test in disputed - self._doubted if test in base.outcomes}
        new = {test for test in new if base.unit_of.get(test) not in self._suite.unfinished}
        self._doubted |= new
        self._repeat(base, new)

    def confirm_fixes(self, entrant: Entrant) -> None:
        self._repeat(entrant.ledger, entrant.compare().fixed)

    def appeal(self, entrant: Entrant, could_win: bool) -> None:
        """Give a candidate the chance to pass what it broke."""
        broken = entrant.regressions()
        new = {test for test in broken if (entrant.tree.key, test) not in self._heard}
        if entrant.problem or not broken or new != broken or len(broken) > MAX_DISPUTED:
            return
        if broken & self._steady and not could_win:
            return
        self._heard.update((entrant.tree.key, test) for test in broken)
        ledger = entrant.ledger
        selection = self._suite.base.narrowed(broken)
        ledger.run(selection, self._suite.limit(selection.units))
        if not broken & self._steady or all(map(ledger.wavers, broken)):
            self._repeat(ledger, broken)
        if passed_alone := broken & entrant.compare().flaky:
            self._retry_in_company(entrant, passed_alone)
        if unreliable := {test for test in entrant.regressions() if ledger.wavers(test)}:
            self._repeat(self._suite.base, unreliable)  # To blame the patch, be surer of the base tree.
        self._steady |= {test for test in entrant.regressions() if not ledger.wavers(test)}

    def check_news(self, entrant: Entrant) -> None:
        """Run on the base tree the tests that only the candidate has run, where it did not pass them."""
        base, ledger = self._suite.base, entrant.ledger
        failed = sorted(ledger.with_outcome(*BAD))
        for tests in (failed, sorted(ledger.with_outcome(Outcome.SKIPPED))):
            new = [
                test
                for test in tests
                if base.unknown([test]) and ledger.unit_of.get(test) not in base.covered
            ]
            unloadable = [test for test in new if ledger.unit_of.get(test) == test]
            self._suite.cover(unloadable[:MAX_DISPUTED])
            if (
                (new := [test for test in new if test not in unloadable])
                and not base.whole
                and entrant.is_clean
            ):
                selection = ledger.narrowed(new)
                base.run(selection, self._suite.base_limit(selection.units))

    def _retry_in_company(self, entrant: Entrant, tests: Collection[str]) -> None:
        """A test that passes alone may fail through what an earlier one leaves behind: repeat that run on both trees."""
        selection = Selection(entrant.ledger.company.get(min(tests), self._suite.base.narrowed(tests).units))
        limit = self._suite.limit(selection.units)
        entrant.ledger.run(selection, limit)
        if entrant.regressions():
            self._suite.base.run(selection, limit)

    def _repeat(self, ledger: Ledger, tests: Collection[str]) -> None:
        selection = (
            ledger.narrowed(tests)
            if ledger.unit_of.keys() >= set(tests)
            else self._suite.base.narrowed(tests)
        )
        limit = self._suite.limit(selection.units)
        repeat(
            lambda: ledger.run(selection, limit).seconds, lambda: all(map(ledger.wavers, tests)), self._jobs
        )
