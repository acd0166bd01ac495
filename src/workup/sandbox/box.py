"""What a kind of confinement provides. `session.Session` makes a Sandbox of it."""

import socket
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from importlib.resources import files

from workup.sandbox.protocol import Limit

MAX_PROCESSES = 2048
"""Threads count too."""
SEND_SECONDS = 300
HOSTNAME = "sandbox"
GREETING_MARK = "@workup:"
GUEST = [
    "/bin/sh",
    "-c",
    f"mark={GREETING_MARK}\n" + files(__package__).joinpath("guest/serve.sh").read_text(),
]
"""The command line of a box's first process."""


class Box(ABC):
    """A confined process that runs GUEST, and a socket to its input and output."""

    patrol_seconds: float
    """How often to ask `overrun` while a command runs."""

    def __init__(self, stream: socket.socket) -> None:
        self._stream = stream
        self._destroying = threading.Lock()
        self.hung_up = self._destroyed = False

    def send(self, data: bytes) -> None:
        self._stream.settimeout(SEND_SECONDS)
        self._stream.sendall(data)

    def receive(self, timeout: float) -> bytes:
        """Empty once the guest has ended. Raises TimeoutError."""
        self._stream.settimeout(timeout)
        return self._stream.recv(256 * 1024)

    def hang_up(self) -> None:
        """Close the stream, on which the guest ends itself. Does not wait."""
        self.hung_up = True
        with suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)

    def destroy(self) -> None:
        """May be called again, and from any thread."""
        self.hang_up()
        with self._destroying:
            if not self._destroyed:
                self._free()
                self._stream.close()
                self._destroyed = True

    @abstractmethod
    def overrun(self) -> Limit | None:
        """A limit that it has passed, among those that the kernel does not enforce for us."""

    @abstractmethod
    def _free(self) -> None:
        """Wait until it has ended, and give back all that it holds. Never raises."""
