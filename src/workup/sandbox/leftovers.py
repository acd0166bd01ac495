"""Whose container is whose. The name says it, since an image made from a container inherits its labels."""

import os
import re
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path

import docker
import psutil
from docker.errors import APIError

from workup.core.digest import digest
from workup.sandbox.daemon import reporting_faults

LABEL = "workup"
"""On every container and image that Workup makes."""
NEVER_STARTED_SECONDS = 3600
_NAME = re.compile(r"/?workup-(?P<machine>[0-9a-f]{12})-(?P<pid>\d+)-[0-9a-f]{12}")


def container_name() -> str:
    return f"workup-{_machine()}-{os.getpid()}-{secrets.token_hex(6)}"


def remove_leftovers(client: docker.DockerClient) -> int:
    """Remove the containers of Workup processes that have died. Returns how many."""
    removed = 0
    with reporting_faults("remove leftover containers"):
        for container in client.api.containers(all=True, filters={"label": LABEL}):
            if not (owner := _NAME.fullmatch(next(iter(container["Names"] or ()), ""))):
                continue
            if owner["machine"] == _machine():
                abandoned = not psutil.pid_exists(int(owner["pid"]))
            else:
                old = time.time() - container["Created"] > NEVER_STARTED_SECONDS
                abandoned = old and container["State"] in ("created", "exited", "dead")
            if abandoned:
                with suppress(APIError):  # It is already on its way out.
                    client.api.remove_container(container["Id"], v=True, force=True)
                    removed += 1
    return removed


def _machine() -> str:
    """The same for two processes only if they mean the same by a process id."""
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    linux = [boot.read_text(), str(namespace.readlink())] if boot.exists() else []
    return digest(socket.gethostname(), *linux)[:12]
