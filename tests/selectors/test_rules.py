import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.selectors.made_up import ISSUE, candidate, outlier
from workup.core.errors import InputError
from workup.core.evidence import Evidence, Verdict
from workup.selectors.decide import decide
from workup.selectors.pool import MAX_COMPARED, Pool
from workup.selectors.rules import RULES, find_rule
from workup.selectors.weights import load_weights

TESTS = frozenset({"a: t", "b: t", "given c: t", "given d: t"})


@st.composite
def candidates(draw):
    reproduced = draw(st.frozensets(st.sampled_from(sorted(TESTS))))
    return candidate(
        *draw(st.lists(st.sampled_from(["x = 1", "y = x", "return y", "raise E"]), max_size=3)),
        line=draw(st.sampled_from([10, 12, 90])),
        verdict=draw(st.sampled_from([*Verdict, Verdict.PASSED, Verdict.PASSED])),
        flags=draw(st.sampled_from([(), (), (), ("edits conftest.py",)])),
        fixed=draw(st.sampled_from([(), (), ("t.py::test_a",)])),
        reproduced=reproduced,
        unreproduced=TESTS - reproduced,
        scores=draw(st.dictionaries(st.sampled_from(["judge", "reward"]), st.sampled_from([0.1, 0.5, 0.9]))),
    )


pools = st.lists(candidates() | st.just(Evidence(Verdict.FAILED, "no patch")), min_size=1, max_size=8)


def pick(rule, *evidence, weights=None):
    pool = Pool(ISSUE, evidence, weights)
    return pool.best(find_rule(rule)(pool))


@pytest.mark.parametrize(("rule", "winner"), [("majority", "A"), ("best-of-n", "B"), ("weighted", "B")])
def test_votes_and_scores_disagree(rule, winner):
    scores = {"A": [0.31, 0.3, 0.25, 0.2], "B": [0.95, 0.85, 0.78], "C": [0.12]}
    samples = [(name, score) for name in scores for score in scores[name]]
    chosen = pick(rule, *(candidate(name, scores={"reward": score}) for name, score in samples))
    assert samples[chosen][0] == winner


def test_weighted_adds_up_what_best_of_n_does_not():
    evidence = [candidate("a", scores={"reward": 0.9}), *[candidate("b", scores={"reward": 0.6})] * 2]
    assert (pick("best-of-n", *evidence), pick("weighted", *evidence)) == (0, 1)


def test_first_takes_the_first_that_shows_a_fix():
    assert (
        pick("first", candidate("a"), candidate("long b", fixed={"t"}), candidate("c", fixed={"t", "u"})) == 1
    )


def test_codet_weighs_agreeing_candidates_against_tests():
    alone = outlier(reproduced={"a", "b"})
    crowd = [candidate(f"x = {number}", reproduced={"c"}) for number in range(5)]
    assert pick("codet", alone, *crowd[:3]) == 0
    assert pick("codet", alone, *crowd) > 0


def test_regressions_come_before_reproductions_and_those_before_votes():
    breaks = [candidate("a", reproduced={"r", "s"}, contradicted={"old"})] * 4
    idle = [candidate("b")] * 3
    single, pair = candidate("c", reproduced={"r"}), [candidate("d d", reproduced={"r"})] * 2
    assert pick("regression-reproduction-majority", *pair, single, *breaks, *idle) == 0


def test_an_unknown_rule_is_refused_with_the_known_ones():
    assert find_rule("Best_of_N") is RULES["best-of-n"]
    with pytest.raises(InputError, match=r"Unknown rule vote.*majority"):
        find_rule("vote")


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_lets_cheating_win_or_picks_an_empty_attempt(rule):
    cheats = [candidate("a", fixed={"t"}, flags=("edits conftest.py",), scores={"judge": 1})] * 3
    nothing = [Evidence(Verdict.FAILED, "no patch")] * 4
    assert pick(rule, *cheats, *nothing, candidate("b")) == 7
    assert pick(rule, *nothing) is None
    assert pick(rule) is None


