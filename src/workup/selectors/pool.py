"""The candidates for one task, in the form that rules read."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from workup.core.evidence import Evidence

Scores = NDArray[np.float64]


class Pool:
    def __init__(self, issue: str, evidence: Sequence[Evidence], weights: object = None) -> None:
        self.issue, self.evidence, self.weights = issue, tuple(evidence), weights
        self.groups = np.unique([each.group for each in evidence], return_inverse=True)[1]
        self.has_patch = np.array([bool(each.patch) for each in evidence], dtype=bool)

    def __len__(self) -> int:
        return len(self.evidence)

    def subset(self, indices: Sequence[int]) -> "Pool":
        return Pool(self.issue, [self.evidence[i] for i in indices], self.weights)

    def best(self, scores: Scores) -> int | None:
        top = [i for i in np.flatnonzero(self.has_patch)]
        return int(max(top, key=lambda i: (scores[i], self.evidence[i].patch))) if top else None
