"""Read a model's verdict as a number from 0 to 1."""

import math
import re
from collections.abc import Mapping

from workup.core.chat import Completion, Token

Options = Mapping[str, float]
"""What each word that may follow the label is worth. The words are in lower case."""

LABEL = "Verdict:"
_LABEL = r"verdict[*_ ]{0,4}:[\s*_`\"']{0,8}(?:(?:patch|output) )?"
_LAST_LINE = re.compile(rf"[\W_]*(?:final )?{_LABEL}([a-z]+)[\W_]*", re.IGNORECASE)


def read_verdict(completion: Completion, options: Options) -> float | None:
    """Only the last line counts: the reasoning before it may quote a candidate."""
    line = _LAST_LINE.fullmatch(completion.text.strip().rpartition("\n")[2])
    if not line or line[1].lower() not in options:
        return None
    token = _after_label(completion.tokens)
    weighed = weigh(token, options) if token and _word(token.text) == line[1].lower() else None
    return options[line[1].lower()] if weighed is None else weighed


def weigh(token: Token, options: Options) -> float | None:
    """The expected worth. The chance of any other word counts as undecided."""
    leanings = [
        math.exp(min(logprob, 0)) * (options[_word(text)] - 0.5)
        for text, logprob in token.alternatives.items()
        if _word(text) in options
    ]
    return min(max(0.5 + sum(leanings), 0), 1) if leanings else None


def _after_label(tokens: tuple[Token, ...]) -> Token | None:
    text = "".join(token.text for token in tokens)
    place = max((label.end() for label in re.finditer(_LABEL, text, re.IGNORECASE)), default=len(text))
    for token in tokens:
        if (place := place - len(token.text)) < 0:
            return token
    return None


def _word(text: str) -> str:
    return text.strip(" \n*_`\"':.▁Ġ").lower()
