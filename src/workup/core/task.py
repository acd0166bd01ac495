"""What Workup is asked to repair."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Task:
    """An issue and the tree it concerns. It has no field for a benchmark's answer key, on purpose."""

    id: str
    issue: str
    """Empty means: make the failing tests pass."""
    repo: Path | None = None
    """A checkout. None means the working tree at the image's /testbed."""
    image: str | None = None
