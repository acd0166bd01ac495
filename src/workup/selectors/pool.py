"""The candidates for one task, in the form that rules read."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from workup.core.evidence import Evidence
from workup.selectors.weights import Weights, load_weights

Scores = NDArray[np.float64]


class Pool:
    def __init__(self, issue: str, evidence: Sequence[Evidence], weights: Weights | None = None) -> None:
        self.issue, self.evidence, self.weights = issue, tuple(evidence), weights or load_weights()
        self.groups = np.unique([each.group for each in evidence], return_inverse=True)[1]
        self.has_patch = np.array([bool(each.patch) for each in evidence], dtype=bool)

    def __len__(self) -> int:
        return len(self.evidence)

    def subset(self, indices: Sequence[int] | NDArray[np.intp]) -> "Pool":
        part = copy(self)
        part.evidence = tuple(self.evidence[i] for i in indices)
        part.groups, part.has_patch = self.groups[list(indices)], self.has_patch[list(indices)]
        return part

    def best(self, scores: Scores) -> int | None:
        top = np.flatnonzero(self.has_patch)
        return int(max(top, key=lambda i: (scores[i], self.evidence[i].patch))) if len(top) else None
