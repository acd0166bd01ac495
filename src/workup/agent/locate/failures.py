"""The source of failing tests, found from their ids and output."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

from workup.agent.code.languages import language_of
from workup.agent.code.source import Source, read_source
from workup.agent.locate.mentions import PathFinder
from workup.agent.locate.terms import count_terms
from workup.repo.paths import looks_like_test
from workup.repo.snapshot import Snapshot

MOST_FAILURES = 5
_MOST_STUDIED = 200
_LONGEST_UNNAMED_TEST = 40


@dataclass(frozen=True, slots=True)
class Failure:
    id: str
    output: str
    file: Source | None = None
    code: str = ""
    """The test itself, if it could be found."""


def study_failures(snapshot: Snapshot, issue: str, failing: Mapping[str, str]) -> list[Failure]:
    """The few failures that have most words in common with the issue: others may be long-standing."""
    wanted = count_terms(issue).keys()
    ids = sorted(failing, key=lambda id: (-len(wanted & count_terms(id).keys()), id))[:_MOST_STUDIED]
    ids.sort(key=lambda id: -len(wanted & count_terms(f"{id} {failing[id]}").keys()))
    finder = PathFinder(path for path in snapshot.paths if ids and language_of(path))
    read = cache(partial(read_source, snapshot))
    failures = []
    for id in ids[:MOST_FAILURES]:
        mentions = [*finder.mentions(id, bare_names=True), *finder.mentions(failing[id])]
        files = list(filter(None, map(read, dict.fromkeys(mention.path for mention in mentions))))
        found = (Failure(id, failing[id], file, code) for file in files if (code := _test_code(id, file)))
        test_file = next((file for file in files if looks_like_test(file.path)), None)
        failures.append(next(found, Failure(id, failing[id], test_file)))
    return failures


def _test_code(id: str, file: Source) -> str:
    words = re.findall(r"\w+", id.removeprefix(file.path).partition("[")[0])
    named = [
        symbol
        for symbol in file.structure.functions
        if symbol.short_name in words and (looks_like_test(file.path) or symbol.short_name == words[-1])
    ]
    if named:
        symbol = max(named, key=lambda symbol: sum(part in words for part in symbol.name.split(".")))
        return file.text(range(symbol.start, symbol.end))
    # JavaScript tests have a title in place of a name.
    for start, line in enumerate(file.lines):
        title = re.match(r"""(\s*)(?:it|test)\(\s*["'`]([^"'`]+)""", line)
        if title and id.endswith(title[2]):
            rest = file.lines[start : start + _LONGEST_UNNAMED_TEST]
            last = next((i for i, text in enumerate(rest) if text.startswith(title[1] + "}")), len(rest))
            return "\n".join(rest[: last + 1])
    return ""
