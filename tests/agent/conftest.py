import io
import tarfile

import pytest

from workup.repo.snapshot import snapshot_of_archive


@pytest.fixture(scope="session")
def tree():
    """A snapshot of these files, without the cost of git."""

    def make(files):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for path, text in files.items():
                data = text.encode() if isinstance(text, str) else text
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        content.seek(0)
        return snapshot_of_archive(content)

    return make
