"""What the tests of environments share."""

import difflib
import io
import subprocess
import tarfile

import docker

from workup.core.files import File
from workup.core.settings import Settings
from workup.core.task import Task
from workup.environments.prepare import prepare
from workup.sandbox.protocol import Command


def prepared(repo=None, image=None, **settings):
    return prepare(Task("test", "", repo, image), Settings(**settings))


def run(workspace, script, written=None):
    """The output of a script that must succeed, after files are written and rebuilt as a candidate's are."""
    change = {path: text if text is None else File(text.encode()) for path, text in (written or {}).items()}
    with workspace.environment.sandbox() as sandbox:
        result = sandbox.run(Command(f"set -e\n{workspace.rebuild(change)}\n{script}", 300, change))
    assert result.exit_status == 0, result.output.decode()
    return result.output.decode()


def git(repo, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", repo, *identity, *arguments], check=True, capture_output=True)


def diff(path, old, new):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


def image_with(base, files, script, *instructions):
    """The id of `base` after the files are put in /testbed and the script has run there."""
    dockerfile = "\n".join([f"FROM {base}", "COPY . /", "WORKDIR /testbed", "RUN sh -e /make", *instructions])
    entries = {f"testbed/{path}": text for path, text in files.items()} | {
        "make": script,
        "Dockerfile": dockerfile,
    }
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for path, text in entries.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    context.seek(0)
    options = {"custom_context": True, "network_mode": "none", "forcerm": True, "rm": True}
    return docker.from_env().images.build(fileobj=context, **options)[0].id
