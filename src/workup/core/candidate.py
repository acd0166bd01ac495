"""One attempt at a fix."""

from dataclasses import dataclass, field

from workup.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Candidate:
    index: int
    """Its place in sample or argument order, from 0."""
    patch: bytes
    """A diff against the base tree, as proposed. Empty when the attempt gave none."""
    origin: str = ""
    """Where it came from: a proposer and model, or a file's name."""
    problem: str = ""
    """Why the attempt gave no patch."""
    notes: tuple[str, ...] = ()
    """What was mended on the way, such as a hunk whose context had drifted."""
    usage: Usage = field(default_factory=Usage)
