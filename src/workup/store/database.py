"""An SQLite file with a schema version, safe across threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from workup.core.errors import InfrastructureError, InputError


class Database:
    def __init__(self, path: Path, schema: str, version: int) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._reporting_faults():
            self._connection = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
            if self._version() == 0:
                self._create(schema, version)
            self._connection.execute("PRAGMA synchronous = NORMAL")
            found = self._version()
        if found > version:
            self.close()
            raise InputError(
                f"{path} has format {found}, from a newer Workup; this one reads up to {version}."
            )

    def execute(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock, self._reporting_faults():
            return self._connection.execute(statement, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._reporting_faults(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])

    def _create(self, schema: str, version: int) -> None:
        # SQLite's busy timeout does not cover the switch to WAL, so a lock does.
        with FileLock(self._path.with_suffix(".lock")):
            if self._version() == 0:
                self._connection.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT"
                )

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InfrastructureError(f"Cannot use {self._path}: {error}.") from error
