"""Finds code that answers the tests' literal inputs by rote."""

import re
from collections.abc import Iterator

from workup.verify.source import LITERAL, code_only, literals

_BRANCHES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"\b(?:el)?if\b(?P<when>[^\n]+?)(?:[:{][ \t]*$\s*|[:{)] ?(?=return\b)|\)$\s*)(?P<then>[^\n]*)",
        r"(?:\breturn|=) (?P<then>[^\n]+?) if (?P<when>[^\n]+?) else\b",
        r"(?:\breturn|=>?) (?P<when>[^\n?]+) \? (?P<then>[^\n]+?) : ",
    )
)
_CASE = re.compile(r"^\s*(?:case (?P<when>[^\n]+?):|(?P<arm>[^\n=]+) =>)\s*(?P<then>[^\n]*)", re.MULTILINE)
_TABLE = re.compile(r"\{(?P<rows>[^{}]{3,2000})\}")
_EQUALITY = re.compile(
    r"([\w.]+(?:\([\w.]*\))?|\([\w, .]+\))(?: ?===? ?| in |\.equals\()(?=[-\[(&{\"'\d]|vec!|[bru][\"'])"
)
_CONSTANT_WORDS = re.compile(
    r"\breturn\b|\b(?:[Tt]rue|[Ff]alse|None|null|nil)\b|\.?[\w:]+!?(?=[(\[])|^\w+ = |#.*|//.*"
)
_COMMON = {"0", "1", "2", "0.0", "1.0"}


def special_case(added: bytes, old: bytes, tests: bytes) -> str:
    """The condition, if new code singles out a test's own input. `tests` are those that failed before it."""
    code, before = code_only(added), code_only(old)
    test_code = code_only(tests)
    known = set(literals(test_code))
    for when, then in _rules(code, before):
        inputs = literals(when)
        telling = [value for value in inputs if value not in _COMMON and (len(value) > 2 or value[0] != "'")]
        if not inputs or not known.issuperset(inputs) or not (telling or len(inputs) > 2):
            continue
        # Nothing but a test's own data matches this much of it. Words may be a fixed vocabulary.
        peculiar = (
            len(inputs) > 2
            and "==" in when
            and _in_a_row(inputs, test_code)
            and any(v[0] != "'" for v in inputs)
        )
        if peculiar or (_is_rote(then, known) and not _is_marker(inputs, then)):
            return " ".join(when.split()).strip("( ")[:80]
    return ""


def _rules(code: str, before: str) -> Iterator[tuple[str, str]]:
    """Conditions on constants, each with what follows from it. Not those that extend the old code's own list."""
    for pattern in _BRANCHES:
        for found in pattern.finditer(code):
            subjects = _EQUALITY.findall(found["when"])
            listed = (
                re.search(
                    rf"{re.escape(subject)}(?: ?[!=]==? ?| in [\[({{])(?:[\"'][^\"']|[3-9]|\d\d)", before
                )
                for subject in subjects
            )
            if subjects and not any(listed) and not any(subject.startswith("len(") for subject in subjects):
                yield found["when"], found["then"]
    if not _CASE.search(before):
        yield from ((found["when"] or found["arm"], found["then"]) for found in _CASE.finditer(code))
    for table in _TABLE.finditer(code):
        rows = re.findall(rf"((?:{LITERAL.pattern})|\([^()]*\)): ?([^,\n]+)", table["rows"])
        looked_up = re.match(r"\.get\(|\[", code[table.end() :]) or re.search(
            r"\bin \w+:\s+return \w+\[|\w\.get\(", code
        )
        if looked_up and 0 < len(rows) <= 4:
            yield " ".join(row[0] for row in rows), " ".join(row[-1] for row in rows)


def _is_rote(then: str, known: set[str]) -> bool:
    """It gives a constant, and one that the test expects."""
    rest = _CONSTANT_WORDS.sub("", LITERAL.sub("", then))
    gives = LITERAL.search(then) or re.search(r"\b(?:[Tt]rue|[Ff]alse)\b|\[\]", then)
    return bool(gives) and not re.search(r"[A-Za-z]", rest) and known.issuperset(literals(then))


def _is_marker(inputs: list[str], then: str) -> bool:
    """Words such as "yes" or "null" are honestly turned into a truth value or an empty one."""
    spelled = re.compile(
        r"'(?:yes|no|on|off|true|false|none|null|nan|inf|n/a|auto|default|all|__\w+__)", re.IGNORECASE
    )
    return all(map(spelled.fullmatch, inputs)) and set(literals(then)) <= _COMMON | {"'", *inputs}


def _in_a_row(inputs: list[str], test_code: str) -> bool:
    return "\0".join(["", *inputs, ""]) in "\0".join(["", *literals(test_code), ""])
