"""Go, through `go test -json`. A unit is a package's folder, and the root's is "."."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from workup.core.evidence import Outcome
from workup.core.files import Change, File
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.base import BaseRunner
from workup.verify.runners.journal import EVENTS, json_lines
from workup.verify.runners.line import Call
from workup.verify.runners.paths import is_within, matches
from workup.verify.runners.protocol import NewTest, Report, Selection
from workup.verify.runners.results import Results, output_of

_VALUED = {
    f"{dashes}{name}"
    for dashes in ("-", "--")
    for name in (
        *("run", "skip", "tags", "count", "timeout", "p", "parallel", "cpu", "mod", "modfile", "vet", "exec"),
        *("bench", "shuffle", "coverprofile", "covermode", "coverpkg", "ldflags", "gcflags", "o"),
    )
}
_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_NOT_BUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.MULTILINE)


class Go(BaseRunner):
    name = "Go"
    style = "Write a Go test file in package {}, with functions of the form func TestName(t *testing.T)."
    new_file = "{}_test.go"
    sources = (".go",)
    setup_files = ("go.work", "go.env")

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        return call.name == "go" and call.arguments[:1] == ["test"]

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        return "go test ./..." if "go.mod" in snapshot else None

    def is_test_file(self, path: str) -> bool:
        return path.endswith("_test.go") and not re.search(r"(?:^|/)(?:vendor/|testdata/|[._])", path)

    def is_among_tests(self, path: str) -> bool:
        return matches(path, ("testdata/*", "*_test.go", "*.golden"))

    def unit_of(self, path: str) -> str | None:
        return (posixpath.dirname(path) or ".") if self.is_test_file(path) else None

    def in_command(self, unit: str) -> bool:
        folder = "" if unit == "." else unit
        if not self.call or not self._names_folders:
            return True
        return self._module_at(folder) == self._module_at(self.call.folder) and any(
            is_within(folder, self.call.path(word[:-4]))
            if word.endswith("/...")
            else folder == self.call.path(word)
            for word in self.call.positionals(_VALUED)[1:] or ["."]
        )

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        folder = (near or next(iter(self.units), ".")).removeprefix(".")
        beside = (
            path for path in self.snapshot.paths if path.endswith(".go") and posixpath.dirname(path) == folder
        )
        package = re.search(r"^package (\w+)", self.text(next(beside, "")), re.MULTILINE)
        path = self.unused_path(folder, self.new_file, name.lstrip("_"))
        return NewTest(path, self.style.format(package[1] if package else "main"))

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        if not self.call:
            return Command(f'export GOFLAGS="$(go env GOFLAGS) -json -count=1"\n{self.line}', timeout, files)
        call = self.call.without_options("-failfast", "--failfast", valued=("-count", "--count"))
        if selection.added or selection.tests:
            call = call.without_options(valued=("-run", "--run", "-skip", "--skip"))
        if selection.units and self._names_folders:
            call = call.without_positionals(_VALUED, keep=1).plus(*map(call.relative, selection.units), at=1)
        flags = ["-json", "-count=1"]
        if selection.tests and all("::" in test for test in selection.tests):
            flags.append(f"-run=^({'|'.join(test.rpartition('::')[2] for test in selection.tests)})$")
        if selection.stop_early and not selection.tolerated:
            flags.append("-failfast")
        script = call.plus(*flags, at=1).script(f" >> {EVENTS}")
        return Command(script, timeout, {**files, EVENTS: File(b"")}, collect=(EVENTS,))

    def parse(self, execution: Execution) -> Report | None:
        stream = execution.files.get(EVENTS, execution.output)
        events = [event for event in json_lines(stream) if isinstance(event.get("Action"), str)]
        printed: dict[tuple[str, str], list[str]] = defaultdict(list)
        for event in events:
            printed[self._place(event)].append(str(event.get("Output", "")))
        plain = b"\n".join(line for line in stream.splitlines() if line[:1] != b"{") if self.call else b""
        built = "".join(line for (_, test), lines in printed.items() if not test for line in lines)
        execution = replace(
            execution, output=b"\n".join([execution.output, plain, built.encode(errors="replace")])
        )
        results, output, running = Results(execution), output_of(execution), set()
        for package in _NOT_BUILT.findall(output):
            results.add(self._folder(package), self._folder(package), Outcome.ERROR, output[-20_000:])
        for event in events:
            unit, test = place = self._place(event)
            if "/" in str(event.get("Test", "")) or not event.get("Package"):
                continue
            running.add(place)
            if event["Action"] not in _OUTCOMES:
                continue
            text = "".join(printed[place])
            # Go credits the running test with a pass when its process exits with status 0.
            if not test or event["Action"] != "pass" or f"--- PASS: {test} " in text:
                running.discard(place)
                _record(results, unit, test, event, text)
        crashed = re.search(r"^(?:panic|fatal error): ", "".join(results.failures.values()), re.MULTILINE)
        complete = not running and not crashed and execution.exit_status < 128
        return results.report(complete=complete) if events or results.outcomes else None

    def _place(self, event: Mapping[str, object]) -> tuple[str, str]:
        return self._folder(str(event.get("Package", ""))), str(event.get("Test", "")).partition("/")[0]

    def _folder(self, package: str) -> str:
        module = max((name for name in self._modules if is_within(package, name)), key=len, default=None)
        if module is None:
            return package
        return posixpath.normpath(posixpath.join(self._modules[module], package[len(module) + 1 :]))

    def _module_at(self, folder: str) -> str:
        return max((each for each in self._modules.values() if is_within(folder, each)), key=len, default="")

    @cached_property
    def _modules(self) -> Mapping[str, str]:
        """The folder of each module."""
        manifests = (path for path in self.snapshot.paths if matches(path, ("go.mod",)))
        return {
            name: posixpath.dirname(path)
            for path in manifests
            for name in re.findall(r'^\s*module\s+"?([^\s"]+)', self.text(path), re.MULTILINE)
        }

    @cached_property
    def _names_folders(self) -> bool:
        words = self.here.positionals(_VALUED)[1:]
        return all(re.fullmatch(r"\.(?:/[\w./-]*)?", word) and "..." not in word[:-3] for word in words)


def _record(results: Results, unit: str, test: str, event: Mapping[str, object], text: str) -> None:
    outcome = _OUTCOMES[str(event["Action"])]
    if test:
        results.add(f"{unit}::{test}", unit, outcome, text)
        return
    if isinstance(seconds := event.get("Elapsed"), int | float):
        results.spend(unit, seconds)
    if outcome is Outcome.FAILED and not results.has_failure(unit):
        results.add(unit, unit, Outcome.ERROR, text)
