"""Follows any runner that is built on unittest's suites, Django's among them."""

import os
import re
import sys
import traceback
import unittest
from types import ModuleType
from typing import Any, Iterable, Iterator, List, Tuple

from .journal import around, journal, watch
from .loose import loose_tests

Test = Any  # A case, a suite, or one of unittest's private stand-ins for either


def instrument(_module: ModuleType) -> None:
    @around(unittest.TestLoader, "_match_path")
    def match_path(original: Any, loader: unittest.TestLoader, name: str, path: str, pattern: str) -> Any:
        return journal.wants(journal.unit(path)) and (journal.added or original(loader, name, path, pattern))

    @around(unittest.TestLoader, "loadTestsFromName")
    def load_name(original: Any, loader: unittest.TestLoader, name: str, module: object = None) -> Any:
        try:
            suite = original(loader, name, module)
        except (Exception, SystemExit) as error:
            return loader.suiteClass([Unloadable(name, error, traceback.format_exc())])
        return loader.suiteClass([mend(test, name) for test in flatten(suite)])

    @around(unittest.TestLoader, "loadTestsFromModule")
    def load_module(
        original: Any, loader: unittest.TestLoader, module: Any, *arguments: Any, **options: Any
    ) -> Any:
        suite = original(loader, module, *arguments, **options)
        if getattr(module, "__file__", None):
            unit = journal.unit(os.path.abspath(module.__file__))
            if journal.added and journal.units and unit in journal.units:
                suite.addTests(loose_cases(module))
            for test in flatten(suite):
                test.__dict__.setdefault("_workup_unit", unit)
        return suite

    @around(unittest.TestSuite, "run")
    def run(
        original: Any, suite: unittest.TestSuite, result: unittest.TestResult, debug: bool = False
    ) -> Any:
        tests = choose(suite)
        # Django has ordered its tests, by what they do to the database and then as we asked.
        if "django.test.runner" not in sys.modules:
            tests = sorted(with_added(tests), key=lambda test: journal.rank(unit_of(test)))
        with journal.running():
            Recorder(tests, result)
            return original(Metered(tests), result, debug)


def choose(suite: Iterable[Test]) -> List[Test]:
    tests = [mend(test) for test in flatten(suite)]
    return [test for test in tests if is_suite(test) or journal.wants(unit_of(test), id_of(test))]


def with_added(tests: List[Test]) -> List[Test]:
    """Load the reproduction tests that the command did not name."""
    if not (journal.added and journal.units):
        return tests
    return choose([unittest.TestLoader().loadTestsFromName(importable(unit)) for unit in journal.units])


def importable(unit: str) -> str:
    """The file's module name. Makes sure that Python finds it."""
    folder, name = os.path.split(os.path.join(journal.root, os.path.splitext(unit)[0]))
    on_path = [os.path.abspath(each) for each in sys.path]
    while folder not in on_path and os.path.exists(os.path.join(folder, "__init__.py")):
        folder, name = os.path.dirname(folder), os.path.basename(folder) + "." + name
    if folder not in on_path:
        sys.path.append(folder)
    return name


def is_suite(test: Test) -> bool:
    return hasattr(test, "__iter__")


def flatten(suite: Iterable[Test]) -> Iterator[Test]:
    for test in suite:
        # A suite with its own way to run stays whole.
        if is_suite(test) and type(test).run is unittest.TestSuite.run:
            yield from flatten(test)
        else:
            yield test


def mend(test: Test, name: str = "") -> Test:
    """unittest's stand-in for a module that did not load becomes ours, which knows its file."""
    if type(test).__name__ == "_FailedTest":
        return Unloadable(name or test._testMethodName, test._exception, str(test._exception))
    if type(test).__name__ == "ModuleSkipped":
        return Unloadable(test._testMethodName, unittest.SkipTest(""), "")
    return test


class Unloadable(unittest.TestCase):
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, name: str, error: BaseException, text: str) -> None:
        super().__init__()
        self.error = error if isinstance(error, unittest.SkipTest) else ImportError(text)
        parts = name.split(".")
        stems = ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]
        paths = [os.path.abspath(os.path.join(top, stem + ".py")) for stem in stems for top in sys.path]
        self._workup_unit = next((journal.unit(path) for path in paths if os.path.isfile(path)), name)

    def runTest(self) -> None:
        raise self.error


def loose_cases(module: ModuleType) -> Iterator[Test]:
    for name, function in loose_tests(vars(module)):
        body = {"runTest": staticmethod(function), "id": lambda _, name=name: module.__name__ + "." + name}
        yield type(name, (unittest.TestCase,), dict(body, __module__=module.__name__))()


def unit_of(test: Test) -> str:
    module = sys.modules.get(type(test).__module__)
    return vars(test).get("_workup_unit") or journal.unit(os.path.abspath(getattr(module, "__file__", "")))


def id_of(test: Test) -> str:
    return unit_of(test) if isinstance(test, Unloadable) else test.id()


class Metered(unittest.TestSuite):
    def __iter__(self) -> Iterator[Test]:
        for test in self._tests:
            journal.enter(unit_of(test))
            yield test


class Recorder:
    def __init__(self, tests: List[Test], result: unittest.TestResult) -> None:
        self.result = result
        self.last: Test = None
        self.classes = [(type(test), id_of(test), unit_of(test)) for test in tests if not is_suite(test)]
        result.failfast = False
        watch(result, "addSuccess", lambda test: self.record(test, "passed"))
        watch(result, "addFailure", self.fail)
        watch(result, "addError", self.fail)
        watch(result, "addSkip", lambda test, reason: self.record(test, "skipped"))
        watch(result, "addExpectedFailure", lambda test, err: self.record(test, "skipped"))
        watch(result, "addUnexpectedSuccess", lambda test: self.record(test, "failed", "Unexpected success"))
        watch(result, "addSubTest", lambda test, subtest, err: self.fail(test, err, subtest) if err else None)
        # A test that skipped a subtest may report nothing else.
        watch(result, "stopTest", lambda test: None if test is self.last else self.record(test, "skipped"))

    def fail(self, test: Test, err: Any, subtest: object = None) -> None:
        text = unittest.TestResult()._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        ran = isinstance(test, unittest.TestCase) and not isinstance(test, Unloadable)
        self.record(test, "failed" if ran else "error", f"{subtest}\n{text}" if subtest else text)

    def record(self, test: Test, outcome: str, text: str = "") -> None:
        if type(test).__name__ == "_SubTest":
            return
        self.last = test
        for name, unit in self.concerned(test):
            journal.record(name, unit, outcome, text)
        if journal.stopping:
            self.result.stop()

    def concerned(self, test: Test) -> List[Tuple[str, str]]:
        if type(test).__name__ != "_ErrorHolder":
            return [(id_of(test), unit_of(test))]
        owner = re.sub(r"^\w+ \((.*)\)$", r"\1", test.id())  # "setUpClass (module.Class)"
        return [
            (name, unit)
            for kind, name, unit in self.classes
            if owner in (kind.__module__, kind.__module__ + "." + kind.__qualname__)
        ]
