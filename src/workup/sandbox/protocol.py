"""What the rest of Workup needs from a sandbox. Faults of the host raise InfrastructureError."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from workup.core.files import Change

ROOT = "/testbed"
"""Where the tree is, and where each command starts."""
SCRATCH = "/tmp/workup"
"""A writable folder outside the tree, for our helpers and for test reports."""

Limit: TypeAlias = Literal["time", "memory", "output", "disk", "processes"]


@dataclass(frozen=True, slots=True)
class Command:
    script: str
    """For a POSIX shell, with the project's environment active."""
    timeout: float
    files: Change = field(default_factory=dict)
    """Written or deleted first. Paths are relative to ROOT, or absolute under SCRATCH."""
    env: Mapping[str, str] = field(default_factory=dict)
    collect: tuple[str, ...] = ()
    """Shell globs, relative to ROOT or absolute, of files to bring back. `**/` is any folders."""


@dataclass(frozen=True, slots=True)
class Execution:
    exit_status: int
    output: bytes
    """Standard output and standard error, interleaved."""
    seconds: float
    files: Mapping[str, bytes] = field(default_factory=dict)
    exceeded: Limit | None = None
    """The limit that ended it."""


class Sandbox(Protocol):
    def run(self, command: Command) -> Execution:
        """Files stay for the next command. Shell state does not."""


class Environment(Protocol):
    """A base tree with all that its tests need. Safe to use from several threads."""

    @property
    def id(self) -> str:
        """Changes whenever something that decides a test's outcome does."""

    def sandbox(self) -> AbstractContextManager[Sandbox]:
        """A sandbox that nothing has run in. Leaving ends all that runs in it."""

    def close(self) -> None:
        """End every sandbox, running or waiting. A `run` that this cuts short raises InfrastructureError."""
