"""Maven, through Surefire's XML reports."""

import posixpath
import re
from collections.abc import Mapping
from functools import cached_property

from workup.core.evidence import Outcome
from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import ROOT, Command, Execution
from workup.verify.runners.base import BaseRunner
from workup.verify.runners.junit import junit_command, read_junit
from workup.verify.runners.line import Call
from workup.verify.runners.paths import is_within, matches
from workup.verify.runners.protocol import NewTest, Report, Selection
from workup.verify.runners.results import output_of

_TEST_FILE = re.compile(
    r"(?:^|/)src/test/\w+/((?:.*/)?(?:Test\w*|\w*(?:Tests?|TestCase)))\.(?:java|kt|scala)$"
)
_TO_THE_END = ("-B", "-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0")
_MAY_BE_EMPTY = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
_FILTERS = ("-Dtest", "-Dgroups", "-DexcludedGroups")


class Maven(BaseRunner):
    name = "Maven"
    style = "Write a public class {} with JUnit test methods, for the JUnit version that the project uses."
    new_file = "{}Test.java"
    sources = (".java", ".kt", ".scala")
    setup_files = (".mvn/*", "mvnw", "junit-platform.properties", "services/org.junit.*", "java/org/junit/*")
    mixed_files = ("pom.xml",)

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        goals = {"test", "verify", "package", "install", "surefire:test"}
        return call.name in ("mvn", "mvnw") and not goals.isdisjoint(call.arguments)

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        return "mvn --offline test" if "pom.xml" in snapshot else None

    def is_test_file(self, path: str) -> bool:
        return bool(_TEST_FILE.search(path))

    def is_among_tests(self, path: str) -> bool:
        return matches(path, ("src/test/*", "src/it/*"))

    def is_setup(self, path: str) -> bool:
        is_built = "/src/" not in f"/{path}" and matches(path, ("target/*",))
        return is_built or (super().is_setup(path) and not (path in self.snapshot and "src/main/" in path))

    def in_command(self, unit: str) -> bool:
        return is_within(unit, self.here.folder)

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        near = near or next(iter(self.units), "src/test/java/Test.java")
        stem = name.title().replace("_", "")
        path = self.unused_path(posixpath.dirname(near), self.new_file, stem)
        package, _, simple = _class_of(path).rpartition(".")
        return NewTest(path, self.style.format(f"{simple} in the package {package}" if package else simple))

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        line = self.line
        if call := self.call:
            call = call.without_options(*_FILTERS) if selection.added else call
            classes = [_class_of(unit) for unit in selection.units or ()]
            if classes and all(classes) and not call.values("-Dtest"):
                paths = (name.replace(".", "/") for name in classes)
                call = call.plus("-Dtest=" + ",".join(f"{path},{path}$*" for path in paths))
            line = call.plus(*_TO_THE_END, *_MAY_BE_EMPTY).script()
        return junit_command(line, "**/TEST-*.xml", files, timeout)

    def parse(self, execution: Execution) -> Report | None:
        output = output_of(execution)
        # The class of a test that a patch adds is not in the base tree: its file follows from its name.
        results = read_junit(execution, lambda name: self._unit_of_class(name.partition("$")[0]))
        for path, problem in re.findall(rf"^\[ERROR\] {ROOT}/(\S+):(\[.*)", output, re.MULTILINE):
            if self.is_test_file(path):
                results.add(path, path, Outcome.ERROR, f"{path}:{problem}")
        if not results.outcomes and execution.exit_status:
            return None
        crashed = "The forked VM terminated" in output or "COMPILATION ERROR" in output
        return results.report(complete=not crashed and not (self.call and execution.exit_status))

    def _unit_of_class(self, name: str) -> str:
        if name in self._classes:
            return self._classes[name]
        package = name.rpartition(".")[0]
        beside = (unit for known, unit in self._classes.items() if known.rpartition(".")[0] == package)
        module = next(beside, next(iter(self.units), "")).partition("src/test/")[0]
        return f"{module}src/test/java/{name.replace('.', '/')}.java"

    @cached_property
    def _classes(self) -> Mapping[str, str]:
        return {_class_of(path): path for path in self.test_files}


def _class_of(path: str) -> str:
    match = _TEST_FILE.search(path)
    return match[1].replace("/", ".") if match else ""
