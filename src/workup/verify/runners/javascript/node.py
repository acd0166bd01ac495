"""Node's built-in runner, in Node 20 and later."""

import re
from fnmatch import fnmatchcase

from workup.core.files import Change
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.javascript.base import JavaScriptRunner
from workup.verify.runners.journal import EVENTS, FOLDER, guest_files, plan_files, read_journal
from workup.verify.runners.line import Call
from workup.verify.runners.paths import is_within
from workup.verify.runners.protocol import Report, Selection

_REPORTER = "node_reporter.mjs"
_REPORTING = ("--test-reporter", "--test-reporter-destination")


class NodeTest(JavaScriptRunner):
    name = "node --test"
    style = 'Write tests with test() from "node:test", and "node:assert".'
    own_line, sign = "node --test", "node:test"
    test_file = re.compile(r"(?:^|/)(?:tests?/|test-[^/]*$)|(?:^|[/._-])(?:test|spec)\.\w+$")
    name_filters = ("--test-name-pattern", "--test-skip-pattern")
    valued = frozenset(
        {
            *name_filters,
            *_REPORTING,
            "-r",
            "--require",
            "--import",
            "--loader",
            "--env-file",
            "--test-timeout",
        }
        | {"--test-concurrency", "--experimental-loader", "-C", "--conditions"}
    )

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        return call.name in ("node", "nodejs", "tsx") and "--test" in call.arguments

    def is_named(self, unit: str, argument: str) -> bool:
        path = self.here.path(argument)
        return is_within(unit, path) or any(
            fnmatchcase(unit, path.replace("**/", each)) for each in ("", "*/")
        )

    def in_command(self, unit: str) -> bool:
        by_default = re.search(r"(?:^|/)(?:test/|test-[^/]*$)|(?:^|[/._-])test\.\w+$", unit)
        return bool(by_default or self.here.positionals(self.valued)) and super().in_command(unit)

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        call, paths = self.narrowed(selection)
        call = call.without_options("--watch", "--test-update-snapshots", valued=_REPORTING).plus(*paths)
        for reporter in f"{FOLDER}/{_REPORTER}", "spec":
            call = call.plus(f"--test-reporter={reporter}", "--test-reporter-destination=stdout", at=0)
        guest = {f"{FOLDER}/{_REPORTER}": guest_files(".mjs")[_REPORTER]}
        return Command(call.script(), timeout, {**files, **guest, **plan_files(selection)}, collect=(EVENTS,))

    def parse(self, execution: Execution) -> Report | None:
        return read_journal(execution)
