"""Cargo. A unit is the root file of a target, such as src/lib.rs or tests/api.rs.

Stable Rust has no structured test output, so the harness's own lines are read and checked against its counts.
"""

import posixpath
import re
from dataclasses import replace
from functools import cached_property

from workup.core.evidence import Outcome
from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.base import BaseRunner
from workup.verify.runners.journal import json_lines
from workup.verify.runners.line import Call
from workup.verify.runners.paths import ancestors, is_within, matches
from workup.verify.runners.protocol import NewTest, Report, Selection
from workup.verify.runners.results import Results, output_of

_NOISY = ("-q", "--quiet", "-v", "-vv", "--verbose", "--nocapture", "--no-capture", "--no-fail-fast")
_TARGETS = ("--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc")
_NAMED_TARGETS = ("--test", "--bin", "--example", "--bench")
_VALUED = {"-p", "--package", "--exclude", "-F", "--features", "-j", "--jobs", "--profile", "--target"}
_VALUED |= {"--manifest-path", "--target-dir", "--config", "--color", "--test-threads", "--skip"}
_HEADING = re.compile(r"^ +(?:Running (?:unittests )?(\S+) \((.*)\)|Doc-tests (\S+))$", re.MULTILINE)
_RESULT = re.compile(
    r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE
)
_PRINTED = re.compile(
    r"^---- (.+?)(?: \(line \d+\))? stdout ----$((?:\n(?!---- |failures:).*)*)", re.MULTILINE
)
_OUTCOMES = {"ok": Outcome.PASSED, "FAILED": Outcome.FAILED, "ignored": Outcome.SKIPPED}


