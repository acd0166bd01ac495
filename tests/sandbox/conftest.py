import shutil
from contextlib import ExitStack, closing

import pytest

from tests.support.parts import require
from workup.core.files import File
from workup.core.settings import Settings
from workup.repo.snapshot import take_snapshot
from workup.sandbox.bubblewrap import BubblewrapEnvironment
from workup.sandbox.daemon import connect
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.images import derive_image

TREE = {"kept.txt": b"base\n", "pkg/mod.py": b"VALUE = 1\n"}


@pytest.fixture(scope="session")
def client(base_image):
    return connect()


@pytest.fixture(scope="session")
def tree_image(client, base_image):
    files = {path: File(content) for path, content in TREE.items()}
    return derive_image(client, base_image, key=repr(TREE), files=files)


@pytest.fixture(scope="session")
def tree_snapshot(make_repo):
    require(shutil.which("bwrap"), "bubblewrap")
    return take_snapshot(make_repo(TREE))


@pytest.fixture(params=["docker", "bubblewrap"])
def environment(request):
    """Makes an environment of each kind over TREE, from settings."""
    with ExitStack() as stack:

        def make(**settings):
            get = request.getfixturevalue
            if request.param == "docker":
                made = DockerEnvironment(get("client"), get("tree_image"), Settings(**settings), spares=0)
            else:
                made = BubblewrapEnvironment(get("tree_snapshot"), Settings(**settings))
            return stack.enter_context(closing(made))

        yield make


@pytest.fixture
def sandbox(environment):
    with environment().sandbox() as sandbox:
        yield sandbox
