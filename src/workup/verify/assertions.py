"""Reads what a failed assertion checked and what it found, from any runner's text."""

import re
from dataclasses import dataclass

from workup.verify.source import LITERAL

_SIDES = (
    r"^First differing element \d+:\n(?!.* chars\])(.+)\n(.+)",
    r"^(?:E +)?(?:AssertionError: )?assert (?!.*\.\.\.)(.+?) == (.+)",
    r"AssertionError(?: \[\w+\])?: (?:\w+ differ: )?(?!.* chars\])(.+?) (?:!==?|==) (?!.*\.\.\.)(.+)",
    r"Expected[\w ]*: (.+)\s+Received[\w ]*: (.+)",
    r"expected (.+?) to (?:be|\w* ?equal) (.+?)(?: //.*)?$",
    r"left: `?(.+?)`?,?\s+right: `?(.+?)`?(?:', .*)?$",
    r"expected: ?<(.+)> but was: ?<(.+)>",
    r"(?:got|=):? (.+?)[,;]? want(?:ed)?:? (.+)",
    r"^E? *[-+] (?!actual|expected)(.+)\n(?:E? *\?.*\n+)?E? *[-+] (.+)",
    r"AssertionError: (.+?) not found in (.+)",
)
_CALL = re.compile(r"(?=\b(\w+\((?:[^()\n]|\([^()\n]*\)){0,120}\)))")
_CHECKS = re.compile(r"assert|expect|raises|approx|[a-z]*[eE]qual|to[A-Z]|parametrize|Fatal|range|\w*Error")
_CRASH = re.compile(r"^(?:E +)?(?:\w+\.)*(?!Assertion)(\w+(?:Error|Exception))\b", re.MULTILINE)
_ONLY_LITERALS = re.compile(r"(?:\b\w+=|\b(?:True|False|None|true|false|null)\b|\W)*")


@dataclass(frozen=True, slots=True)
class Witness:
    """A test, with what it says when it fails."""

    test: str
    source: str
    failure: str

    @property
    def crashes(self) -> list[str]:
        """The exceptions, other than failed assertions."""
        return _CRASH.findall(self.failure)

    @property
    def sides(self) -> tuple[str, str] | None:
        """The two values that it found to differ."""
        lines = (line[:400] for line in self.failure.splitlines() if not re.match(r">|    +assert ", line))
        said = "\n".join(lines)
        found = next(filter(None, (re.search(pattern, said, re.MULTILINE) for pattern in _SIDES)), None)
        return (found[1].strip(), found[2].strip()) if found else None

    @property
    def failing_calls(self) -> set[str]:
        """The calls at the point of failure, as far as their arguments are literals."""
        marked = re.findall(r"^\s*>.*|^E +\+ +where .*", self.failure, re.MULTILINE)
        quoted = [line for line in self.source.splitlines() if line.strip() and line.strip() in self.failure]
        return literal_calls("\n".join(marked or quoted) or self.source)

    @property
    def functions(self) -> set[str]:
        return {name for name in re.findall(r"\b(\w+)\(", self.source) if not _CHECKS.match(name)}


def literal_calls(code: str) -> set[str]:
    """Calls with only literals for arguments, which give the same result in any test."""
    calls = (call for call in _CALL.findall(code) if not _CHECKS.match(call) and not call.endswith("()"))
    constant = (call for call in calls if _ONLY_LITERALS.fullmatch(LITERAL.sub("", call.partition("(")[2])))
    return {call.replace('"', "'").replace(", ", ",") for call in constant}
