"""Results keyed by everything that decides them, shared by all runs on this machine."""

import zlib

from workup.core.folders import cache_folder
from workup.store.database import Database


class Cache:
    def __init__(self) -> None:
        schema = "CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
        self._database = Database(cache_folder() / "results.db", schema, version=1)

    def get(self, key: str) -> bytes | None:
        rows = self._database.execute("SELECT value FROM entries WHERE key = ?", key)
        return zlib.decompress(rows[0][0]) if rows else None

    def put(self, key: str, value: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, zlib.compress(value, 1))

    def close(self) -> None:
        self._database.close()
