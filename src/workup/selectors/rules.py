"""Every selection rule, by name."""

from collections.abc import Callable, Mapping

import numpy as np

from workup.selectors.pool import Pool, Scores

Rule = Callable[[Pool], Scores]


def majority(pool: Pool) -> Scores:
    return np.where(pool.has_patch, np.bincount(pool.groups)[pool.groups], -np.inf)


def workup(pool: Pool) -> Scores:
    return majority(pool) + np.array([1e6 * each.shows_fix for each in pool.evidence])


RULES: Mapping[str, Rule] = {"majority": majority, "workup": workup}
