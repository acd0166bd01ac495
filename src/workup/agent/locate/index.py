"""What ranking needs to know of each source file, cached by the file's content."""

import json
from collections import Counter
from collections.abc import Set
from contextlib import closing
from dataclasses import dataclass
from posixpath import splitext

from workup.agent.code.source import Source, read_source
from workup.agent.locate.terms import count_terms
from workup.repo.snapshot import Snapshot
from workup.store.cache import Cache

_FORMAT = 1
"""Raise it whenever terms, passages or the queries of the languages change."""


@dataclass(frozen=True, slots=True)
class IndexedPassage:
    start: int
    end: int
    name: str
    """Of its function or class, if any."""
    length: int
    """In terms."""
    terms: dict[str, int]


@dataclass(frozen=True, slots=True)
class IndexedFile:
    path: str
    passages: list[IndexedPassage]

    @property
    def length(self) -> int:
        return sum(passage.length for passage in self.passages)

    def terms(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for passage in self.passages:
            total.update(passage.terms)
        return total


def load_index(snapshot: Snapshot, paths: list[str], wanted: Set[str]) -> list[IndexedFile]:
    """Only the `wanted` terms are kept in memory. `paths` must hold no credential file."""
    files = []
    with closing(Cache()) as cache:
        for path in paths:
            key = f"index:{_FORMAT}:{splitext(path)[1]}:{snapshot.blob_id(path)}"
            entry = cache.get(key)
            if entry is None:
                source = read_source(snapshot, path)
                if source is None:
                    continue
                entry = _write_entry(source)
                cache.put(key, entry)
            passages = [
                IndexedPassage(
                    start, end, name, length, {term: terms[term] for term in terms if term in wanted}
                )
                for start, end, name, length, terms in json.loads(entry)
            ]
            if passages:
                files.append(IndexedFile(path, passages))
    return files


def _write_entry(source: Source) -> bytes:
    rows = []
    for passage in source.passages():
        name = passage.symbol.name if passage.symbol else ""
        # A method is also about its class, and a name says more than a word in the body.
        terms = count_terms(f"{name} {name} {source.text(passage.lines)}")
        rows.append((passage.lines.start, passage.lines.stop, name, terms.total(), terms))
    return json.dumps(rows, separators=(",", ":")).encode()
