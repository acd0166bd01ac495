"""Every selection rule, by name. A rule scores each candidate; the highest score wins."""

from collections.abc import Callable, Mapping

import numpy as np

from workup.core.errors import InputError
from workup.core.evidence import Verdict
from workup.selectors.pool import Pool, Scores

Rule = Callable[[Pool], Scores]


def first(pool: Pool) -> Scores:
    order = np.array([each.shows_fix for each in pool.evidence]) * len(pool) - np.arange(len(pool))
    return np.where(pool.has_patch, order, -np.inf)


def majority(pool: Pool) -> Scores:
    return np.where(pool.has_patch, np.bincount(pool.groups)[pool.groups], -np.inf)


def workup(pool: Pool) -> Scores:
    standing = [
        (each.verdict is Verdict.PASSED and not each.flags) * 1e12
        + len(each.fixed) * 1e9
        + len(each.reproduced) * 1e6
        for each in pool.evidence
    ]
    return majority(pool) + np.array(standing)


RULES: Mapping[str, Rule] = {"first": first, "majority": majority, "workup": workup}


def find_rule(name: str) -> Rule:
    if name.lower() not in RULES:
        raise InputError(f"Unknown rule {name}. The rules are {', '.join(RULES)}.")
    return RULES[name.lower()]
