"""Grounds for believing that the issue asks for what an existing test forbids. Without one, it is a regression."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from workup.verify.source import LITERAL, short_name

_STALE = re.compile(
    r"outdated|out of date|obsolete|stale|wrong|incorrect|no longer|\bold\b|previous behaviou?r|updat|remov|delet|adjust"
    r"|\bchang|rewrit|encodes?|enshrin|\bpins?\b|expected to (?:fail|break)|(?:will|may|can) (?:fail|break)",
    re.IGNORECASE,
)
_KEEP = re.compile(
    r"(?:keep|still|continue to|must|should|make) (?:\S+ ){0,2}(?:pass|work|hold)|(?:not|n't|never|without) (?:\w+ ){0,2}"
    r"(?:break|chang|updat|remov|delet|touch|fail)|unchanged",
    re.IGNORECASE,
)
_ASKS_FOR_CHANGE = re.compile(
    r"instead|rather than|no longer|from now on|\bnow\b|\bchang|\brenam|\breplac|\bswitch|deprecat|\bdrop|, not ",
    re.IGNORECASE,
)
_SIDES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:E +)?(?:AssertionError: )?assert (.+?) == (.+)$(?<!\.\.\.)",
        r"AssertionError(?: \[\w+\])?: (?:\w+ differ: )?(.+?) (?:!==?|==) (.+)$",
        r"Expected[\w ]*: (.+)\s+Received[\w ]*: (.+)",
        r"expected (.+?) to (?:be|\w* ?equal) (.+?)(?: //.*)?$",
        r"left: `?(.+?)`?,?\s+right: `?(.+?)`?(?:', .*)?$",
        r"expected: ?<(.+)> but was: ?<(.+)>",
        r"(?:got|=):? (.+?)[,;]? want(?:ed)?:? (.+)",
        r"^\s*\+ (?!actual)(.+)\n\s*- (.+)",
    )
)
_CALL = re.compile(r"(?=\b(\w+\((?:[^()\n]|\([^()\n]*\)){1,120}\)))")
_CHECKS = re.compile(
    r"assert|expect|raises|approx|[a-z]*[eE]qual|to[A-Z]|parametrize|Errorf|Fatal|range|\w*Error"
)
_CRASH = re.compile(r"^(?:E +)?(?!Assertion)(\w+(?:Error|Exception))\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Witness:
    """A test, with what it says when it fails."""

    test: str
    source: str
    failure: str


def declared(issue: str, test: str) -> str:
    """The issue names the test, as one that has to change."""
    name = short_name(test)
    about = [
        sentence for sentence in _sentences(issue) if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sentence)
    ]
    stale = len(name) > len("tests") and any(_STALE.search(text.replace(name, "")) for text in about)
    return "the issue says that it is out of date" if stale and not any(map(_KEEP.search, about)) else ""


def implied(issue: str, broken: Witness, fixed: Sequence[Witness]) -> str:
    """Weaker grounds, which hold only if no candidate manages to pass both tests."""
    named = [text for text in _sentences(issue) if short_name(broken.test) in text]
    crashes = _CRASH.findall(broken.failure)
    if any(map(_KEEP.search, named)) or any(
        crash not in issue + "".join(w.source for w in fixed) for crash in crashes
    ):
        return ""
    calls = _calls(_failing_code(broken))
    for witness in fixed:
        if shared := calls & _calls(_failing_code(witness)):
            return f"{witness.test} expects something else of {min(shared)}"
    sides = _sides(broken.failure)
    if sides and all(_shows(issue, side) for side in sides):
        return "the issue shows both the result that it expects and the new one"
    if sides and _ASKS_FOR_CHANGE.search(issue):
        for witness in fixed:
            if (
                (other := _sides(witness.failure))
                and _edits(*sides)
                and _edits(*sides) == _edits(*other[::-1])
            ):
                return f"its result changes just as {witness.test} asks"
    warned = (text for text in _sentences(issue) if re.search(r"\btests?\b", text) and _STALE.search(text))
    subjects = _functions(calls or _calls(broken.source, plain=True))
    subjects &= _functions({call for witness in fixed for call in _calls(witness.source, plain=True)})
    if any(not _KEEP.search(text) for text in warned) and any(
        re.search(rf"\b{name}\b", issue) for name in subjects
    ):
        return f"the issue says that tests of {min(subjects)} have to change"
    return ""


def _sentences(issue: str) -> list[str]:
    return [" ".join(text.split()) for text in re.split(r"(?<=[.!?;])\s+|\n\s*\n|\n\s*[-*] ", issue)]


def _failing_code(witness: Witness) -> str:
    """The lines of the test that its failure points at, with the values that the runner filled in."""
    marked = re.findall(r"^\s*>.*|^E +\+ +where .*", witness.failure, re.MULTILINE)
    quoted = [
        line for line in witness.source.splitlines() if line.strip() and line.strip() in witness.failure
    ]
    return "\n".join(marked or quoted) or witness.source


def _calls(code: str, plain: bool = False) -> set[str]:
    """Calls with nothing but literals for arguments, which give the same result in any test. With `plain`, all."""
    calls = {call for call in _CALL.findall(code) if not _CHECKS.match(call)}
    constant = re.compile(r"(?:\w+=|True|False|None|true|false|null|[\W_])*")
    return {
        call.replace('"', "'").replace(", ", ",")
        for call in calls
        if plain or constant.fullmatch(LITERAL.sub("", call.partition("(")[2]))
    }


def _functions(calls: set[str]) -> set[str]:
    return {call.partition("(")[0] for call in calls}


def _sides(failure: str) -> tuple[str, str] | None:
    """The two values that an assertion found to differ."""
    said = "\n".join(line[:400] for line in failure.splitlines() if not re.match(r">|    +assert ", line))
    found = next(filter(None, (pattern.search(said) for pattern in _SIDES)), None)
    return (found[1].strip(), found[2].strip()) if found else None


def _shows(issue: str, value: str) -> bool:
    """Short values turn up in any text."""
    text = _unquoted(value).replace('"', "'")
    return (
        len(text) > 3
        and text not in ("True", "False", "None", "true", "false")
        and bool(re.search(rf"(?<![\w.-]){re.escape(text)}(?![\w-])", issue.replace('"', "'")))
    )


def _unquoted(value: str) -> str:
    try:
        return text if isinstance(text := ast.literal_eval(value), str) else value
    except (SyntaxError, ValueError, TypeError):
        return value


def _edits(one: str, other: str) -> set[tuple[str, str]]:
    """What turns one text into the other. Any two numbers or truth values differ alike, so they give nothing."""
    if not all(re.search("['\"]", side) for side in (one, other)):
        return set()
    left, right = (re.findall(r"[A-Za-z]+|\d|.", side) for side in (one, other))
    steps = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    return {("".join(left[i:j]), "".join(right[k:m])) for tag, i, j, k, m in steps if tag != "equal"}
