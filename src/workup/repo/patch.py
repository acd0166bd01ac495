"""What a diff says, once read."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from workup.core.errors import InputError


class PatchError(InputError):
    """The patch cannot be read or applied. The message says why, well enough for its author to mend it."""

    @property
    def reason(self) -> str:
        return str(self)


class Line(NamedTuple):
    kind: str
    """A space, "+" or "-"."""
    text: bytes
    """With its line end, unless the diff says that it has none."""


@dataclass(frozen=True, slots=True)
class Hunk:
    start: int | None
    """How many lines of the old file precede it, by its header. None for a bare `@@`."""
    lines: tuple[Line, ...]
    heading: bytes = b""
    """What follows the header: usually the enclosing definition."""
    miscounted: bool = False

    @property
    def old(self) -> list[bytes]:
        return [text for kind, text in self.lines if kind != "+"]

    @property
    def new(self) -> list[bytes]:
        return [text for kind, text in self.lines if kind != "-"]


@dataclass(frozen=True, slots=True)
class Binary:
    kind: Literal["literal", "delta", "missing"]
    """The last is a section that only says that the files differ."""
    lines: tuple[bytes, ...] = ()
    """Still encoded."""


@dataclass(frozen=True, slots=True)
class FilePatch:
    """One file's section. Its paths are as written, less prefixes: nothing has checked that they are safe."""

    old_path: str | None
    """None for a new file."""
    new_path: str | None
    """None for a deleted file."""
    hunks: tuple[Hunk, ...] = ()
    mode: int | None = None
    """The mode that it sets."""
    move: Literal["rename", "copy"] | None = None
    binary: Binary | None = None
    old_id: str = ""
    """The start of the old file's blob id, where git wrote the diff."""

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def added(self) -> list[bytes]:
        return [text for hunk in self.hunks for kind, text in hunk.lines if kind == "+"]

    @property
    def removed(self) -> list[bytes]:
        return [text for hunk in self.hunks for kind, text in hunk.lines if kind == "-"]


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their ends, as git counts them: a lone carriage return ends none."""
    *whole, last = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])
