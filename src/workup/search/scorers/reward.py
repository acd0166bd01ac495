"""An outcome reward model: a classifier reads the task and one patch."""

from collections.abc import Sequence

from workup.agent.context import clip
from workup.agent.issue import visible_text
from workup.core.settings import Settings
from workup.models.protocol import PromptTooLongError
from workup.models.reward import RewardModel, check_reward_model
from workup.search.scorers.protocol import Case, Entry
from workup.selectors.decide import contenders

TASK_CHARACTERS, SHORTEST_TASK = 16_000, 250


class Reward:
    field = staticmethod(contenders)

    def check(self, settings: Settings) -> None:
        check_reward_model(settings)

    async def score(self, case: Case, entries: Sequence[Entry]) -> list[float]:
        model = await case.contest.reward_model()
        task = visible_text(case.brief.issue) or "\n".join(["Fix these tests:", *sorted(case.brief.failing)])
        return await _score_all(model, task, entries)


async def _score_all(model: RewardModel, task: str, entries: Sequence[Entry]) -> list[float]:
    """The task is cut to fit, by the same amount for all. A patch never is."""
    room = min(len(task), TASK_CHARACTERS)
    while True:
        try:
            return [await model.score(clip(task, room), entry.shown.diff) for entry in entries]
        except PromptTooLongError:
            if (room := room // 2) < SHORTEST_TASK:
                raise
