"""A tournament: the model compares the contenders two at a time. Four of them make six pairs."""

from collections.abc import Sequence

from workup.agent.excerpts import Excerpt
from workup.core.settings import Settings
from workup.search.scorers.asking import A_OR_B, Asker, check_asking, round_robin
from workup.search.scorers.protocol import Case, Entry
from workup.selectors.decide import contenders


class Tournament:
    field = staticmethod(contenders)

    def check(self, settings: Settings) -> None:
        check_asking(settings, "compare")

    async def score(self, case: Case, entries: Sequence[Entry]) -> list[float]:
        asker = Asker(case, await case.contest.model(), "tournament")
        patches = [(Excerpt("", entry.shown.diff), entry.evidence) for entry in entries]
        return await round_robin(patches, lambda *pair: asker.verdict("compare", A_OR_B, patches=pair))
