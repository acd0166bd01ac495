"""Grounds for believing that the issue asks for what an existing test forbids.

A patch that goes too far also changes a test's result in the way that the issue describes. So a likeness
between the two counts only where the issue asks for a change across the board.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from workup.verify.assertions import Witness, literal_calls
from workup.verify.source import short_name

_STALE = re.compile(
    r"outdated|out of date|obsolete|stale|(?:is|are) (?:wrong|incorrect)|no longer|\bold\b|encodes?|enshrin"
    r"|(?:previous|current) behaviou?r|updat|remov|delet|adjust|\bchang|rewrit|\bpins?\b"
    r"|(?:will|may|can|expected to) (?:now )?(?:fail|break)",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*`|[\w.]+\([^)]*\)|\w+[._/]\w[\w./]*")
_SAID_STALE = re.compile(
    r"\b(?i:update|remove|delete|adjust|change|rewrite|drop|outdated|obsolete|stale)"
    r"(?: (?:the|existing|old|test|tests|case|CODE,?|and)){0,5} TEST"
    r"|TEST(?:,? (?:which|that|and|CODE|in|then|also|now|still|currently|therefore)){0,5} "
    r"(?:(?:is|are|becomes?)(?: now| then)? (?:outdated|out of date|obsolete|stale|wrong|incorrect|no longer)"
    r"|(?:\w+ ){1,3}(?:old|previous|current|wrong|buggy|incorrect) (?:behaviou?r|result|output|value|format)"
    r"|(?:will|may|can|is expected to|are expected to) (?:now )?(?:fail|break)"
    r"|(?:will |would )?(?:needs?|ha(?:s|ve)|should|must|can|may)(?: to)?(?: be)? "
    r"(?:updat|remov|delet|adjust|chang|rewrit))"
)
"""Said of the test itself, and not merely in the same sentence."""
_KEEP = re.compile(
    r"(?:keep|still|continue to|must|should|make) (?:\S+ ){0,2}(?:pass|work|hold)|unchanged"
    r"|(?:not|n't|never|without) (?:\w+ ){0,2}(?:break|chang|updat|remov|delet|touch|fail)"
    r"|\b(?:fails|failing|broke|broken|flaky)\b",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:change|rename|replace|switch|drop|deprecate)\b|from now on|no longer|(?:should|must|will) now"
    r"|\b(?:should|must|use|want|please)\b.*(?:instead|rather than|, not )",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:when|whenever|if|only|unless|except|for)\b|\w\([^)]|\d", re.IGNORECASE)
SAME_MESSAGE = 5
"""How many pairs of words make a text in the issue the same message as a test's."""


def declared(issue: str, test: str) -> str:
    """The issue names the test, as one that has to change."""
    name = re.compile(rf"[^\s(]*(?<!\w){re.escape(short_name(test))}(?!\w)(?:\(\)|\[[^]]*])?`?")
    about = [_CODE.sub("CODE", name.sub("TEST", text)) for text in _sentences_about(test, issue)]
    stale = any(map(_SAID_STALE.search, about)) and not any(map(_KEEP.search, about))
    return "the issue says that it is out of date" if stale else ""


def lifts_limit(issue: str, broken: Witness) -> str:
    """The test only records that something in the issue is not implemented, and now it is."""
    records = "NotImplementedError" in broken.failure and re.search(
        "DID NOT RAISE|not raised", broken.failure
    )
    subjects = sorted(name for name in broken.functions if re.search(rf"\b{name}\b", issue))
    if records and subjects and not any(map(_KEEP.search, _sentences_about(broken.test, issue))):
        return "it expects NotImplementedError from code that the issue is about"
    return ""


def implied(issue: str, broken: Witness, fixed: Sequence[Witness]) -> str:
    """Weaker grounds, which hold only if no candidate manages to pass both tests."""
    asked = issue + "".join(witness.source for witness in fixed)
    if any(map(_KEEP.search, _sentences_about(broken.test, issue))):
        return ""
    if any(crash not in asked for crash in broken.crashes):
        return ""
    for witness in fixed:
        if shared := broken.failing_calls & witness.failing_calls:
            return f"{witness.test} expects something else of {min(shared)}"
    return _by_values(issue, broken, fixed) or _by_warning(issue, broken, fixed)


def _by_values(issue: str, broken: Witness, fixed: Sequence[Witness]) -> str:
    if not (sides := broken.sides):
        return ""
    sweeping = any(_CHANGE.search(text) and not _CONDITION.search(text) for text in _sentences(issue))
    shown = all(_shows(issue, side) for side in sides)
    if _is_reworded(issue, *sides) or (shown and (sweeping or broken.failing_calls & literal_calls(issue))):
        return "the issue shows both the result that it expects and the new one"
    if sweeping and (edits := _edits(*sides)):
        for witness in fixed:
            if witness.sides and edits == _edits(*witness.sides[::-1]):
                return f"its result changes just as {witness.test} asks"
    return ""


def _by_warning(issue: str, broken: Witness, fixed: Sequence[Witness]) -> str:
    warnings = (text for text in _sentences(issue) if re.search(r"\btests?\b", text) and _STALE.search(text))
    subjects = broken.functions.intersection(name for witness in fixed for name in witness.functions)
    named = sorted(name for name in subjects if re.search(rf"\b{name}\b", issue))
    if named and any(not _KEEP.search(text) for text in warnings):
        return f"the issue says that tests of {named[0]} have to change"
    return ""


def _sentences(issue: str) -> list[str]:
    return [" ".join(text.split())[:1000] for text in re.split(r"(?<=[.!?;])\s+|\n\r?\n|\n *[-*] ", issue)]


def _sentences_about(test: str, issue: str) -> list[str]:
    name = re.compile(rf"(?<!\w){re.escape(short_name(test))}(?!\w)")
    return list(filter(name.search, _sentences(issue))) if len(short_name(test)) > len("tests") else []


def _shows(issue: str, value: str) -> bool:
    text = value.replace('"', "'").strip("'")
    found = re.search(rf"(?<![\w.-]){re.escape(text)}(?![\w-])", issue.replace('"', "'"))
    return bool(text and found) and text.lower() not in ("true", "false", "none", "null")


def _is_reworded(issue: str, one: str, other: str) -> bool:
    """The issue quotes a long message both as it was and as it should be, perhaps with other names in it."""
    in_issue, left, right = (set(pairwise(re.findall(r"[A-Za-z_]+", text))) for text in (issue, one, other))
    quoted = (own and 3 * len(own & in_issue) >= len(own) for own in (left - right, right - left))
    return len(left & right & in_issue) >= SAME_MESSAGE and all(quoted)


def _edits(one: str, other: str) -> set[tuple[str, str]]:
    """What turns one text into the other. Nothing for numbers or truth values: any two differ alike."""
    if not all(re.search("['\"]", side) for side in (one, other)):
        return set()
    left, right = (re.findall(r"[A-Za-z]+|.", side) for side in (one, other))
    steps = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    return {("".join(left[i:j]), "".join(right[k:m])) for tag, i, j, k, m in steps if tag != "equal"}
