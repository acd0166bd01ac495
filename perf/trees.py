"""The source trees in the release images, for benchmarks that need no sandbox."""

import os
import tempfile
from functools import cache
from pathlib import Path

import docker

from workup.repo.snapshot import snapshot_of_archive

DATA = Path(os.environ["WORKUP_TEST_DATA"])
RELEASES = {
    "django/django": "swe-release.django-3.2",
    "sympy/sympy": "swe-release.sympy-1.6.2",
    "sphinx-doc/sphinx": "swe-release.sphinx-3.4.3",
    "pytest-dev/pytest": "swe-release.pytest-7.1.2",
}
"""The image that stands in for each project when a task's own commit is not at hand."""


@cache
def tree_of(image):
    container = docker.from_env().containers.create(image, ["true"], network_mode="none")
    try:
        with tempfile.TemporaryFile() as archive:
            archive.writelines(container.get_archive("/testbed/.")[0])
            archive.seek(0)
            return snapshot_of_archive(archive)
    finally:
        container.remove()
