"""The bubblewrap sandbox: the user's own programs, read-only, around a copy of the tree in memory."""

import json
import os
import re
import resource
import shutil
import socket
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from workup.core.digest import digest
from workup.core.errors import InfrastructureError
from workup.core.folders import cache_folder
from workup.core.settings import Settings
from workup.core.text import MEGABYTE
from workup.repo.snapshot import Snapshot
from workup.sandbox.box import GUEST, HOSTNAME, MAX_PROCESSES, Box
from workup.sandbox.host_view import HostView
from workup.sandbox.pool import Pool
from workup.sandbox.protocol import ROOT, Limit
from workup.sandbox.request import CONTROL

CONFINE = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"),
    *("--as-pid-1", "--hostname", HOSTNAME, "--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"),
)
TREE = f"{CONTROL}/tree"
UNPACK = ["/bin/sh", "-c", f'tar -xf {TREE} --no-same-owner -C {ROOT} && rm {TREE} && exec "$@"', "sh"]


class BubblewrapEnvironment(Pool):
    def __init__(self, snapshot: Snapshot, settings: Settings, *, checkout: Path | None = None) -> None:
        """`checkout` is the root of the repository that the snapshot was taken from."""
        view = HostView(snapshot, checkout)
        self._arguments, self._variables = [_find_bwrap(), *CONFINE, *view.mounts()], view.variables
        _try_out(self._arguments)
        contents = digest(
            "bubblewrap", snapshot.id, repr(view.variables), *_install_times([*view.shown, *view.built])
        )
        super().__init__(contents, settings, activate="", spares=1)
        try:
            self._tree = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
            snapshot.write_tar(self._tree)
            self._tree.seek(0)
            with tarfile.open(fileobj=self._tree, mode="a") as archive:
                for path, inside in view.built.items():
                    archive.add(path, inside)
            self._tree.flush()
        except OSError as error:
            raise InfrastructureError(f"Could not copy the tree: {error}") from error
        self._tree_bytes = self._tree.tell() + len(snapshot.paths) * resource.getpagesize()

    def close(self) -> None:
        super().close()
        self._tree.close()

    def _make_box(self) -> Box:
        memory = self._settings.memory_mb * MEGABYTE
        # Files are in memory here, so that limit bounds them too.
        disk = self._tree_bytes + min(self._settings.disk_mb * MEGABYTE, memory)
        try:
            # Opened afresh, to be read from its start.
            with Path(f"/proc/self/fd/{self._tree.fileno()}").open("rb") as tree:
                return Bubble(self._arguments, self._variables, tree, memory, disk)
        except (OSError, ValueError) as error:
            raise InfrastructureError(f"bubblewrap could not start a sandbox: {error}") from error


class Bubble(Box):
    """No control group is needed: the limits are kept by looking at the sandbox's own /proc and mounts."""

    patrol_seconds = 0.1

    def __init__(
        self, arguments: list[str], variables: Mapping[str, str], tree: IO[bytes], memory: int, disk: int
    ) -> None:
        self._memory, self._disk = memory, disk
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        read_end, write_end = os.pipe()
        with open(read_end) as info:  # noqa: PTH123
            with theirs, open(write_end):  # noqa: PTH123
                self._process = subprocess.Popen(
                    [
                        *arguments,
                        "--info-fd",
                        str(write_end),
                        "--file",
                        str(tree.fileno()),
                        TREE,
                        *UNPACK,
                        *GUEST,
                    ],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=theirs.fileno(),
                    env=variables,
                    pass_fds=(write_end, tree.fileno()),
                    start_new_session=True,
                )
            guest = json.load(info)["child-pid"]
        self._root = Path(f"/proc/{guest}/root")
        with suppress(OSError):  # The user's own limit is lower already.
            os.setpriority(
                os.PRIO_PROCESS, guest, 10
            )  # So that a storm of processes cannot starve the patrol.
            resource.prlimit(guest, resource.RLIMIT_CORE, (0, 0))
            # A backstop between patrols. It is loose since older kernels count all of the user's processes.
            resource.prlimit(guest, resource.RLIMIT_NPROC, (4 * MAX_PROCESSES, 4 * MAX_PROCESSES))

    def overrun(self) -> Limit | None:
        with suppress(OSError):  # It has ended, which the stream will tell.
            processes = list((self._root / "proc").glob("[0-9]*"))
            if len(processes) > MAX_PROCESSES:
                return "processes"
            if sum(shutil.disk_usage(self._root / mount).used for mount in ("", "dev")) >= self._disk:
                return "disk"
            # The first measure is quick, but counts twice what a fork shares.
            if all(
                _total(processes, *each) > self._memory
                for each in (("status", "VmRSS"), ("smaps_rollup", "Pss"))
            ):
                return "memory"
        return None

    def _free(self) -> None:
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _total(processes: list[Path], file: str, field: str) -> int:
    total = 0
    for process in processes:
        with suppress(OSError):
            found = re.search(rf"^{field}:\s*(\d+) kB".encode(), (process / file).read_bytes(), re.MULTILINE)
            total += int(found[1]) * 1024 if found else 0
    return total


def _find_bwrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise InfrastructureError("bubblewrap is not installed. Install the package `bubblewrap` (Linux only).")


def _try_out(arguments: list[str]) -> None:
    trial = subprocess.run(
        [*arguments, "/bin/sh", "-c", ":"],
        env={},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if trial.returncode:
        raise InfrastructureError(
            f"bubblewrap cannot confine anything here ({trial.stderr.strip()}). "
            "It needs unprivileged user namespaces: ask the administrator, or use `--sandbox docker`."
        )


def _install_times(shown: list[Path]) -> Iterator[str]:
    """Installing a package touches one of these folders, which outdates the cached verdicts."""
    for path in shown:
        patterns = ("bin", "lib/python*/*-packages", "python*/*-packages")
        for each in (path, *(found for pattern in patterns for found in sorted(path.glob(pattern)))):
            if each.parts[1] != "sys":
                yield f"{each} {each.stat().st_mtime_ns}"
