"""Choosing the runner: from the user's test command, or from the tree."""

from workup.core.errors import InputError
from workup.core.settings import ProjectSettings
from workup.repo.snapshot import Snapshot
from workup.verify.runners.base import BaseRunner
from workup.verify.runners.generic import AnyCommand
from workup.verify.runners.line import calls_in
from workup.verify.runners.protocol import Runner
from workup.verify.runners.python.django import Django
from workup.verify.runners.python.pytest import Pytest
from workup.verify.runners.python.sympy import Sympy
from workup.verify.runners.python.unittest import Unittest

RUNNERS: tuple[type[BaseRunner], ...] = (Django, Sympy, Unittest, Pytest)


def choose_runner(snapshot: Snapshot, settings: ProjectSettings) -> Runner:
    line = settings.test or next(filter(None, (runner.detect(snapshot) for runner in RUNNERS)), None)
    if not line:
        raise InputError("Found no tests to run. Give the test command with --test.")
    for call in calls_in(line):
        for runner in RUNNERS:
            if runner.recognises(call):
                return runner(snapshot, line, call)
    return AnyCommand(snapshot, line, None)
