"""Sending an image the files in which its tree differs from a snapshot."""

import io
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from workup.repo.snapshot import Snapshot


@contextmanager
def parcel(
    snapshot: Snapshot, *, tree: Sequence[str], send: Sequence[str], outdated: Sequence[str]
) -> Iterator[IO[bytes]]:
    """A tar for guest/lay.sh, which removes `outdated`, then writes `send`. `tree` is all that results.

    The files travel in an inner tar, since a file may have to go before a folder can take its name.
    """
    with tempfile.TemporaryFile() as inner, tempfile.TemporaryFile() as outer:
        if send:
            snapshot.write_tar(inner, send)
        parts = {"files.tar": inner, "outdated": _listing(outdated), "paths": _listing(tree)}
        with tarfile.open(fileobj=outer, mode="w") as archive:
            for name, content in parts.items():
                member = tarfile.TarInfo(f".workup-parcel/{name}")
                member.size = content.seek(0, io.SEEK_END)
                content.seek(0)
                archive.addfile(member, content)
        outer.seek(0)
        yield outer


def _listing(paths: Iterable[str]) -> IO[bytes]:
    return io.BytesIO("".join(f"{path}\0" for path in paths).encode(errors="surrogateescape"))
