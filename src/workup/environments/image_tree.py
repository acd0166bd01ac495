"""Reading the tree that an image holds at /testbed."""

import tarfile
import tempfile
from contextlib import suppress

from docker import DockerClient

from workup.core.digest import digest
from workup.core.errors import InfrastructureError, InputError
from workup.core.folders import cache_folder
from workup.core.text import MEGABYTE
from workup.environments.notes import once
from workup.environments.scripts import guest_script
from workup.repo.snapshot import Snapshot, load_snapshot, snapshot_of_archive
from workup.sandbox.container import Container
from workup.sandbox.daemon import reporting_faults
from workup.sandbox.images import BuildError
from workup.sandbox.protocol import ROOT, Command
from workup.sandbox.session import Session

UNLISTED = ".workup-unlisted"
"""A file in the tree of an image that has no git to say which files are the project's."""
KEPT_BYTES = 2048 * MEGABYTE
_SECONDS = 1800


def read_tree(client: DockerClient, image: str, *, untracked: bool = False) -> Snapshot:
    """The tracked files as they stand, read once for each image id. `untracked` adds the unignored others."""
    script = f"untracked={'yes' if untracked else ''}\n{guest_script('export.sh')}"
    id = once(
        digest(image, script), lambda: _export(client, image, script), lambda id: bool(load_snapshot(id))
    )
    if snapshot := load_snapshot(id):
        return snapshot
    raise InfrastructureError("Workup's cache was removed while it was in use. Try again.")


def read_working_tree(client: DockerClient, image: str, name: str) -> Snapshot:
    """A benchmark's base: whatever the image's set-up left, committed or not."""
    snapshot = read_tree(client, image, untracked=True)
    if not snapshot.paths:
        raise InputError(f"The image {name} holds no project at {ROOT}.")
    return snapshot


def _export(client: DockerClient, image: str, script: str) -> str:
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        container = Container(client, image, network="none")
        try:
            result = Session(container).run(Command(script, _SECONDS))
            if result.exit_status or result.exceeded:
                raise BuildError(result)
            with reporting_faults("read an image's files"):
                file.writelines(client.api.get_archive(container.name, "/tmp/workup/tree.tar")[0])
        finally:
            container.destroy()
        file.seek(0)
        # Docker wraps the file in a tar of its own, whose one header this skips.
        file.seek(tarfile.TarFile(fileobj=file).getmember("tree.tar").offset_data)
        _make_room()
        return snapshot_of_archive(file).id


def _make_room() -> None:
    """A benchmark has hundreds of trees. Those in use are open, and so outlast their files' names."""
    with suppress(OSError):  # Another process is doing the same.
        found = [(path.stat(), path) for path in cache_folder().glob("snapshots/*") if path.is_file()]
        total = 0
        for status, path in sorted(found, key=lambda pair: -pair[0].st_mtime):
            total += status.st_size
            if total > KEPT_BYTES:
                path.unlink()
