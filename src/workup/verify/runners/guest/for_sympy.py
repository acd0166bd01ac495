"""Follows sympy's own runner, 1.0 and later."""

import os
import runpy
import traceback
from types import ModuleType
from typing import Any, Callable, List

from .journal import around, journal, watch
from .loose import loose_tests


def instrument(module: ModuleType) -> None:
    if not hasattr(module, "SymPyTests"):
        return

    @around(module.SymPyTests, "test")
    def test(original: Any, tests: Any, *arguments: Any, **options: Any) -> Any:
        if journal.added and journal.units:
            tests._testfiles[:] = [os.path.join(journal.root, unit) for unit in journal.units]
            tests._kw = ()
        wanted = (path for path in tests._testfiles if journal.wants(journal.unit(path)))
        tests._testfiles = Ordered(sorted(wanted, key=lambda path: journal.rank(journal.unit(path))))
        with journal.running():
            Recorder(tests)
            return original(tests, *arguments, **options)


class Ordered(List[str]):
    def sort(self, **options: Any) -> None:
        """The order is ours."""


class Recorder:
    def __init__(self, tests: Any) -> None:
        self.unit = self.test = ""
        self.matches, tests.matches = tests.matches, self.wants
        self.run_file, tests.test_file = tests.test_file, self.test_file
        reporter = tests._reporter
        watch(reporter, "entering_test", self.enter)
        watch(reporter, "test_pass", lambda *_: self.record("passed"))
        watch(reporter, "test_xpass", lambda *_: self.record("passed"))
        watch(reporter, "test_skip", lambda *_: self.record("skipped"))
        watch(reporter, "test_xfail", lambda: self.record("skipped"))
        watch(reporter, "test_fail", self.fail)
        watch(reporter, "import_error", lambda _, error: self.fail(error))
        # sympy's own handler crashes on a file that raises before its first test.
        self.on_exception, reporter.test_exception = reporter.test_exception, self.exception

    def wants(self, function: Callable[[], object]) -> bool:
        return bool(self.matches(function)) and journal.wants(self.unit, self.unit + "::" + function.__name__)

    def test_file(self, path: str, *arguments: Any, **options: Any) -> None:
        if journal.stopping:
            return
        self.unit, self.test = journal.unit(path), ""
        journal.enter(self.unit)
        try:
            self.run_file(path, *arguments, **options)
            if journal.added:
                self.run_methods(path)
        except Exception:
            self.test = ""
            self.record("error", traceback.format_exc())

    def run_methods(self, path: str) -> None:
        """sympy runs only functions."""
        with open(path, "rb") as file:
            if b"def test" not in file.read().replace(b"\ndef test", b""):
                return
        for name, function in loose_tests(runpy.run_path(path), cases=True):
            self.test = self.unit + "::" + name
            if "." in name and journal.wants(self.unit, self.test):
                try:
                    function()
                except Exception as error:
                    skipped = type(error).__name__ in ("SkipTest", "Skipped")
                    self.record("skipped" if skipped else "failed", traceback.format_exc())
                else:
                    self.record("passed")

    def enter(self, function: Callable[[], object]) -> None:
        self.test = self.unit + "::" + function.__name__

    def exception(self, error: Any) -> None:
        if not self.test:
            raise error[1]
        self.on_exception(error)
        self.fail(error)

    def fail(self, error: Any) -> None:
        self.record("failed" if self.test else "error", "".join(traceback.format_exception(*error)))

    def record(self, outcome: str, text: str = "") -> None:
        journal.record(self.test or self.unit, self.unit, outcome, text)
