"""Ranks test files by their tie to some code: imports, names and layout."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.verify.runners.protocol import Role, Runner
from workup.verify.source import CODE, Definition, defined_in, edit_of, enclosing, words

Focus: TypeAlias = Mapping[str, Sequence[Definition]]
"""Product files, each with the definitions in it that matter, if those are known."""

_TEST = re.compile(rb"def test|func Test|#\[test\]|@Test|\b(?:it|test)\(")
_IMPORT = re.compile(rb"^\s*(?:from|import) ([\w.]+)(?: import \(?\s*(\w+))?", re.MULTILINE)
_PATH_NOISE = {"test", "testing", "src", "lib", "py", "init", "index", "mod", ""}
MAX_BYTES = 2**20
MAX_CALLERS = 12
MAX_FILES = 50


def focus_of(snapshot: Snapshot, change: Change) -> Focus:
    focus = {}
    for path, file in sorted(change.items())[:MAX_FILES]:
        lines = snapshot.read(path).splitlines() if path in snapshot and path.endswith(CODE) else []
        places = edit_of(snapshot, path, file).places[:50] if lines else ()
        focus[path] = list(dict.fromkeys(found for at in places for found in enclosing(lines, at)))
    return focus


class _Index:
    """Finds documents by weighted terms. A term counts for more the fewer documents have it."""

    def __init__(self, documents: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.holders: defaultdict[str, list[str]] = defaultdict(list)
        self._count = 0
        for name, terms in documents:
            self._count += 1
            for term in terms:
                self.holders[term].append(name)

    def add_scores(self, scores: defaultdict[str, float], terms: Mapping[str, float]) -> None:
        for term, weight in sorted(terms.items()):
            holders = self.holders.get(term, ())
            for name in holders:
                scores[name] += weight * math.log((self._count + 1) / len(holders))


@dataclass(frozen=True, slots=True)
class _Query:
    names: defaultdict[str, float]
    layout: defaultdict[str, float]


class Ranker:
    def __init__(self, snapshot: Snapshot, runner: Runner, issue: str) -> None:
        self._snapshot, self._runner, self._issue = snapshot, runner, issue

    @cached_property
    def files(self) -> Mapping[str, Sequence[str]]:
        """By unit."""
        files: dict[str, list[str]] = {unit: [] for unit in self._runner.units}
        for path in self._snapshot.paths:
            if (unit := self._runner.unit_of(path)) in files:
                files[unit].append(path)
        return files

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """About how many tests each unit holds."""
        return {unit: max(1, len(_TEST.findall(self.text(unit)))) for unit in self._runner.units}

    def text(self, unit: str) -> bytes:
        return b"\n".join(map(self._snapshot.read, self.files.get(unit, ())))

    def test_code(self) -> bytes:
        """For a command that does not tell where its tests are."""
        tests = [path for path in self._snapshot.paths if self._runner.role(path) is Role.TEST]
        return b"\n".join(self._snapshot.read(path)[:MAX_BYTES] for path in tests[:50])

    def units_with(self, word: str) -> list[str]:
        return self._test_words.holders.get(word, [])

    def ties(self, focus: Focus) -> Mapping[str, float]:
        """For each unit, from 0. Only the order and the ratios mean anything."""
        query = _Query(defaultdict(float), defaultdict(float))
        for path, definitions in sorted(focus.items())[:MAX_FILES]:
            names = [definition.name for definition in definitions]
            self._add_code(query, path, names, 1.0)
            self._add_users(query, path, names)
        mentioned = [
            word
            for word in words(self._issue.encode(errors="replace"))
            if not word[1:].isalpha() or not word[1:].islower()
        ]
        for word in mentioned:
            query.names[word] += min(0.4, 4 / len(mentioned))
        scores: defaultdict[str, float] = defaultdict(float)
        self._test_words.add_scores(scores, query.names)
        self._test_paths.add_scores(scores, query.layout)
        return self._with_neighbours(scores)

    def _add_code(self, query: _Query, path: str, names: Sequence[str], weight: float) -> None:
        """Ask for the tests that name this code, import it, or lie where its tests would."""
        for name in names:
            if not name.startswith("__"):
                # A name that much of the product uses says little about this definition of it.
                share = weight / math.sqrt(len(names)) / len(self._product.holders.get(name, "-")) ** 0.2
                query.names[name] += 2 * share
                for part in _parts(name):
                    query.layout[part] += 0.4 * share
        *folders, stem = [part for part in posixpath.splitext(path)[0].split("/") if part != "__init__"] or [
            ""
        ]
        query.names[".".join([*folders[-1:], stem])] += 1.5 * weight
        query.names[".".join(folders[-2:])] += 0.5 * weight
        query.names[stem] += 0.5 * weight
        query.layout[posixpath.dirname(path) + "/"] += weight
        for distance, name in enumerate([stem, *reversed(folders)]):
            for part in (parts := _parts(name)):
                query.layout[part] += 2 * weight * 0.7**distance / math.sqrt(len(parts))

    def _add_users(self, query: _Query, path: str, names: Sequence[str]) -> None:
        """Tests often reach code only through its neighbours in the file, or through its callers."""
        if path not in self._snapshot or not path.endswith(CODE):
            return
        defined = defined_in(self._snapshot.read(path), top_level=True)
        for name in defined:
            query.names[name] += (
                (0.5 if names else 2.5)
                / math.sqrt(len(defined))
                / len(self._product.holders.get(name, "-")) ** 0.2
            )
        for name in names[:6]:
            users = self._product.holders.get(name, [])
            if len(users) <= MAX_CALLERS and not name.startswith("__"):
                for user in users:
                    callers = _callers(self._snapshot.read(user), name)
                    self._add_code(
                        query, user, [c for c in callers if c not in names], 0.5 / len(users) ** 0.75
                    )

    def _with_neighbours(self, scores: Mapping[str, float]) -> Mapping[str, float]:
        """Tests in one folder share their subject."""
        folders = defaultdict(list)
        for unit in self._runner.units:
            folders[posixpath.dirname(unit)].append(scores.get(unit, 0.0))
        means = {folder: sum(found) / len(found) for folder, found in folders.items()}
        return {
            unit: scores.get(unit, 0.0) + 0.3 * means[posixpath.dirname(unit)] for unit in self._runner.units
        }

    @cached_property
    def _test_words(self) -> _Index:
        helpers = defaultdict(list)
        for path in self._code_files:
            if self._runner.role(path) is Role.TEST and not self._runner.unit_of(path):
                helpers[posixpath.dirname(path)].append(path)
        crowd = Counter(map(posixpath.dirname, self._runner.units))

        def terms(unit: str) -> set[str]:
            folder = posixpath.dirname(unit)
            own_helpers = helpers.get(folder, []) if crowd[folder] <= 3 else []
            text = b"\n".join([self.text(unit), *map(self._snapshot.read, own_helpers)])
            modules = {b".".join(filter(None, found)).decode() for found in _IMPORT.findall(text)}
            dotted = (module.split(".") for module in modules)
            return words(text) | {
                ".".join(parts[at : at + 2]) for parts in dotted for at in range(len(parts))
            }

        return _Index((unit, terms(unit)) for unit in self._runner.units)

    @cached_property
    def _test_paths(self) -> _Index:
        def terms(unit: str) -> set[str]:
            folder = posixpath.dirname(unit)
            return {*_parts(unit), f"{unit}/", f"{folder}/", f"{posixpath.dirname(folder)}/"}

        return _Index((unit, terms(unit)) for unit in self._runner.units)

    @cached_property
    def _product(self) -> _Index:
        product = (path for path in self._code_files if self._runner.role(path) in (Role.PRODUCT, Role.MIXED))
        return _Index((path, words(self._snapshot.read(path))) for path in product)

    @cached_property
    def _code_files(self) -> Sequence[str]:
        return [
            path
            for path in self._snapshot.paths
            if path.endswith(CODE) and self._snapshot.size(path) < MAX_BYTES
        ]


def _callers(content: bytes, name: str) -> list[str]:
    lines = content.splitlines()
    use = re.compile(rb"\b%s\b" % name.encode())
    places = [at for at, line in enumerate(lines) if name.encode() in line and use.search(line)]
    return list(dict.fromkeys(found.name for at in places[:10] for found in enclosing(lines, at)))


def _parts(name: str) -> set[str]:
    """`db/ModelFields.py` gives db, model and field."""
    parts = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)
    return {re.sub(r"ies$", "y", part.lower()).removesuffix("s") for part in parts} - _PATH_NOISE
