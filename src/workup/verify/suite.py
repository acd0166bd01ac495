"""The project's tests on the base tree: what they report, and which are worth running on a candidate."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from operator import call

from workup.core.evidence import Outcome
from workup.core.progress import PASSING, count
from workup.core.settings import Settings
from workup.verify.clues import Focus
from workup.verify.costs import Costs, fitting
from workup.verify.ledger import BAD, Ledger
from workup.verify.ranking import Ranker
from workup.verify.runners.protocol import WHOLE_COMMAND, Report, Runner, Selection
from workup.verify.threads import each
from workup.verify.trials import Tree, Trial, Trials

log = logging.getLogger(__name__)

QUICK_SECONDS = 10
"""A suite that takes no longer is run whole for every candidate."""
CLOSEST, SCREEN_UNITS, SCREEN_TESTS = 2, 12, 250
SCREEN_SHARE = 1 / 40
"""Of the whole suite's time, what each candidate gets."""
WIDEN_SHARE = 0.35
"""And what the leader gets, on the clock."""
LEAST_LIMIT = 15
PYTHON_LIMIT, COMPILING_LIMIT, UNSIZED_LIMIT = 60, 300, 900
"""Seconds on the base tree, before one for each test. The last is where the tests cannot be counted."""


class Suite:
    def __init__(self, trials: Trials, runner: Runner, ranker: Ranker, settings: Settings, jobs: int) -> None:
        self.base = Ledger(trials, Tree())
        self.units = runner.units
        self.jobs = jobs
        self.runs_whole = False
        """Every candidate runs the whole command."""
        self.unfinished: dict[str, str] = {}
        """Units that hang or crash on the base tree, with what happened."""
        self._ranker, self._settings = ranker, settings
        self._whole_seconds = 0.0
        self._coverage: Mapping[str, Mapping[str, frozenset[int]]] = {}
        self._covering = threading.Lock()

    @cached_property
    def costs(self) -> Costs:
        return Costs(self._ranker.sizes)

    def run_whole(self) -> Trial:
        """Run all of the base tree's tests, and learn from that how to test candidates."""
        log.info("Running the tests on the base tree", extra=PASSING)
        trial = self._run(None)
        # After a hang, candidates get about a third of its limit.
        self._whole_seconds = trial.seconds / 15 if trial.timed_out else trial.seconds
        divisible = bool(self.units) and not trial.report.exit_status_only
        is_quick = trial.seconds <= QUICK_SECONDS or len(self.units) == 1
        self.runs_whole = not divisible or (is_quick and not trial.problem)
        if not trial.problem:
            if not self.runs_whole and trial.seconds <= self._settings.test_budget / 2:
                # Apart from the run above, since tracing could change an outcome.
                traced = self.base.attempt(Selection(coverage=True), 2 * self.limit(None))
                self._coverage = traced.report.coverage
        elif trial.began:
            self._isolate(self.units if divisible else [WHOLE_COMMAND], trial)
        return trial

    def cover(self, units: Iterable[str], optional: Iterable[str] = ()) -> list[Trial]:
        """Run on the base tree those that have not run there. The optional ones are given up if slow."""
        with self._covering:
            known = self.base.covered | self.unfinished.keys()
            new = [] if self.base.whole else [unit for unit in dict.fromkeys(units) if unit not in known]
            if not new:
                return []
            extra = [unit for unit in optional if unit not in known and unit not in new]
            log.info("Running %s on the base tree", count(len(new + extra), "test file"), extra=PASSING)
            is_long = self.costs.total(new) > self.costs.startup and not extra
            parts = self.costs.shares(new, self.jobs if is_long else 1)
            runs = [partial(self._run, part) for part in parts] + [partial(self._try, extra)] * bool(extra)
            trials = each(call, runs, self.jobs)
            for part, trial in zip(parts, trials, strict=False):
                if trial.problem and (trial.began or self.base.covered):
                    self._isolate(part, trial)
            return trials

    def ranked(self, focus: Focus) -> list[str]:
        """The units that can run, the most promising first. Coverage outranks guesses."""
        units = (unit for unit in self._ranker.ranked(focus) if unit not in self.unfinished)
        return sorted(units, key=lambda unit: -self._reach(unit, focus))

    def nearest(self, focus: Focus) -> list[str]:
        """The few units that are closest to the focus."""
        return fitting(self.ranked(focus)[:SCREEN_UNITS], self._ranker.sizes.__getitem__, SCREEN_TESTS)

    def screen(self, focus: Focus) -> list[str]:
        """The units that every candidate with this focus runs. They have run on the base tree."""
        near = self.ranked(focus) if self.base.whole else self.nearest(focus)
        # A base run for each candidate would double the cost: only the closest units are worth one.
        self.cover(near[:CLOSEST], near[CLOSEST:])
        near = [unit for unit in near if unit in self.base.covered]
        seconds = min(max(self.costs.total(self.units) * SCREEN_SHARE, 1.5), QUICK_SECONDS)
        return fitting(near, self.costs.of, seconds)

    def budget(self) -> float:
        """Seconds for the widest run. Well under the suite's own time, unless the user chose the command."""
        scaled = max(QUICK_SECONDS, WIDEN_SHARE * self.costs.total(self.units))
        return self._settings.test_budget if self._settings.test else min(self._settings.test_budget, scaled)

    def limit(self, units: Sequence[str] | None) -> float:
        """The time limit for a candidate's run, from the base tree's."""
        is_whole = units is None or self.runs_whole
        usual = self._whole_seconds if is_whole else self.costs.startup + self.costs.total(units or ())
        return self._settings.timeout or LEAST_LIMIT + 5 * usual

    def base_limit(self, units: Sequence[str] | None) -> float:
        tests = sum(self._ranker.sizes.get(unit, 1) for unit in units or self.units)
        start = PYTHON_LIMIT if all(unit.endswith(".py") for unit in self.units) else COMPILING_LIMIT
        return self._settings.timeout or (start + tests if tests else UNSIZED_LIMIT)

    def failing(self) -> set[str]:
        return self.base.with_outcome(*BAD)

    def scope(self, ledger: Ledger) -> str:
        done, tests = ledger.covered.intersection(self.units), count(len(ledger.outcomes), "test")
        if ledger.whole or (done and len(done) == len(self.units)):
            # The user's own command may well run only a part of the suite.
            return "all those of your test command" if self._settings.test else "the whole suite"
        if not ledger.outcomes:
            return "no tests"
        if self.runs_whole:
            return f"{tests}, before the run ended"
        touched = done.union(ledger.unit_of.values())
        return f"{tests} in {len(touched):,} of {count(len(self.units), 'test file')}"

    def _reach(self, unit: str, focus: Focus) -> int:
        """By coverage: 2 if the unit runs a function in focus, 1 if it runs its file, else 0."""
        ran = self._coverage.get(unit, {})
        inside = any(found.start + 1 in ran.get(path, ()) for path in focus for found in focus[path])
        return inside + any(path in ran for path in focus)

    def _run(self, units: Sequence[str] | None) -> Trial:
        trial = self.base.attempt(Selection(units), self.base_limit(units))
        self._enter(units, trial)
        return trial

    def _try(self, units: Sequence[str]) -> Trial:
        trial = self.base.attempt(Selection(units), QUICK_SECONDS, budgeted=True)
        if not trial.problem:
            self._enter(units, trial)
        return trial

    def _enter(self, units: Sequence[str] | None, trial: Trial) -> None:
        with self.base.lock:
            self.base.enter(Selection(units), trial)
            self.costs.learn(units or self.units, trial)
            self.base.covered.update(self.units if self.base.whole else ())

    def _once_more(self, units: Sequence[str] | None, trial: Trial) -> Trial:
        """A stalled host is no hang for a patch to fix, so the base gets the time that candidates get."""
        again = self.base.attempt(Selection(units), self.base_limit(units) / 3) if trial.timed_out else trial
        if again.problem:
            return trial
        self._enter(units, again)
        return again

    def _isolate(self, units: Sequence[str], trial: Trial) -> None:
        """Find the units that keep a run from ending, so that the others still count."""
        if len(units) > 1:
            alone = each(lambda unit: self._run([unit]), units, self.jobs)
        else:
            alone = [self._once_more(None if units[0] == WHOLE_COMMAND else units, trial)]
        for unit, own in zip(units, alone, strict=True):
            if own.problem:
                hint = ". If they are only slow, raise the timeout setting" if own.timed_out else ""
                log.warning("On the base tree, %s: %s%s", unit, own.problem, hint)
                self.unfinished[unit] = own.problem
                text = f"{own.problem}\n{own.report.log}"
                report = Report({unit: Outcome.ERROR}, {unit: text}, {unit: unit})
                self.base.enter(Selection([unit]), Trial(report, 0.0, problem=own.problem))
