"""From a pool to a decision."""

from workup.core.decision import Basis, Decision
from workup.selectors.pool import Pool
from workup.selectors.rules import find_rule


def decide(pool: Pool, *, rule: str = "workup", min_confidence: float = 0.5) -> Decision:
    chosen = pool.best(find_rule(rule)(pool))
    good = chosen is not None and pool.evidence[chosen].shows_fix
    return Decision(good, chosen, 0.8 * good, Basis.OWN_TESTS if good else Basis.NONE, rule, ())


def contenders(pool: Pool) -> list[int]:
    return []


def best_reproduction(pool: Pool, chosen: int) -> str | None:
    return min(pool.evidence[chosen].reproduced, default=None)
