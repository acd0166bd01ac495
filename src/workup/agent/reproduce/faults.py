"""Whether a new test fails because of the issue, or from a mistake of its own."""

import re
from collections.abc import Mapping, Set
from typing import Protocol

from workup.agent.context import clip

_LONGEST_OUTPUT = 1_200
_NAME = r"""['"]?(?:[\w$]++\.)*+([\w$]++)['"]?"""
_UNDEFINED = re.compile(
    rf"(?:NameError: name|ReferenceError:|No module named|cannot import name|Cannot find module) {_NAME}"
    rf"|fixture {_NAME} not found"
)
"""The test uses what it has not imported, or imports it from the wrong place."""
_INVENTED = re.compile(
    rf"(?<!'NoneType' object )has no attribute {_NAME}|unexpected keyword argument {_NAME}"
    rf"|TypeError: {_NAME} is not a (?:function|constructor)|DID NOT RAISE (?:<class ')?(AssertionError)"
)
"""The test uses what the project lacks, or expects its own assertion to fail. The issue may ask for it."""
_MISCALLED = re.compile(r"\b(\w++)\(\) (?:missing \d+ required|takes (?:from \d+ to )?\d+ positional)")


class Trial(Protocol):
    """What a test file did on the base tree."""

    @property
    def failing(self) -> Mapping[str, str]: ...

    @property
    def passing(self) -> Set[str]: ...

    @property
    def broken(self) -> str: ...


def fault_of(trial: Trial, code: str, issue: str) -> str:
    """Why the file does not show the issue, in words for its author. Empty if one of its tests does."""
    if trial.broken:
        return f"It cannot be run:\n\n{clip(trial.broken, _LONGEST_OUTPUT)}"
    if not trial.failing:
        return "It passes today." if trial.passing else "None of its tests ran."
    outputs = list(trial.failing.values())
    if all(_is_own_mistake(output, code, issue) for output in outputs):
        return f"It fails from a mistake of its own:\n\n{clip(outputs[0], _LONGEST_OUTPUT)}"
    return ""


def _is_own_mistake(output: str, code: str, issue: str) -> bool:
    """An error about a name that the test wrote, unless the issue reports that error or asks for the name."""
    written, asked = (set(re.findall(r"[\w$]+", text)) for text in (code, issue))
    for pattern in (_UNDEFINED, _MISCALLED):
        if (_names(pattern, output) - _names(pattern, issue)) & written:
            return True
    return bool((_names(_INVENTED, output) - asked) & written)


def _names(pattern: re.Pattern[str], text: str) -> set[str]:
    return {found[found.lastindex or 0] for found in pattern.finditer(text)}
