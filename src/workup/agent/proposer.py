"""What the search needs from a source of patches."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from workup.core.candidate import Candidate
from workup.repo.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a proposer may know."""

    snapshot: Snapshot
    issue: str
    """Empty means: make the failing tests pass."""
    failing: Mapping[str, str] = field(default_factory=dict)
    """The output of each test that fails on the base tree, by test id."""


class Proposer(Protocol):
    def propose(self, brief: Brief, attempts: range) -> AsyncIterator[Candidate]:
        """Yield one candidate for each attempt as it finishes, with or without a patch."""
