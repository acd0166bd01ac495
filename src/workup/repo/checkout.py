"""The one place where Workup writes to the user's tree."""

import os
import secrets
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from workup.core.errors import InfrastructureError, InputError
from workup.core.files import EXECUTABLE, SYMLINK, Change, File
from workup.repo.apply import PatchError, apply_patch
from workup.repo.git import find_root
from workup.repo.paths import parents
from workup.repo.snapshot import Snapshot
from workup.repo.worktree import Disk


class _Checkout(Disk):
    """The tree as it is now, ignored files included."""

    def __init__(self, root: Path, snapshot: Snapshot) -> None:
        super().__init__(root)
        self.paths = snapshot.paths


def apply_to_checkout(repo: Path, snapshot: Snapshot, patch: bytes) -> None:
    """Write all of the patch or none of it. Edits made since the snapshot are kept, or it is refused."""
    root = find_root(repo)
    now = _Checkout(root, snapshot)
    change = apply_patch(snapshot, patch).change
    try:
        touched = {name for path in change for name in (path, *parents(path))}
        if any(now.file(path) != snapshot.file(path) for path in touched):
            change = apply_patch(now, patch, exact=True).change
        _write(root, change)
    except PatchError as error:
        raise InputError(
            f"Nothing was written: the checkout differs from the tested tree ({error})."
        ) from error
    except OSError as error:
        raise InfrastructureError(f"Nothing was written to {root}: {error}") from error


def _write(root: Path, change: Change) -> None:
    """Old files are set aside, not overwritten, so that undoing needs no room on the disk."""
    aside: dict[str, Path] = {}
    with ExitStack() as undo:
        for path in filter(Disk(root).file, change):
            aside[path] = root / f".workup-{secrets.token_hex(8)}"
            (root / path).rename(aside[path])
            undo.callback(aside[path].rename, root / path)
        for path in aside:
            if change[path] is None:
                _remove_empty_folders(root, path, change, undo)
        for path, file in change.items():
            if file:
                _create(root, path, file, aside.get(path), undo)
        undo.pop_all()
    for old in aside.values():
        old.unlink()


def _remove_empty_folders(root: Path, path: str, change: Change, undo: ExitStack) -> None:
    with suppress(OSError):  # The first that is not empty ends it.
        for parent in parents(path):
            if any(file and name.startswith(f"{parent}/") for name, file in change.items()):
                break
            (root / parent).rmdir()
            undo.callback((root / parent).mkdir)


def _create(root: Path, path: str, file: File, old: Path | None, undo: ExitStack) -> None:
    for parent in reversed(list(parents(path))):
        if not (root / parent).is_dir():
            (root / parent).mkdir()
            undo.callback((root / parent).rmdir)
    target = root / path
    if target.is_dir():
        raise PatchError(f"{path} is a folder")
    if file.mode == SYMLINK:
        target.symlink_to(os.fsdecode(file.content))
        undo.callback(target.unlink)
        return
    target.touch(0o777 if file.mode == EXECUTABLE else 0o666, exist_ok=False)
    undo.callback(target.unlink)
    target.write_bytes(file.content)
    if old and stat.S_ISREG((status := old.lstat()).st_mode):
        _inherit(target, status, file.mode == EXECUTABLE)


def _inherit(target: Path, old: os.stat_result, executable: bool) -> None:
    """Keep the owner and the permissions, which git does not record."""
    with suppress(PermissionError):
        os.chown(target, old.st_uid, old.st_gid)
    mode = stat.S_IMODE(old.st_mode)
    if executable != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    target.chmod(mode)
