"""A parsed file, and its division into the passages that are ranked and shown."""

from dataclasses import dataclass

from workup.agent.code.structure import Structure, Symbol, read_structure
from workup.agent.code.text import readable_text
from workup.repo.snapshot import Snapshot

_LOOSE_LINES, _FUNCTION_LINES = 40, 200


@dataclass(frozen=True, slots=True)
class Passage:
    lines: range
    symbol: Symbol | None
    """The innermost function or class that it lies in."""


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    path: str
    lines: list[str]
    structure: Structure

    def text(self, lines: range) -> str:
        return "\n".join(self.lines[lines.start : lines.stop])

    def passages(self) -> list[Passage]:
        """Each function, and the stretches between them. Long ones come in pieces."""
        owners: list[Symbol | None] = [None] * len(self.lines)
        for symbol in self.structure.symbols:
            owners[symbol.start : symbol.end] = [symbol] * (symbol.end - symbol.start)
        passages, start = [], 0
        for end in range(1, len(self.lines) + 1):
            owner = owners[start]
            longest = _FUNCTION_LINES if owner and owner.is_function else _LOOSE_LINES
            if end == len(self.lines) or owners[end] is not owner or end - start == longest:
                if any(map(str.strip, self.lines[start:end])):
                    passages.append(Passage(range(start, end), owner))
                start = end
        return passages


def read_source(snapshot: Snapshot, path: str) -> Source | None:
    text = readable_text(snapshot, path)
    return Source(path, text.lines, read_structure(path, text.lines)) if text else None
