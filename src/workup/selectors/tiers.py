"""What no vote may overturn: the order that test results put candidates in."""

import numpy as np

from workup.selectors.pool import MAX_COMPARED, Pool
from workup.selectors.table import Flags, Floats, Indices


def tiers(pool: Pool) -> Floats:
    """Higher is better: by standing, by the project's failing tests fixed, then by reproduction tests.

    Passing some reproduction test beats passing none. Which ones count for how much is left to the vote,
    except that the user's own are taken at their word.
    """
    table, rows = pool.table, pool.rows
    tier = table.tier[rows]
    if table.given.any():
        top = np.flatnonzero(tier == tier.max(initial=0))
        tier[top] -= _outdone(table.passes[rows[top]][:, table.given]) / 2
    return tier


def fellows(pool: Pool, inside: Flags) -> Indices:
    """The places of those with a patch. Of a great many, only the best tested and most repeated."""
    places = np.flatnonzero(inside & pool.has_patch)
    if len(places) <= MAX_COMPARED:
        return places
    rows = pool.rows[places]
    groups = pool.table.groups[rows]
    keys = [pool.table.edits[row].key for row in rows]
    return places[np.lexsort((keys, np.bincount(groups)[groups], pool.table.tier[rows]))[-MAX_COMPARED:]]


def voters(pool: Pool) -> Indices:
    """A candidate that the project's tests rule out lends no support to its like.

    One that only fails reproduction tests still does, since those are often wrong.
    """
    merit = pool.table.tier[pool.rows] // 2
    return fellows(pool, merit == merit.max(initial=0))


def leaders(pool: Pool) -> Indices:
    tier = tiers(pool)
    return fellows(pool, tier == tier.max(initial=0))


def _outdone(passes: Floats) -> Flags:
    """Whether another row passes all that this one does, and more. A test that nobody passes is no veto."""
    patterns, pattern = np.unique(passes, axis=0, return_inverse=True)
    has_more = patterns @ (1 - patterns).T > 0
    return np.asarray((has_more & ~has_more.T).any(axis=0))[pattern]
