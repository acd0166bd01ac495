"""Finding where a hunk belongs. A hunk with two plausible places is refused, never guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice

from workup.repo.patch import Hunk, PatchError

MAX_PLACES = 1000
"""A line that occurs more often says nothing about where a hunk belongs."""
REACH = 6
"""How many lines on each side of a change count as its context, once that has drifted."""


@dataclass(frozen=True, slots=True)
class Block:
    """A run of changed lines."""

    offset: int
    """How many of the hunk's old lines precede it."""
    removed: list[bytes]
    added: list[bytes]


def blocks_of(hunk: Hunk) -> Iterator[Block]:
    offset = 0
    for is_context, group in groupby(hunk.lines, lambda line: line.kind == " "):
        run = Hunk(None, tuple(group))
        if not is_context:
            yield Block(offset, run.old, run.new)
        offset += len(run.old)


def bare(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def show(line: bytes) -> str:
    return repr(line.strip()[:80].decode(errors="replace"))


class Text:
    """A file's lines, indexed for searching. Line ends never count in a match."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines

    @cached_property
    def _stripped(self) -> list[bytes]:
        return [line.strip() for line in self.lines]

    @cached_property
    def _index(self) -> dict[bytes, list[int]]:
        index = defaultdict(list)
        for at, line in enumerate(self._stripped):
            index[line].append(at)
        return dict(index)

    def holds(self, wanted: Sequence[bytes], at: int) -> bool:
        return 0 <= at <= len(self.lines) - len(wanted) and all(
            bare(line) == bare(self.lines[at + step]) for step, line in enumerate(wanted)
        )

    def find(self, wanted: Sequence[bytes]) -> list[int]:
        """Where the lines occur, the white space around each aside."""
        stripped = [line.strip() for line in wanted]
        rarest = min(range(len(wanted)), key=lambda step: len(self._index.get(stripped[step], ())))
        starts = [at - rarest for at in self._index.get(stripped[rarest], ()) if at >= rarest]
        if len(starts) > MAX_PLACES:
            raise PatchError(f"is ambiguous: each of its lines occurs over {MAX_PLACES} times")
        return [at for at in starts if self._stripped[at : at + len(wanted)] == stripped]

    def choose(self, places: Sequence[int], hunk: Hunk) -> int:
        """The only place, or the only one under the definition that the hunk's header names."""
        named = [at for at in places if hunk.heading and self._is_under(hunk.heading, at)]
        if len(chosen := named or places) > 1:
            raise _ambiguous(chosen)
        return chosen[0]

    def place_drifted(self, old: Sequence[bytes], block: Block) -> int:
        """Where a block belongs by what is left of its context. All that it removes must be there."""
        votes = self._votes(old, block)
        if block.removed:
            places = [at for at in self.find(block.removed) if self._same_indent(block.removed, at)]
            if not places:
                raise PatchError(f"does not match: {self._first_difference(block.removed)}")
        else:
            places = [at for at in votes if self._touches(old, block.offset, at)]
        best, *rivals = sorted(places, key=lambda at: -votes[at]) or [-1]
        if rivals and votes[best] <= 2 * votes[rivals[0]]:
            raise _ambiguous([at for at in places if 2 * votes[at] >= votes[best]])
        if best < 0 or votes[best] + sum(map(_has_words, block.removed)) < 2:
            raise PatchError(f"has too little matching context: {self._first_difference(old)}")
        return best

    def _votes(self, old: Sequence[bytes], block: Block) -> Counter[int]:
        """For each place that the block could start, how many context lines would then be in theirs."""
        end = block.offset + len(block.removed)
        votes: Counter[int] = Counter()
        for step in (*range(max(block.offset - REACH, 0), block.offset), *range(end, len(old))[:REACH]):
            places = self._index.get(old[step].strip(), ())
            if _has_words(old[step]) and len(places) <= MAX_PLACES:
                votes.update(at - step + block.offset for at in places if self._same_indent([old[step]], at))
        return votes

    def _touches(self, old: Sequence[bytes], offset: int, at: int) -> bool:
        """Whether an insertion there would keep one of its neighbours, blank lines being none."""
        before = next((step for step in reversed(range(offset)) if old[step].strip()), None)
        after = next((step for step in range(offset, len(old)) if old[step].strip()), None)
        return (before is not None and self.holds(old[before:offset], at - offset + before)) or (
            after is not None and self.holds(old[offset : after + 1], at)
        )

    def _same_indent(self, wanted: Sequence[bytes], at: int) -> bool:
        return all(line.rstrip() == self.lines[at + step].rstrip() for step, line in enumerate(wanted))

    def _is_under(self, heading: bytes, at: int) -> bool:
        """Whether the heading starts a line that encloses this one, by indentation."""
        depth = None
        for line in filter(bytes.strip, map(self.lines.__getitem__, range(at, max(at - 5000, -1), -1))):
            if depth is None or len(indent(line)) < depth:
                depth = len(indent(line))
                if line.strip().startswith(heading):
                    return True
                if not depth:
                    break
        return False

    def _first_difference(self, wanted: Sequence[bytes]) -> str:
        for line in wanted:
            if line.strip() not in self._index:
                return f"the file has no line {show(line)}"
        first = next(filter(bytes.strip, wanted), b"")
        return f"the file has the lines from {show(first)} on, but in another order or indentation"


def indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def _has_words(line: bytes) -> bool:
    return bool(re.search(rb"[\w\x80-\xff]", line))


def _ambiguous(places: Sequence[int]) -> PatchError:
    numbers = ", ".join(str(at + 1) for at in islice(sorted(places), 5))
    return PatchError(f"is ambiguous: it fits at lines {numbers}. Give more context")
