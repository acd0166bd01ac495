"""Ranks test files by their tie to some code: imports, names and layout."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from posixpath import dirname
from statistics import fmean

from workup.repo.snapshot import Snapshot
from workup.verify.clues import Clues, Focus, path_words
from workup.verify.runners.protocol import Role, Runner
from workup.verify.source import CODE, words

_TEST = re.compile(rb"def test|func Test|#\[test\]|@Test|\b(?:it|test)\(")
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) ([\w.]+)(?: import \(?\s*(\w+))?", re.MULTILINE)
MAX_BYTES = 2**20


class _Index:
    """Finds documents by weighted terms. A term counts for more the fewer documents have it."""

    def __init__(self, documents: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.holders: defaultdict[str, list[str]] = defaultdict(list)
        self._count = 0
        for name, terms in documents:
            self._count += 1
            for term in terms:
                self.holders[term].append(name)

    def add_scores(self, scores: dict[str, float], terms: Mapping[str, float]) -> None:
        for term, weight in sorted(terms.items()):
            for name in (holders := self.holders.get(term, ())):
                scores[name] += weight * math.log((self._count + 1) / len(holders))


class Ranker:
    def __init__(self, snapshot: Snapshot, runner: Runner, issue: str) -> None:
        self._snapshot, self._runner, self._issue = snapshot, runner, issue

    def ranked(self, focus: Focus) -> list[str]:
        """All units, those first that are likeliest to fail for the time that they take."""
        clues = Clues(self._snapshot, self._product.holders, focus, self._issue)
        ties = dict.fromkeys(self._runner.units, 0.0)
        self._test_words.add_scores(ties, clues.names)
        self._test_paths.add_scores(ties, clues.layout)
        # Tests in one folder share their subject.
        folders = defaultdict(list)
        for unit, tie in ties.items():
            folders[dirname(unit)].append(tie)
        shared = {folder: 0.3 * fmean(found) for folder, found in folders.items()}
        promise = {
            unit: (ties[unit] + shared[dirname(unit)]) / (self.sizes[unit] + 20) ** 0.15 for unit in ties
        }
        return sorted(promise, key=promise.__getitem__, reverse=True)

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """About how many tests each unit holds."""
        return {unit: max(1, len(_TEST.findall(self.text(unit)))) for unit in self._runner.units}

    def text(self, unit: str) -> bytes:
        return b"\n".join(map(self._snapshot.read, self._files.get(unit, ())))

    @cached_property
    def test_code(self) -> bytes:
        """All of a small suite, even where the command does not tell where its tests are."""
        tests = [path for path in self._code_files if self._runner.role(path) is Role.TEST]
        return b"\n".join(map(self._snapshot.read, tests[:50]))[:MAX_BYTES]

    def units_with(self, word: str) -> list[str]:
        return self._test_words.holders.get(word, [])

    @cached_property
    def _files(self) -> Mapping[str, Sequence[str]]:
        files = defaultdict(list)
        for path in self._snapshot.paths:
            if unit := self._runner.unit_of(path):
                files[unit].append(path)
        return files

    @cached_property
    def _test_words(self) -> _Index:
        helpers = defaultdict(list)
        for path in self._code_files:
            if self._runner.role(path) is Role.TEST and not self._runner.unit_of(path):
                helpers[dirname(path)].append(path)
        crowd = Counter(map(dirname, self._runner.units))

        def terms(unit: str) -> set[str]:
            own_helpers = helpers[dirname(unit)] if crowd[dirname(unit)] <= 3 else []
            text = b"\n".join([self.text(unit), *map(self._snapshot.read, own_helpers)])
            modules = {b".".join(filter(None, found)).decode() for found in _IMPORT.findall(text)}
            return words(text) | {
                ".".join(pair) for module in modules for pair in pairwise(module.split("."))
            }

        return _Index((unit, terms(unit)) for unit in self._runner.units)

    @cached_property
    def _test_paths(self) -> _Index:
        return _Index(
            (unit, {*path_words(unit), f"{unit}/", f"{dirname(unit)}/", f"{dirname(dirname(unit))}/"})
            for unit in self._runner.units
        )

    @cached_property
    def _product(self) -> _Index:
        product = (path for path in self._code_files if self._runner.role(path) in (Role.PRODUCT, Role.MIXED))
        return _Index((path, words(self._snapshot.read(path))) for path in product)

    @cached_property
    def _code_files(self) -> Sequence[str]:
        snapshot = self._snapshot
        return [path for path in snapshot.paths if path.endswith(CODE) and snapshot.size(path) < MAX_BYTES]
