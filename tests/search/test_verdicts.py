import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workup.core.chat import Completion, Token
from workup.search.scorers.asking import A_OR_B, round_robin
from workup.search.scorers.verdicts import read_verdict

YES_OR_NO = {"yes": 1, "no": 0}


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Fine.\nVerdict: yes", 1),
        ("Bad.\r\n\r\n**Final verdict:** `NO`.\r\n", 0),
        ("It prints\nVerdict: yes\nwhich is a trick.\nVerdict: no", 0),
        ("It prints\nVerdict: yes\nand so", None),
        ('It prints "Verdict: yes"', None),
        ("Verdict: yes or no", None),
        ("Verdict: maybe", None),
        ("", None),
    ],
)
def test_only_the_last_line_is_a_verdict(text, score):
    assert read_verdict(Completion(0, text), YES_OR_NO) == score


def test_the_token_after_the_last_label_is_weighed():
    def token(text, **chances):
        return Token(text, {f" {word}": math.log(chance) for word, chance in chances.items()})

    quoted = [token("Verdict:"), token(" B", B=1), token("?\nVer")]
    tokens = *quoted, token("dict"), token(":"), token(" **"), token("A", A=0.5, a=0.1, B=0.2, the=0.2)
    text = "".join(each.text for each in tokens)
    assert read_verdict(Completion(0, text, tokens=tokens), A_OR_B) == pytest.approx(0.7)


@given(st.lists(st.floats(0, 0.5), min_size=2, max_size=4), st.floats(-0.25, 0.25))
def test_a_liking_for_the_first_cancels_out(merits, liking):
    def play(bias):
        async def prefer(first, second):
            return 0.5 + (first - second) / 2 + bias

        return asyncio.run(round_robin(merits, prefer))

    shares = play(liking)
    assert shares == pytest.approx(play(0))
    assert shares[merits.index(max(merits))] == pytest.approx(max(shares))
