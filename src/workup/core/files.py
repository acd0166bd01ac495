"""File contents on their way between a snapshot, a patch and a sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

REGULAR, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000


@dataclass(frozen=True, slots=True)
class File:
    """A file's bytes and git mode. A symbolic link's content is its target."""

    content: bytes
    mode: int = REGULAR


Change: TypeAlias = Mapping[str, File | None]
"""New contents by POSIX path from the repository's root. None deletes the file."""
