"""A command that we know nothing about."""

from workup.core.files import Change
from workup.sandbox.protocol import Command, Execution
from workup.verify.runners.base import BaseRunner, matches
from workup.verify.runners.line import Call
from workup.verify.runners.protocol import Report, Selection


class AnyCommand(BaseRunner):
    name = "exit status"
    style = "Write it like the project's other tests."
    new_file = "test_{}"
    units = ()

    @staticmethod
    def recognises(call: Call) -> bool:
        return True

    def is_test_file(self, path: str) -> bool:
        return matches(path, ("test_*", "*_test.*", "*.test.*", "tests/*"))

    def command(self, selection: Selection, files: Change, timeout: float) -> Command:
        return Command(self.line, timeout, files)

    def parse(self, execution: Execution) -> Report | None:
        return None
