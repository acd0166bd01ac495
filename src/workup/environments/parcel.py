"""Sending an image the files in which its tree differs from a snapshot."""

import io
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from workup.repo.snapshot import Snapshot


@contextmanager
def parcel(
    snapshot: Snapshot, *, tree: Sequence[str], send: Sequence[str], gone: Sequence[str] = ()
) -> Iterator[IO[bytes]]:
    """A tar for guest/lay.sh, which removes `gone` and writes `send`. `tree` is all that results.

    The files travel in an inner tar, since a file may have to go before a folder can take its name.
    """
    with tempfile.TemporaryFile() as inner, tempfile.TemporaryFile() as outer:
        if send:
            snapshot.write_tar(inner, send)
        folders = {folder for path in gone for folder in PurePosixPath(path).parents}
        emptied = {*folders, *(folder / "__pycache__" for folder in folders)} - {PurePosixPath()}
        parts = {
            "files.tar": inner,
            "outdated": _listing(f"./{path}" for path in (*gone, *send)),
            "folders": _listing(f"./{folder}" for folder in sorted(emptied, reverse=True)),
            "paths": _listing(tree),
        }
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