class Cargo(BaseRunner):
    name = "Cargo"
    style = "Write a Rust integration test: functions marked #[test] that use the crate's public items."
    new_file = "{}.rs"
    sources = (".rs",)
    setup_files = (".cargo/*", "rust-toolchain", "rust-toolchain.toml")
    mixed_files = ("Cargo.toml", "*.rs")

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        words = [word for word in call.arguments if word[:1] not in "+-"]
        return call.name == "cargo" and words[:1] in (["test"], ["t"])

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        return "cargo test --workspace" if "Cargo.toml" in snapshot else None

    def is_test_file(self, path: str) -> bool:
        return bool(re.fullmatch(r"tests/[^/]+(?:/main)?\.rs", self._in_package(path)))

    def is_among_tests(self, path: str) -> bool:
        if self._in_package(path).startswith("tests/") or path.endswith(".snap"):
            return True
        return any(path == f"{stem}.rs" or is_within(path, stem) for stem in self._test_modules)

    def is_setup(self, path: str) -> bool:
        return self._in_package(path).startswith("target/") or super().is_setup(path)

    def unit_of(self, path: str) -> str | None:
        if self.is_test_file(path):
            return path
        is_source = path.endswith(".rs") and self._in_package(path).startswith("src/")
        if not is_source or not (self.is_among_tests(path) or re.search(r"test\]|```", self.text(path))):
            return None
        roots = [posixpath.join(self._package(path), "src", name) for name in ("lib.rs", "main.rs")]
        return (
            path
            if path in roots or "src/bin/" in path
            else next((r for r in roots if r in self.snapshot), None)
        )

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        package = self._package(near or next(iter(self.units), ""))
        return NewTest(self.unused_path(posixpath.join(package, "tests"), self.new_file, name), self.style)

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        if not self.call:
            return Command(self.line, timeout, files)
        call = self.call.without_options(*_NOISY, valued=("--message-format", "--format"))
        if selection.added:
            call = call.without_options(*_TARGETS, valued=(*_NAMED_TARGETS, "--skip"))
            call = call.without_positionals(_VALUED, keep=1 + call.arguments[0].startswith("+"))
        flags = ["--no-fail-fast", "--message-format=json"]
        names_targets = any(word.split("=")[0] in (*_TARGETS, *_NAMED_TARGETS) for word in call.arguments)
        if selection.units and not names_targets and all(map(self._is_named_target, selection.units)):
            stems = (unit.removesuffix("/main.rs").removesuffix(".rs") for unit in selection.units)
            flags += [f"--test={posixpath.basename(stem)}" for stem in stems]
        at = call.arguments.index("--") if "--" in call.arguments else None
        return Command(call.plus(*flags, at=at).script(), timeout, files)

    def parse(self, execution: Execution) -> Report | None:
        building = _HEADING.split(output_of(execution), maxsplit=1)[0].encode(errors="replace")
        roots: dict[str, str] = {}
        problems: dict[str, str] = {}
        for message in json_lines(building):
            match message:
                case {"executable": str(program), "target": {"src_path": str(path)}}:
                    roots[posixpath.basename(program)] = self.here.path(path)
                case {"target": {"src_path": str(path), "name": str(name), "doctest": True}, "fresh": _}:
                    roots[name.replace("-", "_")] = self.here.path(path)
                case {
                    "message": {"level": "error", "rendered": str(text)},
                    "target": {"src_path": str(path)},
                }:
                    problems[self.here.path(path)] = problems.get(self.here.path(path), "") + text
        output = re.sub(r'(?m)^\{"reason":.*\n', "", output_of(execution)) + "".join(problems.values())
        results = Results(replace(execution, output=output.encode(errors="replace")))
        for unit, text in problems.items():
            results.add(unit, unit, Outcome.ERROR, text)
        parts, complete = _HEADING.split(output)[1:], not problems
        for path, program, crate, text in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
            name = posixpath.basename(program) if program else crate.replace("-", "_")
            complete &= _read_target(results, roots.get(name) or self.here.path(path or "src/lib.rs"), text)
        return results.report(complete=complete) if parts or problems else None

    def _is_named_target(self, unit: str) -> bool:
        """Cargo refuses a name that none of the chosen packages has."""
        manifest = self.text(posixpath.join(self._package(unit), "Cargo.toml"))
        is_chosen = "--workspace" in self.here.arguments or self._package(unit) == self.here.folder
        is_filtered = self.here.values("-p", "--package", "--exclude")
        return (
            self.is_test_file(unit)
            and is_chosen
            and not is_filtered
            and not re.search(r"\[\[test|autotests", manifest)
        )

    def _package(self, path: str) -> str:
        return next(
            (each for each in ancestors(path) if posixpath.join(each, "Cargo.toml") in self.snapshot), ""
        )

    def _in_package(self, path: str) -> str:
        return path.removeprefix(self._package(path)).lstrip("/")

    @cached_property
    def _test_modules(self) -> frozenset[str]:
        """The paths, without a suffix, of modules that are declared only for tests."""
        return frozenset(
            posixpath.join(
                posixpath.dirname(path) if matches(path, ("lib.rs", "main.rs", "mod.rs")) else path[:-3], name
            )
            for path in self.snapshot.paths
            if path.endswith(".rs") and not path.startswith("vendor/")
            for name in re.findall(r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+);", self.text(path))
        )


def _read_target(results: Results, unit: str, text: str) -> bool:
    """Whether the harness came to its end, with one line for each test that it announced."""
    announced = sum(map(int, re.findall(r"^running (\d{1,9}) tests?$", text, re.MULTILINE)))
    # What tests print is shown after these headings.
    lines = _RESULT.findall(re.sub(r"(?ms)^(?:failures|successes):$.*?(?:^test result: |\Z)", "", text))
    printed = dict(_PRINTED.findall(text))
    for name, word in lines:
        results.add(f"{unit}::{name}", unit, _OUTCOMES[word], printed.get(name, ""))
    ends = re.findall(r"^test result: .*?(?:finished in (\d+\.\d+)s)?$", text, re.MULTILINE)
    results.spend(unit, sum(float(seconds or 0) for seconds in ends))
    return len(lines) == announced and bool(ends or not announced)
