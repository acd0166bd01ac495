"""The standard library's unittest."""

import re
import shlex
from collections.abc import Sequence
from functools import cached_property

from workup.repo.snapshot import Snapshot
from workup.verify.runners.line import Call
from workup.verify.runners.paths import is_within, matches
from workup.verify.runners.python.base import PythonRunner

_MENTIONS_PYTEST = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile", "Makefile"),
    *("*requirements*.txt", "requirements/*", "environment*.yml"),
)


class Unittest(PythonRunner):
    name = "unittest"
    style = "Write a unittest.TestCase class whose methods' names start with test_. Do not import pytest."
    valued = frozenset({"-k", "-s", "-p", "-t", "--start-directory", "--pattern", "--top-level-directory"})
    subcommand = "discover"

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        return call.name in ("unittest", "nose2") or (call.name == "setup.py" and "test" in call.arguments)

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        runner = cls(snapshot, "python3 -m unittest", None)
        texts = [runner.text(path) for path in runner.test_files]
        if not texts or uses_pytest(snapshot) or not all(map(_is_for_unittest, texts)):
            return None
        roots = {runner.import_root(path) for path in runner.test_files}
        if len(roots) > 1:
            return None
        return runner.line if roots == {""} else f"{runner.line} discover -s {shlex.quote(roots.pop())}"

    def is_test_file(self, path: str) -> bool:
        is_named = self.module_of(path) in self.labels or self._labels_inside(path)
        is_likely = is_named or matches(path, ("test*", *self._patterns))
        if not path.endswith(".py") or not is_likely or self.is_product_in_disguise(path):
            return False
        if is_named:
            return True
        if self._patterns and path in self.snapshot:
            return matches(path, self._patterns)
        # `shop/test/testcases.py` matches unittest's pattern too, and is a library for tests.
        is_plain = matches(path, ("test_*.py", "tests.py", "tests_*.py", *self._patterns))
        return is_plain or (matches(path, ("test*.py",)) and "def test" in self.text(path))

    def in_command(self, unit: str) -> bool:
        if not self.labels:
            return is_within(unit, self.start)
        return bool(self.labels_for(unit))

    def labels_for(self, unit: str) -> list[str]:
        """What the command asks for, within this unit."""
        module = self.module_of(unit)
        if not self.labels or any(f"{module}.".startswith(f"{label}.") or not label for label in self.labels):
            return [module]
        return self._labels_inside(unit)

    def _labels_inside(self, unit: str) -> list[str]:
        return [label for label in self.labels if label.startswith(f"{self.module_of(unit)}.")]

    def module_of(self, path: str) -> str:
        inside = self.top if is_within(path, self.top) else self.import_root(path)
        return path.removeprefix(inside).lstrip("/").removesuffix(".py").replace("/", ".")

    @cached_property
    def _patterns(self) -> tuple[str, ...]:
        return tuple(self.call.values("-p", "--pattern") if self.call else ())

    @cached_property
    def top(self) -> str:
        """The folder that module names start from."""
        return self.here.folder

    @cached_property
    def start(self) -> str:
        """Where discovery starts."""
        if not self.call:
            return ""
        named = self.call.values("-s", "--start-directory") or self.call.positionals(self.valued)[1:2]
        start = self.call.path(named[0] if named else "")
        return start if any(is_within(path, start) for path in self.snapshot.paths) else ""

    @cached_property
    def labels(self) -> Sequence[str]:
        """The dotted names in the command. None if one of them cannot be placed."""
        words = self.call.positionals(self.valued) if self.call else []
        if self.subcommand == "discover" and words[:1] in (["discover"], ["test"]):
            return ()
        words = words[1:] if words[:1] == [self.subcommand] else words
        paths = ("/" in word or word.endswith(".py") or word == "." for word in words)
        labels = [
            self.module_of(self.here.path(w)) if is_path else w
            for w, is_path in zip(words, paths, strict=True)
        ]
        modules = [f"{self.module_of(path)}." for path in self.snapshot.paths if path.endswith(".py")]
        placed = (
            any(m.startswith(f"{label}.") or f"{label}.".startswith(m) for m in modules) for label in labels
        )
        return labels if all(placed) else ()


def uses_pytest(snapshot: Snapshot) -> bool:
    return any(
        matches(path, ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml"))
        or (matches(path, _MENTIONS_PYTEST) and re.search(r"py\.?test", snapshot.text(path)))
        for path in snapshot.paths
    )


def _is_for_unittest(text: str) -> bool:
    return not re.search(
        r"pytest|^(?:async )?def test|^class Test\w*(?:\(object\)|\(\))?:", text, re.MULTILINE
    )
