"""A plug-in for pytest 3 and later."""

import os
import sys
from types import ModuleType
from typing import Any, Callable, Dict, Generator, List, Optional, Set, Tuple

from .journal import around, journal

Wrapper = Generator[None, Any, None]

# One process, in our order, to the end, whatever an earlier run left behind.
STEADY = {
    "continue_on_collection_errors": True,
    "maxfail": 0,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "distload": False,
    "looponfail": False,
    "usepdb": False,
    "lf": False,
    "failedfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "testmon": False,
}
UNFILTERED = {"keyword": "", "markexpr": "", "deselect": [], "ignore": [], "ignore_glob": []}


def instrument(module: ModuleType) -> None:
    @around(module, "get_config")
    def get_config(original: Any, *arguments: Any, **options: Any) -> Any:
        journal.start()
        config = original(*arguments, **options)
        config.pluginmanager.register(plug_in(module.hookimpl), "workup")
        return config


def plug_in(hookimpl: Callable[..., Callable[[Any], Any]]) -> "Recorder":
    class PlugIn(Recorder):
        @hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_cmdline_main(self, config: Any) -> Wrapper:
            configure(config)
            outcome = yield
            journal.finish(self.complete)
            if self.complete:
                outcome.force_result(0)  # The journal has the results, and `pytest a && pytest b` must go on.

        @hookimpl(hookwrapper=True)
        def pytest_make_collect_report(self, collector: Any) -> Wrapper:
            unit = unit_of(collector)
            journal.enter(unit if os.path.isfile(os.path.join(journal.root, unit)) else None)
            self.collected(unit, (yield).get_result())

        @hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, items: List[Any]) -> Wrapper:
            yield
            items[:] = self.choose(items)

        if "collection_path" in sys.modules["_pytest.hookspec"].pytest_ignore_collect.__code__.co_varnames:

            def pytest_ignore_collect(self, collection_path: object) -> Optional[bool]:
                return self.ignores(collection_path)
        else:

            def pytest_ignore_collect(self, path: object) -> Optional[bool]:  # type: ignore[misc]
                return self.ignores(path)

    return PlugIn()


def configure(config: Any) -> None:
    for name, value in dict(STEADY, **(UNFILTERED if journal.added else {})).items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)
    if journal.added and journal.units:
        paths = [os.path.join(journal.root, unit) for unit in journal.units]
        config.args[:] = [path for path in paths if os.path.exists(path)]
    else:
        # pytest never asks whether to ignore a file that the command names.
        config.args[:] = [argument for argument in config.args if not is_unwanted_file(argument)]


def is_unwanted_file(argument: object) -> bool:
    path = os.path.abspath(str(argument).partition("::")[0])
    return os.path.isfile(path) and not journal.wants(journal.unit(path))


def unit_of(node: Any) -> str:
    return journal.unit(getattr(node, "path", None) or node.fspath)


class Recorder:
    def __init__(self) -> None:
        self.complete = self.interrupted = False
        self.names: Dict[str, Tuple[str, str]] = {}
        self.pending: Dict[str, List[Tuple[str, str]]] = {}
        self.wanted: Set[str] = set()
        for path in journal.units or ():
            while path.strip("/"):
                self.wanted.update((path, os.path.join(os.path.dirname(path), "__init__.py")))
                path = os.path.dirname(path)

    def ignores(self, path: object) -> Optional[bool]:
        unit = journal.unit(path)
        return (journal.units is not None and unit not in self.wanted and not os.path.isabs(unit)) or None

    def collected(self, unit: str, report: Any) -> None:
        if report.passed:
            return
        beneath = [each for each in journal.units or () if each.startswith(unit + "/")]
        for each in beneath or [unit]:
            journal.record(each, each, "error" if report.failed else "skipped", str(report.longrepr))

    def choose(self, items: List[Any]) -> List[Any]:
        chosen = []
        for item in items:
            unit = unit_of(item)
            name = item.nodeid.partition("::")[2].replace("::()::", "::") or item.name
            self.names[item.nodeid] = unit + "::" + name, unit
            if journal.wants(unit, unit + "::" + name):
                chosen.append(item)
        return [] if journal.stopping else sorted(chosen, key=lambda item: journal.rank(unit_of(item)))

    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        journal.enter(self.names[nodeid][1] if nodeid in self.names else None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        results = self.pending.setdefault(report.nodeid, [])
        if report.failed:
            results.append(("failed" if report.when == "call" else "error", str(report.longrepr)))
        elif hasattr(report, "context"):
            pass  # A subtest, which counts only if it fails.
        elif report.skipped or (report.passed and report.when == "call"):
            results.append((report.outcome, ""))
        if report.when == "teardown" and report.nodeid in self.names:
            test, unit = self.names[report.nodeid]
            for outcome, text in self.pending.pop(report.nodeid):
                journal.record(test, unit, outcome, text)
            if journal.stopping:
                self.session.shouldstop = "a test failed"

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.complete = journal.stopping or (exitstatus in (0, 1, 5) and not self.interrupted)