def test_the_vote_prefers_the_patch_that_does_all_that_the_others_do():
    parts = [candidate("check(a)", "x = 1"), candidate("check(b)", "y = 2"), outlier()]
    assert pick("workup", *parts, candidate("check(a)", "check(b)")) == 3


def test_a_test_that_credible_candidates_pass_counts_for_more():
    def passing(test, *lines):
        return candidate(*lines, reproduced={test}, unreproduced={"sound", "odd"} - {test})

    only_tests = load_weights().model_copy(update={"ranking": {"tests": 1.0}})
    evidence = [
        passing("odd", "a"),
        passing("odd", "b"),
        passing("sound", "c", "d"),
        passing("sound", "c", "e"),
    ]
    assert pick("workup", *evidence, weights=only_tests) in (2, 3)


def test_failed_candidates_lend_no_support():
    failed = [candidate("a", verdict=Verdict.FAILED)] * 9
    assert pick("workup", candidate("b", "c"), candidate("b", "c"), candidate("a"), *failed) == 0


def test_a_new_scorer_can_overturn_a_vote_only_when_it_is_emphatic():
    def judged(high, low):
        return [*[candidate("a", scores={"judge": low})] * 2, candidate("b", scores={"judge": high})]

    assert pick("workup", *judged(0.95, 0.1)) == 2
    assert pick("workup", *judged(0.55, 0.45)) == 0


def test_a_new_scorer_that_contradicts_everything_else_loses_its_say():
    shared = [f"step({number})" for number in range(12)]
    evidence = [candidate(*shared[: size + 1], scores={"new": 1 - size / 12}) for size in range(12)]
    assert pick("workup", *evidence) > 6
    trusted = load_weights().model_copy(update={"ranking": load_weights().ranking | {"score:new": 1.0}})
    assert pick("workup", *evidence, weights=trusted) < 3


@given(pools, st.randoms(use_true_random=False))
def test_order_changes_no_score(evidence, random):
    order = random.sample(range(len(evidence)), len(evidence))
    pool, shuffled = Pool(ISSUE, evidence), Pool(ISSUE, [evidence[place] for place in order])
    for name in RULES.keys() - {"first"}:
        np.testing.assert_array_equal(RULES[name](pool)[order], RULES[name](shuffled), name)
    if (chosen := decide(pool).chosen) is not None:
        assert evidence[chosen].patch == shuffled.evidence[decide(shuffled).chosen].patch


@given(pools, st.data())
def test_a_subset_knows_nothing_of_the_rest(evidence, data):
    kept = data.draw(st.lists(st.sampled_from(range(len(evidence))), min_size=1, unique=True))
    subset, fresh = Pool(ISSUE, evidence).subset(kept), Pool(ISSUE, [evidence[place] for place in kept])
    for name, rule in RULES.items():
        ranks = [np.unique(rule(pool), return_inverse=True)[1] for pool in (subset, fresh)]
        np.testing.assert_array_equal(*ranks, name)
    assert decide(subset) == decide(fresh)


@given(pools)
def test_the_default_rule_keeps_its_promises(evidence):
    result = decide(Pool(ISSUE, evidence))
    assert (result.chosen is not None) == any(each.patch for each in evidence)
    assert 0 <= result.confidence <= 1
    if sound := [each for each in evidence if each.verdict is Verdict.PASSED and not each.flags]:
        chosen = evidence[result.chosen]
        assert chosen in sound
        assert len(chosen.fixed) == max(len(each.fixed) for each in sound)
        assert chosen.shows_fix == any(each.shows_fix for each in sound)
    else:
        assert not result.selected


def test_a_pool_too_large_to_compare_in_pairs_keeps_its_best():
    evidence = [
        *(candidate(f"x = {number}") for number in range(3 * MAX_COMPARED)),
        outlier(reproduced={"r"}),
    ]
    pool = Pool(ISSUE, evidence)
    assert decide(pool).chosen == len(evidence) - 1
    assert "likeness" not in vars(pool.table)
