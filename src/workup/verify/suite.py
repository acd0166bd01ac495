"""The project's tests on the base tree: what they report, what they cost, and which are worth running."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence

from workup.core.evidence import Outcome
from workup.core.progress import count
from workup.core.settings import Settings
from workup.verify.ledger import BAD, Ledger
from workup.verify.ranking import Focus, Ranker
from workup.verify.runners.protocol import WHOLE_COMMAND, Runner, Selection
from workup.verify.threads import each
from workup.verify.trials import Tree, Trial, Trials

log = logging.getLogger(__name__)

QUICK_SECONDS = 10
"""A suite that takes no longer is run whole for every candidate."""
SCREEN_TESTS = 250
SCREEN_SHARE = 1 / 40
"""Of the whole suite's time, what each candidate gets."""
WIDEN_SHARE = 0.35
"""And what the leader gets, on the clock."""
WAVES = 3
LEAST_LIMIT = 15
UNSIZED_LIMIT = 1800
"""Seconds for a command that does not tell how many tests it holds."""


class Suite:
    def __init__(self, trials: Trials, runner: Runner, ranker: Ranker, settings: Settings, jobs: int) -> None:
        self.base = Ledger(trials, Tree())
        self.units = runner.units
        self.runs_whole = False
        """Every candidate runs the whole command."""
        self.unfinished: dict[str, str] = {}
        """Units that hang or crash on the base tree, with what happened."""
        self._ranker, self._settings, self._jobs = ranker, settings, jobs
        self._seconds: dict[str, float] = {}
        self._startup = 0.0
        self._whole_seconds = 0.0
        self._coverage: Mapping[str, Mapping[str, frozenset[int]]] = {}
        self._covering = threading.Lock()

    def run_whole(self) -> Trial:
        """Run all of the base tree's tests, and learn from that how to test candidates."""
        trial = self._run(None)
        self._whole_seconds = 0.0 if trial.timed_out else trial.seconds
        divisible = bool(self.units) and not trial.report.exit_status_only
        self.runs_whole = not divisible or (
            not trial.problem and (trial.seconds <= QUICK_SECONDS or len(self.units) == 1)
        )
        if trial.problem and divisible and (trial.report.outcomes or trial.timed_out):
            self._isolate(self.units, trial)
        elif trial.problem and (trial.report.outcomes or trial.timed_out):
            self._give_up(WHOLE_COMMAND, trial)
        elif not self.runs_whole and not trial.problem and trial.seconds <= self._settings.test_budget / 2:
            # Apart from the run above, since tracing could change an outcome.
            self._coverage = self.base.attempt(Selection(coverage=True), self.limit(None) * 2).report.coverage
        return trial

    def cover(self, units: Iterable[str]) -> list[Trial]:
        """Run on the base tree those that have not run there."""
        with self._covering:
            new = [unit for unit in units if unit not in self.base.covered and unit not in self.unfinished]
            if self.base.whole or not new:
                return []
            parts = self._shares(new) if self.cost(new) > 3 * self._startup else [new]
            trials = each(self._run, parts, self._jobs)
            for part, trial in zip(parts, trials, strict=True):
                if trial.problem:
                    self._isolate(part, trial)
            return trials

    def ranked(self, focus: Focus) -> list[str]:
        """All units, those first that are likeliest to fail for the time that they take."""
        ties, sizes = self._ranker.ties(focus), self._ranker.sizes

        def promise(unit: str) -> tuple[int, float]:
            return self._reach(unit, focus), ties[unit] / (sizes[unit] + 20) ** 0.15

        return sorted((unit for unit in self.units if unit not in self.unfinished), key=promise, reverse=True)

    def screen(self, focus: Focus) -> list[str]:
        """The few units that every candidate with this focus runs."""
        ranked = self.ranked(focus)
        near = (
            ranked if self.base.whole else _fitting(ranked[:12], self._ranker.sizes.__getitem__, SCREEN_TESTS)
        )
        self.cover(near)
        near = [unit for unit in near if unit in self.base.covered or self.base.whole]
        seconds = min(max(self.cost(self.units) * SCREEN_SHARE, 1.5), QUICK_SECONDS)
        return _fitting(near, lambda unit: self.cost([unit]), seconds)

    def budget(self) -> float:
        """Seconds for the widest run. Well under the suite's own time, unless the user chose the command."""
        scaled = max(QUICK_SECONDS, WIDEN_SHARE * self.cost(self.units))
        return self._settings.test_budget if self._settings.test else min(self._settings.test_budget, scaled)

    def sweep(self, ledger: Ledger, focus: Focus, share: float, found: Callable[[], bool]) -> None:
        """Run further units on a tree, the best first, until `found` or until that share of the budget is spent."""
        queue = [unit for unit in self.ranked(focus) if unit not in ledger.covered and not ledger.whole]
        spent = 0.0
        for waves_left in range(WAVES + 1, 0, -1):
            left = share * self.budget() - spent
            if not queue or left < 2 * self._startup or found():
                return
            room = (left / max(waves_left - 1, 1) - self._startup) * self._jobs
            wave = queue if self.cost(queue) < left else _prefix(queue, lambda unit: self.cost([unit]), room)
            queue = queue[len(wave) :]
            spent += self._wave(ledger, self._shares(wave), max(left * 1.2, LEAST_LIMIT))

    def cost(self, units: Iterable[str]) -> float:
        """Seconds, as measured or else as guessed from the number of tests."""
        sizes, seconds = self._ranker.sizes, dict(self._seconds)
        rate = sum(seconds.values()) / sum(sizes[unit] for unit in seconds) if seconds else 0.02
        return sum(seconds.get(unit, sizes.get(unit, 1) * rate) for unit in units)

    def limit(self, units: Sequence[str] | None) -> float:
        """The time limit for a candidate's run, from the base tree's."""
        named = self._whole_seconds if units is None or self.runs_whole else self._startup + self.cost(units)
        return self._settings.timeout or LEAST_LIMIT + 5 * named

    def base_limit(self, units: Sequence[str] | None) -> float:
        tests = sum(self._ranker.sizes.get(unit, 1) for unit in units or self.units)
        return self._settings.timeout or (60 + tests if tests else UNSIZED_LIMIT)

    def failing(self) -> set[str]:
        return self.base.with_outcome(*BAD)

    def scope(self, ledger: Ledger) -> str:
        if ledger.whole:
            return "the whole suite"
        done = ledger.covered.intersection(self.units)
        tests = count(len(ledger.outcomes), "test")
        if not self.units or self.runs_whole:
            return f"{tests}, before the run ended" if ledger.outcomes else "no tests"
        return (
            "the whole suite"
            if len(done) == len(self.units)
            else f"{tests}: {len(done):,} of {count(len(self.units), 'test file')}"
        )

    def _reach(self, unit: str, focus: Focus) -> int:
        """By coverage: 2 if the unit runs a function in focus, 1 if it runs its file, else 0."""
        ran = self._coverage.get(unit, {})
        inside = any(found.start + 1 in ran.get(path, ()) for path in focus for found in focus[path])
        return inside + any(path in ran for path in focus)

    def _run(self, units: Sequence[str] | None) -> Trial:
        trial = self.base.run(Selection(units), self.base_limit(units))
        self._learn_costs(units or self.units, trial)
        return trial

    def _wave(self, ledger: Ledger, parts: Sequence[Sequence[str]], limit: float) -> float:
        """Returns the seconds on the clock."""
        trials = each(lambda part: ledger.attempt(Selection(part), limit, budgeted=True), parts, self._jobs)
        for part, trial in zip(parts, trials, strict=True):
            ledger.enter(Selection(part), trial)
            self._learn_costs(part, trial)
        return max(trial.seconds for trial in trials)

    def _learn_costs(self, units: Sequence[str], trial: Trial) -> None:
        sizes = self._ranker.sizes
        measured = {unit: seconds for unit, seconds in trial.report.seconds.items() if unit in sizes}
        if trial.problem:
            measured = {}
        elif measured:
            # What the runner does not account for is its start, and the loading of these units.
            rest = max(trial.seconds - sum(measured.values()), 0.0)
            self._startup = min(self._startup or rest, rest)
            measured = {unit: measured.get(unit, 0.0) + (rest - self._startup) / len(units) for unit in units}
        else:
            measured = {
                unit: trial.seconds * sizes[unit] / sum(map(sizes.__getitem__, units)) for unit in units
            }
        self._seconds = measured | self._seconds

    def _isolate(self, units: Sequence[str], trial: Trial) -> None:
        """Find the units that keep a run from ending, so that the others still count."""
        if len(units) == 1:
            return self._give_up(units[0], trial)
        alone = each(lambda unit: self._run([unit]), units, self._jobs)
        for unit, own in zip(units, alone, strict=True):
            if own.problem:
                self._give_up(unit, own)
        return None

    def _give_up(self, unit: str, trial: Trial) -> None:
        log.warning("%s on the base tree: %s", unit, trial.problem)
        self.unfinished[unit] = trial.problem
        with self.base.lock:
            self.base.outcomes[unit], self.base.unit_of[unit] = Outcome.ERROR, unit
            self.base.failures[unit] = f"{trial.problem}\n{trial.report.log}"

    def _shares(self, units: Sequence[str]) -> list[list[str]]:
        """One list for each job, of about equal cost, each in the given order."""
        shares: list[list[str]] = [[] for _ in range(self._jobs)]
        loads = [0.0] * self._jobs
        for unit in units:
            lightest = loads.index(min(loads))
            shares[lightest].append(unit)
            loads[lightest] += self.cost([unit])
        return [share for share in shares if share]


def _fitting(units: Sequence[str], cost: Callable[[str], float], room: float) -> list[str]:
    """Those that fit, in order. The first may take thrice the room, and one is taken in any case."""
    taken = []
    for unit in units:
        if cost(unit) <= (3 * room if unit == units[0] else room):
            taken.append(unit)
            room = max(room - cost(unit), room / 10)
    return taken or sorted(units[:3], key=cost)[:1]


def _prefix(units: Sequence[str], cost: Callable[[str], float], room: float) -> Sequence[str]:
    for taken, unit in enumerate(units):
        room -= cost(unit)
        if room < 0:
            return units[: max(taken, 1)]
    return units
