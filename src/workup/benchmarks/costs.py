"""What k of a task's attempts cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workup.core.candidate import Candidate
from workup.core.evidence import Evidence
from workup.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Prices:
    """In any one currency."""

    prompt: float = 0
    """For a million prompt tokens."""
    completion: float = 0
    """For a million generated tokens."""
    hour: float = 0
    """For an hour of sampling and testing."""


def spending(
    candidates: Sequence[Candidate], evidence: Sequence[Evidence], usage: Mapping[str, Usage]
) -> NDArray[np.float64]:
    """Prompt tokens, generated tokens and seconds, a row for each k from 1.

    The first attempt pays for a whole prompt and for all samples that are not patches, such as
    reproduction tests. The rest is spread evenly. Equivalent patches are tested once.
    """
    shared = _amounts(sum((spent for purpose, spent in usage.items() if purpose != "patch"), Usage()))
    attempts = np.array([_amounts(candidate.usage) for candidate in candidates])
    testing = sum({each.group: each.seconds for each in evidence}.values())
    total = attempts.sum(axis=0) + np.array([0, 0, testing])
    first = total / len(candidates)
    first[0] = attempts[:, 0].max()
    return shared + np.linspace(first, total, len(candidates))


def describe(spent: NDArray[np.float64], prices: Prices, parameters: float | None) -> dict[str, float | None]:
    """Money needs a price, and FLOPs the number of active parameters."""
    prompt, completion, seconds = spent.tolist()
    money = (prompt * prices.prompt + completion * prices.completion) / 1e6 + seconds * prices.hour / 3600
    return {
        "tokens": prompt + completion,
        "seconds": seconds,
        "money": None if prices == Prices() else money,
        "flops": 2 * parameters * (prompt + completion) if parameters else None,
    }


def _amounts(usage: Usage) -> NDArray[np.float64]:
    return np.array([usage.prompt_tokens, usage.completion_tokens, usage.seconds], dtype=np.float64)
