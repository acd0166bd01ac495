"""What an issue and the failing tests say about where to look."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from workup.agent.locate.failures import Failure
from workup.agent.locate.mentions import Mention, PathFinder
from workup.agent.locate.terms import count_terms

_TITLE_WEIGHT = 2.0
_NAME = re.compile(r"([`.]?)\b([^\W\d]\w*+(?:\.[^\W\d]\w*+)*+)([`(]?)")
_FORM_HEADING = re.compile(
    r"\W*+(describe the |the )?(bug|issue|problem|summary|description)( report| description)?\W*+",
    re.IGNORECASE,
)
_LOOKS_LIKE_CODE = re.compile(r"[_.]|.[A-Z]")


@dataclass(frozen=True, slots=True)
class Clues:
    terms: dict[str, float]
    """Search terms and their weights."""
    title: dict[str, float]
    names: dict[str, float]
    """Words that are written as code (`total`, Cart.total, add_item), and their weights."""
    mentions: list[Mention]
    imports: list[Mention]
    """What the failing tests import."""


def gather_clues(issue: str, failures: Sequence[Failure], finder: PathFinder) -> Clues:
    title = _title_of(issue)
    tests = "\n".join(f"{failure.id}\n{failure.code}\n{failure.output}" for failure in failures)
    text = f"{issue}\n{tests}"
    terms: dict[str, float] = defaultdict(float)
    names: dict[str, float] = defaultdict(float)
    for part, weight in ((title, _TITLE_WEIGHT), (issue, 1.0), (tests, 1.0)):
        for term, count in count_terms(part).items():
            terms[term] += weight * (1 + math.log(count))
        for name in _names_in(part):
            names[name] += weight
    files = dict.fromkeys(failure.file for failure in failures if failure.file)
    imports = "\n".join(file.text(lines) for file in files for lines in file.structure.imports)
    return Clues(
        dict(terms),
        dict.fromkeys(count_terms(title), 1.0),
        dict(names),
        list(finder.mentions(text)),
        list(finder.mentions(imports, bare_names=True)),
    )


def _title_of(issue: str) -> str:
    return next(
        (line for line in issue.splitlines() if line.strip() and not _FORM_HEADING.fullmatch(line)), ""
    )


def _names_in(text: str) -> Counter[str]:
    names: Counter[str] = Counter()
    for before, dotted, after in _NAME.findall(text):
        if before or after or _LOOKS_LIKE_CODE.search(dotted):
            parts = dotted.split(".")
            names.update([*parts, *map("{}.{}".format, parts, parts[1:])])
    return names
