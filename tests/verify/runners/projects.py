"""Small projects, and running their tests in a real sandbox."""

import io
import os
import tarfile
from contextlib import closing, contextmanager
from textwrap import dedent

from workup.core.files import File
from workup.core.settings import Settings
from workup.core.task import Task
from workup.environments.prepare import prepare
from workup.repo.snapshot import snapshot_of_archive
from workup.sandbox.daemon import connect
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.protocol import Command
from workup.verify.runners.detect import choose_runner
from workup.verify.runners.protocol import Selection


def change_of(files):
    return {
        path: File(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        for path, text in files.items()
    }


def snapshot_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in change_of(files).items():
            member = tarfile.TarInfo(path)
            member.size = len(file.content)
            archive.addfile(member, io.BytesIO(file.content))
    buffer.seek(0)
    return snapshot_of_archive(buffer)


def runner_for(files, test=None, **settings):
    return choose_runner(snapshot_of(files), Settings(test=test, **settings))


@contextmanager
def sandbox_of(image):
    environment = DockerEnvironment(connect(), image, Settings(), spares=0)
    with closing(environment), environment.sandbox() as sandbox:
        yield sandbox


@contextmanager
def sandbox_with(repo, base_image):
    """With the repository's dependencies installed."""
    settings = Settings(
        base_image=base_image, build_network=os.environ.get("WORKUP_BUILD_NETWORK", "default")
    )
    with (
        prepare(Task("runners", "", repo), settings) as workspace,
        workspace.environment.sandbox() as sandbox,
    ):
        yield sandbox


class Project:
    """Replaces what the sandbox's tree held."""

    def __init__(self, sandbox, files, test=None, **settings):
        self.sandbox, self.runner = sandbox, runner_for(files, test, **settings)
        sandbox.run(Command("find . -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} +", 60))
        sandbox.run(Command("true", 60, change_of(files)))

    def run(self, files=None, timeout=120, **selection):
        return run(self.runner, self.sandbox, change_of(files or {}), timeout, **selection)


def run(runner, sandbox, change, timeout=120, **selection):
    report = runner.read(sandbox.run(runner.command(Selection(**selection), change, timeout)))
    print(report.log)
    assert report.units.keys() == report.outcomes.keys()
    assert report.failures.keys() == {
        test for test, said in report.outcomes.items() if said in ("failed", "error")
    }
    return report
