"""A few of the tests that candidates bring become reproduction tests for the others."""

from collections.abc import Iterable, Sequence

from workup.core.evidence import brought_by
from workup.verify.bench import Bench
from workup.verify.reproductions import Reproducer
from workup.verify.submission import Submission
from workup.verify.threads import each
from workup.verify.trials import change_key

RUNS = 24
"""About how many runs they may cost."""
MOST = 4


class BroughtTests:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tried: dict[str, Reproducer] = {}

    def adopt(self, credible: Iterable[Submission], groups: int) -> list[Reproducer]:
        """Those not tried before that fail on the base tree and pass with their author's patch."""
        offers: dict[str, list[Submission]] = {}
        # In an order that does not depend on the candidates'.
        for submission in sorted(credible, key=lambda submission: submission.key):
            if any(file and self._bench.runner.unit_of(path) for path, file in submission.tests.items()):
                offers.setdefault(change_key(submission.tests), []).append(submission)
        for key in offers.keys() & self._tried.keys():
            self._tried[key].authors.update(submission.group for submission in offers.pop(key))
        room = min(max(RUNS // groups, 1), MOST) - len(self._tried) if groups > 1 else 0
        keys = list(offers)[: max(room, 0)]
        tried = each(self._try, (offers[key] for key in keys), self._bench.suite.jobs)
        self._tried.update(zip(keys, tried, strict=True))
        return [reproducer for reproducer in tried if reproducer.result.failing]

    def _try(self, offer: Sequence[Submission]) -> Reproducer:
        first, authors = offer[0], {submission.group for submission in offer}
        reproducer = Reproducer(self._bench, brought_by(first.group), first.tests, authors)
        if reproducer.result.failing:
            reproducer.run_on(first.tree)
        # A test that its own author fails is no guide.
        reproducer.narrow_to(reproducer.fixed_by(first.group))
        return reproducer
