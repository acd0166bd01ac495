"""What Workup is asked to repair."""

from dataclasses import dataclass
from pathlib import Path

from workup.core.errors import InputError
from workup.core.text import MEGABYTE


@dataclass(frozen=True, slots=True)
class Task:
    """An issue and the tree it concerns. It has no field for a benchmark's answer key, on purpose."""

    id: str
    issue: str
    """Empty means: make the failing tests pass."""
    repo: Path | None = None
    """A checkout. None means the working tree at the image's /testbed."""
    image: str | None = None


def clean_issue(text: str | None) -> str:
    """The same text however it was saved. None, for no issue, becomes empty."""
    if text is None:
        return ""
    if len(text) > MEGABYTE:
        raise InputError("The issue is over the limit of 1 MB.")
    cleaned = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()
    if not cleaned:
        raise InputError("The issue is empty. Describe it, or leave it out to work from the failing tests.")
    return cleaned.encode(errors="replace").decode()
