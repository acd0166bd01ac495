"""Hands out fresh sandboxes. The next ones start, and the used ones go, in the background."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from workup.core.digest import digest
from workup.core.errors import InfrastructureError
from workup.core.settings import Settings
from workup.sandbox.box import Box
from workup.sandbox.protocol import Sandbox
from workup.sandbox.session import Session

CLOSED = "The sandboxes were closed."


class Pool(ABC):
    """An Environment. `contents` changes whenever what the boxes hold does."""

    def __init__(self, contents: str, settings: Settings, activate: str, spares: int) -> None:
        decisive = (settings.start, sorted(settings.test_env.items()), settings.memory_mb, settings.disk_mb)
        self.id = digest(contents, activate, repr(decisive))
        self._settings, self._activate, self._spares = settings, activate, spares
        self._lock = threading.Lock()
        self._closed = False
        self._ready: deque[Future[tuple[Box, Session]]] = deque()
        self._boxes: set[Box] = set()
        self._workers = ThreadPoolExecutor(256, thread_name_prefix="sandbox")

    @contextmanager
    def sandbox(self) -> Iterator[Sandbox]:
        with self._lock:
            if self._closed:
                raise InfrastructureError(CLOSED)
            while len(self._ready) <= self._spares:
                self._ready.append(self._workers.submit(self._start))
            starting = self._ready.popleft()
        box, session = starting.result()
        try:
            yield session
        finally:
            box.hang_up()
            with self._lock:
                if not self._closed:
                    self._workers.submit(self._destroy, box)

    def close(self) -> None:
        with self._lock:
            boxes, self._closed = [] if self._closed else list(self._boxes), True
        for box in boxes:
            box.hang_up()
        for box in boxes:
            self._destroy(box)
        self._workers.shutdown()

    @abstractmethod
    def _make_box(self) -> Box: ...

    def _start(self) -> tuple[Box, Session]:
        box = self._make_box()
        try:
            with self._lock:
                if self._closed:
                    raise InfrastructureError(CLOSED)
                self._boxes.add(box)
            session = Session(box, self._activate, self._settings.test_env)
            if self._settings.start:
                session.start_service(self._settings.start)
        except BaseException:
            self._destroy(box)
            raise
        return box, session

    def _destroy(self, box: Box) -> None:
        box.destroy()
        with self._lock:
            self._boxes.discard(box)
