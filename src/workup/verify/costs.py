"""How long units take, and which of them fit into some time."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from workup.verify.trials import Trial

USUAL_RATE = 0.015
"""Seconds for a test, until enough of the suite has been measured."""


class Costs:
    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = sizes
        self.startup = 0.0
        """Seconds that a run takes whatever its tests."""
        self._seconds: Mapping[str, float] = {}
        self._rate = USUAL_RATE

    def of(self, unit: str) -> float:
        """Seconds, as measured or else as guessed from the number of tests."""
        return self._seconds.get(unit, self.sizes.get(unit, 1) * self._rate)

    def total(self, units: Iterable[str]) -> float:
        return sum(map(self.of, units))

    def learn(self, units: Sequence[str], trial: Trial) -> None:
        if trial.problem or not (units := [unit for unit in units if unit in self.sizes]):
            return
        reported = trial.report.seconds
        # What the runner does not account for is its start, and the loading of these units.
        rest = max(trial.seconds - sum(reported.values()), 0.0)
        self.startup = min(self.startup or rest, rest) if reported else self.startup
        share = max(rest - self.startup, 0.0) / sum(self.sizes[unit] for unit in units)
        seconds = {
            **{unit: reported.get(unit, 0.0) + share * self.sizes[unit] for unit in units},
            **self._seconds,
        }
        # Tests differ so much that a few quick ones say little about thousands of others.
        measured = sum(self.sizes[unit] for unit in seconds)
        doubt = (sum(self.sizes.values()) - measured) / 10
        self._seconds, self._rate = seconds, (sum(seconds.values()) + doubt * USUAL_RATE) / (measured + doubt)

    def shares(self, units: Sequence[str], jobs: int) -> list[list[str]]:
        """One list for each job, of about equal cost, each in the given order."""
        shares: list[list[str]] = [[] for _ in range(jobs)]
        loads = [0.0] * jobs
        for unit in units:
            lightest = loads.index(min(loads))
            shares[lightest].append(unit)
            loads[lightest] += self.of(unit)
        return [share for share in shares if share]


def fitting(units: Sequence[str], cost: Callable[[str], float], room: float) -> list[str]:
    """Those that fit, in order. The first may take twice the room, and one is taken in any case."""
    taken, left = [], room
    for unit in units:
        if cost(unit) <= (2 * room if unit == units[0] else left):
            taken.append(unit)
            left -= cost(unit) if unit != units[0] else min(cost(unit), 0.7 * room)
    return taken or sorted(units[:3], key=cost)[:1]
