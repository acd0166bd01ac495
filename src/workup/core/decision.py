"""The choice among candidates."""

from dataclasses import dataclass
from enum import StrEnum


class Basis(StrEnum):
    """The kind of evidence that the chosen patch fixes the issue, strongest first."""

    OWN_TESTS = "the project's own failing tests"
    EXIT_STATUS = "the test command's exit status"
    REPRODUCTION = "reproduction tests"
    JUDGE = "a model judge"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Decision:
    selected: bool
    """False is an abstention: `chosen` is then only the best guess."""
    chosen: int | None
    """A place in the list of evidence. None when no candidate has a patch."""
    confidence: float
    """The probability that the chosen patch is right."""
    basis: Basis
    rule: str
    reasons: tuple[str, ...]
    """A few lines that a reviewer can check."""
