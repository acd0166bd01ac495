"""What is judged across candidates: who fixes what, which tests are flaky, and which are outdated."""

from collections.abc import Callable, Sequence

from workup.core.errors import InfrastructureError
from workup.core.evidence import Outcome
from workup.verify.disputes import Disputes, repeat
from workup.verify.entrant import MAX_DISPUTED, Entrant
from workup.verify.outdated import Witness, declared, implied
from workup.verify.ranking import Focus, Ranker
from workup.verify.reproductions import Bench, Reproducer
from workup.verify.runners.protocol import WHOLE_COMMAND
from workup.verify.source import test_source
from workup.verify.threads import each

MAX_FOUND = 100
"""Failing tests that a deeper search may add to every candidate's run."""


class Field:
    def __init__(self, bench: Bench, ranker: Ranker, jobs: int) -> None:
        self.targets: set[str] = set()
        """The base tree's failing tests that every candidate runs."""
        self.reproducers: dict[str, Reproducer] = {}
        self._bench, self._suite, self._ranker, self._jobs = bench, bench.suite, ranker, jobs
        self._disputes = Disputes(bench.suite, jobs)
        self._watched: set[str] = set()
        """Tests that sank a leader. Its rivals are likely to break them too."""
        self._searched = False

    def examine(self, entrant: Entrant, *, in_any_case: bool = False) -> None:
        """Run what is due. One that has broken a test cannot win, so it gets no more unless `in_any_case`."""
        with entrant.lock:
            targets = frozenset(self.targets)
            entrant.screen(targets)
            if entrant.problem or not (in_any_case or entrant.is_clean):
                return
            entrant.catch_up(targets | self._watched)
            for reproducer in self.reproducers_for(entrant):
                reproducer.run_on(entrant.tree)

    def reproducers_for(self, entrant: Entrant) -> list[Reproducer]:
        return [known for known in list(self.reproducers.values()) if entrant.tree.key not in known.authors]

    def settle(self, entrants: Sequence[Entrant]) -> None:
        """Until nothing changes: excusing one test lets a candidate go on to others."""
        before = None
        while before != (state := [len(self.targets), *(entrant.regressions() for entrant in entrants)]):
            before = state
            self.attend(self.examine, entrants)
            alive = [entrant for entrant in entrants if not entrant.problem and not entrant.fault]
            self._disputes.doubt_base(alive)
            self._hear_appeals(alive)
            self.targets.update(*(self._base_ids(entrant) for entrant in alive))
            if not any(map(self.gains, alive)):
                self._search_deeper(alive)

    def attend(self, work: Callable[[Entrant], None], entrants: Sequence[Entrant]) -> None:
        """In parallel. A fault of the host leaves that one candidate unjudged."""

        def guarded(entrant: Entrant) -> None:
            try:
                work(entrant)
            except InfrastructureError as error:
                entrant.fault = str(error)

        each(guarded, [entrant for entrant in entrants if not entrant.fault], self._jobs)

    def widen(self, entrant: Entrant) -> None:
        """Make sure of what it fixes, then run as many further tests as the budget allows."""
        self._disputes.confirm_fixes(entrant)
        self._confirm_reproduction(entrant)
        if self._suite.runs_whole or not self.gains(entrant):
            return

        def sunk() -> bool:
            self._disputes.check_news(entrant)
            if entrant.regressions():
                self._disputes.doubt_base([entrant])
                self._disputes.appeal(entrant, could_win=True)
                self._excuse(entrant, unrivalled=bool(entrant.outdated))
            return not entrant.is_clean

        self._suite.sweep(entrant.ledger, entrant.focus, 1.0, sunk)
        if sunk():
            self._watched.update(sorted(entrant.regressions())[:MAX_DISPUTED])

    def gains(self, entrant: Entrant) -> set[str]:
        """The failing tests of any kind that it makes pass."""
        return entrant.compare().fixed | {known.id_of(test) for known, test in self._reproduced(entrant)}

    def witnesses(self, entrant: Entrant) -> list[Witness]:
        """The same, as they fail on the base tree."""
        base = self._suite.base
        own = [
            self._witness(test, entrant, base.failures.get(test, ""))
            for test in sorted(entrant.compare().fixed)[:MAX_FOUND]
        ]
        return own + [
            Witness(
                known.id_of(test),
                _text(test_source(known.source(), test) or known.source()),
                known.result.failing[test],
            )
            for known, test in self._reproduced(entrant)
        ]

    def _reproduced(self, entrant: Entrant) -> list[tuple[Reproducer, str]]:
        return [
            (known, test)
            for known in self.reproducers_for(entrant)
            for test, outcome in known.outcomes(entrant.tree.key).items()
            if outcome is Outcome.PASSED and test in known.result.failing
        ]

    def _witness(self, test: str, entrant: Entrant, failure: str) -> Witness:
        unit = self._suite.base.unit_of.get(test) or entrant.ledger.unit_of.get(test, test)
        text = self._ranker.text(unit) or self._ranker.test_code()
        return Witness(test, _text(test_source(text, test) or text), failure)

    def _base_ids(self, entrant: Entrant) -> set[str]:
        known = self._suite.base.outcomes
        ids = (
            test if test in known else entrant.ledger.unit_of.get(test) for test in entrant.compare().fixed
        )
        return {test for test in ids if test in known}

    def _hear_appeals(self, alive: Sequence[Entrant]) -> None:
        accused = [entrant for entrant in alive if 0 < len(entrant.regressions()) <= MAX_DISPUTED]
        clean = [self.gains(entrant) for entrant in alive if entrant.is_clean]
        # Where a clean rival already passes every failing test, more tests of these could change nothing.
        wanted = self.targets | {
            known.id_of(test) for known in self.reproducers.values() for test in known.result.failing
        }
        beaten = any(gains and gains >= wanted for gains in clean)
        hopeful = [
            e for e in accused if not beaten or any(self._declared(test, e) for test in e.regressions())
        ]
        self.attend(lambda entrant: self.examine(entrant, in_any_case=True), hopeful)
        for entrant in sorted(accused, key=lambda entrant: -len(self.gains(entrant))):
            gains = self.gains(entrant)
            unrivalled = bool(gains) and not any(rival >= gains for rival in clean)
            self._excuse(entrant, unrivalled)
            if gains or entrant not in hopeful:
                self._disputes.appeal(entrant, could_win=unrivalled)

    def _excuse(self, entrant: Entrant, unrivalled: bool) -> None:
        broken = entrant.compare().broken
        fixed = self.witnesses(entrant) if len(broken) <= 5 * MAX_DISPUTED else []
        for test in broken if fixed else ():
            # A test that is skipped, or never reports, has not been contradicted.
            if (failure := entrant.ledger.failures.get(test)) is None or test == WHOLE_COMMAND:
                continue
            ground = self._declared(test, entrant)
            if unrivalled and not ground:
                ground = implied(self._bench.issue, self._witness(test, entrant, failure), fixed)
            if ground:
                entrant.outdated[test] = ground

    def _declared(self, test: str, entrant: Entrant) -> str:
        """Grounds that come from the user, or from a model that saw no candidate."""
        rewriters = (
            known for known in self.reproducers.values() if test in known.rewritten and not known.authors
        )
        for known in rewriters:
            outcomes = known.outcomes(entrant.tree.key)
            if all(outcome is Outcome.PASSED for outcome in outcomes.values()):
                return f"the reproduction test {known.name} replaces it"
        return declared(self._bench.issue, test)

    def _search_deeper(self, alive: Sequence[Entrant]) -> None:
        """Nothing shows a fix, so no leader needs the budget: spend some on finding a failing test that does."""
        if self._searched or not (clean := [entrant for entrant in alive if entrant.is_clean]):
            return
        self._searched = True
        focus: Focus = {path: found for entrant in clean for path, found in entrant.focus.items()}
        self._suite.sweep(self._suite.base, focus, 0.6, lambda: False)
        failing, units = self._suite.failing() - self._suite.unfinished.keys(), self._suite.base.unit_of
        places = {unit: place for place, unit in enumerate(self._suite.ranked(focus))}
        self.targets.update(
            sorted(failing, key=lambda test: (places.get(units.get(test, ""), 0), test))[:MAX_FOUND]
        )

    def _confirm_reproduction(self, entrant: Entrant) -> None:
        """Where reproduction tests are all the evidence, one of them has to hold up in repeats on both trees."""
        for known in dict.fromkeys(known for known, _ in self._reproduced(entrant)):
            if entrant.compare().fixed:
                return

            def lost(known: Reproducer = known) -> bool:
                return all(other is not known for other, _ in self._reproduced(entrant))

            ledgers = [known.run_on(entrant.tree), None if known.hangs else known.base]
            for ledger in filter(None, ledgers):
                repeat(lambda known=known, ledger=ledger: known.repeat(ledger), lost, self._jobs)  # type: ignore[misc]
            if not lost():
                return


def _text(source: bytes) -> str:
    return source.decode(errors="replace")
