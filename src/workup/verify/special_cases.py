"""Finds code that answers the tests' literal inputs by rote."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from workup.verify.source import LITERAL, code_only, literals

_BRANCHES = (
    r"\b(?:el)?if\b(?P<when>[^\n]+?)(?:[:{][ \t]*$\s*|[:{)] ?(?=return\b)|\)$\s*)(?P<then>[^\n]*)",
    r"(?:\breturn|=) (?P<then>[^\n]+?) if (?P<when>[^\n]+?) else\b",
    r"(?:\breturn|=>?) (?P<when>[^\n?]+) \? (?P<then>[^\n]+?) : ",
)
_CASE = re.compile(r"^[ \t]*(?:case ([^\n]+?):|([^\n=]+) =>)\s*([^\n]*)", re.MULTILINE)
_TABLE = re.compile(r"(?:\b(\w+) = )?\{([^{}]{3,2000})\}(?=(\.get\(|\[)?)")
_ROW = re.compile(rf"({LITERAL.pattern}|\([^()]*\)): ?([^,\n]+)")
_SUBJECT = re.compile(
    r"(?<![\w.])([\w.]+(?:\([\w.]*\))?|\([\w, .]+\))(?: ?===? ?| in |\.equals\()"
    r"(?=-?\d|[\[({]-?[\d\"'\[({]|[bru]?[\"']|&?vec!|\[\]\w+\{|(?:new )?[\w.]+\(-?[\d\"'])"
)
_LOOKUP = re.compile(r"""(?<=[\w\])])(?:\[|\.get\()["'-]?(\w+)["']?(?:, \w+)?[\])]""")
_CONSTANT_WORDS = re.compile(
    r"\breturn\b|\b(?:[Tt]rue|[Ff]alse|None|null|nil)\b|\.?\b[\w:]+!?(?=[(\[])|^\w+ = |#.*|//.*"
)
_MARKER = re.compile(r"'(?:yes|no|on|off|true|false|none|null|nan|inf|n/a|auto|default|all)", re.IGNORECASE)
_COMMON = {"0", "1", "2", "0.0", "1.0", "'"}


def special_case(added: bytes, old: bytes, tests: bytes) -> str:
    """The condition, if new code singles out a test's own input."""
    known, sequence = _literals_of(tests)
    before = code_only(old)
    for condition, then in _rules(code_only(added), before):
        when = _as_fields(condition)
        inputs = literals(when)
        telling = [
            value for value in inputs if value not in _COMMON and not re.fullmatch(r"'.|'0\.0+", value)
        ]
        if not known.issuperset(inputs) or not (telling or len(inputs) > 2) or _is_vocabulary(when, then):
            continue
        # Nothing but a test's own data matches a whole row of it, whatever follows.
        is_row = len(inputs) > 2 and "==" in when and _joined(inputs) in sequence and not _are_words(inputs)
        if (is_row or _is_rote(then, known)) and not _extends_list(when, _as_fields(before)):
            return " ".join(condition.split())[:80]
    return ""


@lru_cache(maxsize=4)  # Most candidates are held against the same tests.
def _literals_of(tests: bytes) -> tuple[frozenset[str], str]:
    found = literals(code_only(tests))
    return frozenset(found), _joined(found)


def _rules(code: str, before: str) -> Iterator[tuple[str, str]]:
    """Conditions on constants, each with what follows."""
    for found in (found for pattern in _BRANCHES for found in re.finditer(pattern, code, re.MULTILINE)):
        subjects = _SUBJECT.findall(_as_fields(found["when"]))
        if subjects and not any(name.startswith("len(") for name in subjects):
            yield found["when"], found["then"]
    if not _CASE.search(before):
        yield from ((case or arm, then) for case, arm, then in _CASE.findall(code))
    for name, table, lookup in _TABLE.findall(code):
        rows = _ROW.findall(table)
        if 0 < len(rows) <= 4 and (lookup or (name and re.search(rf"return {name}(?:\[|\.get\()", code))):
            yield " ".join(row[0] for row in rows), " ".join(row[-1] for row in rows)


def _as_fields(code: str) -> str:
    """`rows[0]["size"]` as `rows.0.size`: a key or an index says where to look, and is no input."""
    return _LOOKUP.sub(r".\1", code)


def _extends_list(when: str, before: str) -> bool:
    """The old code already tells apart other such values of the same thing."""
    comparison = r"(?: ?[!=]==? ?| in [\[({])(?:[\"'][^\"']|[3-9]|\d\d)"
    return any(
        re.search(rf"\b{re.escape(subject)}{comparison}", before) for subject in _SUBJECT.findall(when)
    )


def _is_rote(then: str, known: frozenset[str]) -> bool:
    """It gives a constant, and one that the test expects."""
    rest = _CONSTANT_WORDS.sub("", LITERAL.sub("", then))
    gives = LITERAL.search(then) or re.search(r"\b(?:[Tt]rue|[Ff]alse)\b|\[\]", then)
    return bool(gives) and not re.search(r"[A-Za-z]", rest) and known.issuperset(literals(then))


def _is_vocabulary(when: str, then: str) -> bool:
    """Honest code too compares a mode or kind with a word, and reads "yes" as true."""
    inputs, outputs = literals(when), set(literals(then))
    is_state = any("." in subject and "(" not in subject for subject in _SUBJECT.findall(when))
    is_part = len(re.findall(r" and | && ", when)) >= len(inputs)
    is_marker = all(map(_MARKER.fullmatch, inputs)) and outputs <= {*_COMMON, *inputs}
    return is_marker or (_are_words(inputs) and (is_state or is_part))


def _are_words(values: Sequence[str]) -> bool:
    return all(re.fullmatch(r"'\w+", value) for value in values)


def _joined(values: Sequence[str]) -> str:
    return "\0".join(["", *values, ""])
