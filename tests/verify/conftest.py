from contextlib import ExitStack, contextmanager

import pytest

from workup.core.errors import InfrastructureError
from workup.core.files import File
from workup.core.settings import Settings
from workup.core.task import Task
from workup.environments.prepare import prepare
from workup.repo.diff import write_patch
from workup.verify.verifier import Verifier


class Watched:
    """A real environment that counts its sandboxes, and fails on request."""

    def __init__(self, environment):
        self.id, self.sandboxes, self.faults = environment.id, 0, 0
        self._environment = environment

    @contextmanager
    def sandbox(self):
        if self.faults:
            self.faults -= 1
            raise InfrastructureError("the daemon went away")
        self.sandboxes += 1
        with self._environment.sandbox() as sandbox:
            yield sandbox


class Project:
    def __init__(self, workspace, settings):
        self.snapshot, self.environment = workspace.snapshot, Watched(workspace.environment)
        self._settings = settings

    def verifier(self, issue="", **options):
        return Verifier(self.snapshot, self.environment, self._settings, issue=issue, jobs=2, **options)

    def change(self, edits):
        """By path: new text, None to delete, or (old, new) to replace."""
        change = {}
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                text = self.snapshot.read(path).decode()
                assert edit[0] in text
                edit = text.replace(*edit, 1)
            change[path] = None if edit is None else File(edit.encode())
        return change

    def patch(self, edits):
        return write_patch(self.snapshot, self.change(edits))


@pytest.fixture(scope="module")
def open_project(request, make_repo):
    with ExitStack() as stack:

        def open_(files=None, *, uncommitted=None, image=None, **options):
            repo = make_repo(files) if files else None
            for path, text in (uncommitted or {}).items():
                (repo / path).write_text(text)
            settings = Settings(**options)
            task = Task("test", "", repo, image or request.getfixturevalue("pytest_image"))
            return Project(stack.enter_context(prepare(task, settings)), settings)

        yield open_
