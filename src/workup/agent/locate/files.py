"""Rank files by a weighted sum of a few signals."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workup.agent.code.languages import language_of
from workup.agent.code.text import decode, looks_like_test
from workup.agent.locate.clues import Clues, gather_clues, phrases_in
from workup.agent.locate.failures import Failure
from workup.agent.locate.index import IndexedFile, load_index
from workup.agent.locate.mentions import Mention, PathFinder
from workup.agent.locate.terms import bm25, count_terms
from workup.repo.secrets import is_credential
from workup.repo.snapshot import Snapshot

WEIGHTS = {
    "text": 3.0,
    "passage": 3.0,
    "path": 1.5,
    "defines": 1.5,
    "mentioned": 2.0,
    "size": 2.0,
    "quoted": 1.5,
    "imported": 2.0,
    "aside": -4.0,
}
"""Signals run from 0 to 1, and their sum is roughly the log-odds that a fix edits the file."""

_SHORTLIST = 20
_OTHER_CODE = re.compile(
    r"\.(c|cc|cpp|h|hpp|cs|kt|scala|swift|rb|php|lua|ex|pyx|sh|sql|vue|svelte|html|jinja2?|css|toml|cfg)$"
)
_NOT_OURS = re.compile(r"(^|/)(node_modules|vendor)/|\.min\.(js|css)$")
_ASIDE = re.compile(r"^(docs?|examples?|benchmarks?)/")


@dataclass(frozen=True, slots=True)
class RankedFile:
    indexed: IndexedFile
    score: float
    signals: dict[str, float]
    passage_scores: list[float]
    """For each passage, BM25 as a share of the best in the tree."""


def score_files(
    snapshot: Snapshot, issue: str, failures: Sequence[Failure]
) -> tuple[Clues, list[RankedFile]]:
    paths = [path for path in snapshot.paths if not looks_like_test(path)]
    clues = gather_clues(issue, failures, PathFinder(paths))
    named = {mention.path for mention in clues.mentions if mention.is_file_name}
    paths = [path for path in paths if (path in named or _is_source(path)) and not is_credential(path)]
    files = load_index(snapshot, paths, clues.terms.keys())
    passage_scores = _score_passages(files, clues)
    path_terms = [count_terms(file.path.rpartition(".")[0]) for file in files]
    columns = {
        "text": _scaled(bm25(clues.terms, [file.terms() for file in files], [file.length for file in files])),
        "passage": [max(scores) for scores in passage_scores],
        "path": _scaled(bm25(clues.terms, path_terms, [terms.total() for terms in path_terms])),
        "defines": _scaled(_definitions(files, clues)),
        "mentioned": _shares(files, clues.mentions),
        "size": _scaled([math.log1p(file.length) for file in files]),
        "quoted": [0.0] * len(files),
        "imported": _shares(files, clues.imports),
        "aside": [float(bool(_ASIDE.match(file.path))) for file in files],
    }
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    # Looking for quotations means reading the file, so only the likeliest are searched.
    shortlist = sorted(range(len(files)), key=lambda i: -_total(rows[i]))[:_SHORTLIST]
    for i, quoted in zip(shortlist, _quotations(snapshot, [files[i] for i in shortlist], clues), strict=True):
        rows[i]["quoted"] = quoted
    ranked = map(RankedFile, files, map(_total, rows), rows, passage_scores)
    return clues, sorted(ranked, key=lambda file: -file.score)


def spellings(name: str) -> set[str]:
    """How a text may refer to the symbol: `total` and `Cart.total`."""
    parts = name.split(".")
    return {parts[-1], ".".join(parts[-2:])}


def _is_source(path: str) -> bool:
    return bool(language_of(path) or _OTHER_CODE.search(path)) and not _NOT_OURS.search(path)


def _total(signals: dict[str, float]) -> float:
    return sum(WEIGHTS[name] * value for name, value in signals.items())


def _scaled(values: list[float]) -> list[float]:
    best = max(values, default=0) or 1
    return [value / best for value in values]


def _score_passages(files: list[IndexedFile], clues: Clues) -> list[list[float]]:
    passages = [passage for file in files for passage in file.passages]
    scores = iter(
        _scaled(bm25(clues.terms, [each.terms for each in passages], [each.length for each in passages]))
    )
    return [[next(scores) for _ in file.passages] for file in files]


def _definitions(files: list[IndexedFile], clues: Clues) -> list[float]:
    """A name's weight is shared among the files that define it."""
    defined = [
        sorted({name for passage in file.passages for name in spellings(passage.name)} & clues.names.keys())
        for file in files
    ]
    definers = Counter(name for names in defined for name in names)
    return [math.log1p(sum(clues.names[name] / definers[name] for name in names)) for names in defined]


def _shares(files: list[IndexedFile], mentions: Iterable[Mention]) -> list[float]:
    shares: dict[str, float] = defaultdict(float)
    for mention in mentions:
        shares[mention.path] = max(shares[mention.path], mention.share)
    return [shares[file.path] for file in files]


def _quotations(snapshot: Snapshot, files: list[IndexedFile], clues: Clues) -> list[float]:
    """How much of the issue is found word for word in each file, and in few others."""
    quoted = [phrases_in(" ".join(decode(snapshot.read(file.path)).lines)) & clues.phrases for file in files]
    holders = Counter(phrase for phrases in quoted for phrase in phrases)
    amounts = [math.fsum(1 / holders[phrase] for phrase in phrases) for phrases in quoted]
    return [amount / (amount + 3) for amount in amounts]
