"""Weak verifiers: each says a little about which of a pool's candidates is right."""

import numpy as np

from workup.selectors.pool import Pool
from workup.selectors.table import Floats

SIGNALS = {
    "lines": "how much of the other candidates' changed lines it also changes",
    "places": "how much of the places that they edit it also edits",
    "files": "how much of the files that they edit it also edits",
    "peers": "how alike its lines are to those of the nearest fifth of the others",
    "words": "how alike the words that it adds are to theirs",
    "size": "the logarithm of its changed lines",
    "issue": "the share of the words that it adds which the issue uses",
    "tests": "the share of reproduction tests that it passes, each weighted by its reliability",
    "outcomes": "the share of the others with the same outcome on every test",
}
_PEERS, _TESTS = list(SIGNALS).index("peers"), list(SIGNALS).index("tests")
_LEAST_SPREAD = 0.02
"""Keeps a trifling difference between candidates from counting as a whole standard deviation."""
_ROUNDS = 3


def measure(pool: Pool) -> Floats:
    """A row for each candidate and a column for each of SIGNALS."""
    table, rows = pool.table, pool.rows
    others = max(len(rows) - 1, 1)
    likeness = table.likeness.take(rows, axis=0).take(rows, axis=1)
    values = np.empty((len(rows), len(SIGNALS)))
    values[:, :5] = np.ones(len(rows)) @ likeness / others
    nearest = max(round(others / 5), 1)
    values[:, _PEERS] = np.sort(likeness[:, :, 3], axis=1)[:, -nearest:].sum(axis=1) / nearest
    values[:, 5] = table.size[rows]
    values[:, 6] = table.issue_fit[rows]
    values[:, _TESTS] = reliability(pool, values[:, 0])[1] if table.tests else 0
    behaviours = table.behaviours[rows]
    values[:, 8] = (np.bincount(behaviours)[behaviours] - 1) / others
    return values


def standardise(values: Floats) -> Floats:
    """In standard deviations from the pool's mean, so that one set of weights suits any pool.

    A signal that is missing is the same for every candidate, and so comes to nothing.
    """
    centred = values - values.sum(axis=0) / len(values)
    return np.asarray(centred / (np.sqrt((centred * centred).sum(axis=0) / len(values)) + _LEAST_SPREAD))


def reliability(pool: Pool, support: Floats) -> tuple[Floats, Floats]:
    """How far to trust each reproduction test, and each candidate's share of the trusted tests.

    A test is as reliable as the share of credible candidates that pass it, and a candidate is as credible as
    its `support` from the others and the reliable tests that it passes. Each estimate improves the other.
    """
    passes = pool.table.passes[pool.rows]
    tried = passes + pool.table.failures[pool.rows]
    share = np.zeros(len(pool))
    for _ in range(_ROUNDS):
        credible = 0.1 + support + share
        trust = credible @ passes / (credible @ tried + 1e-9)
        share = passes @ trust / (tried @ trust + 1e-9)
    return trust, share
