"""The example project, as a repository of its own."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

EXAMPLE = Path(__file__).parent / "example"
_IDENTITY = ("-c", "user.name=Workup", "-c", "user.email=workup@localhost")


@contextmanager
def example_checkout() -> Iterator[Path]:
    # The user's git settings could sign the commit, run hooks or point at another repository.
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with tempfile.TemporaryDirectory(prefix="workup-demo-") as folder:
        shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
        for arguments in ("init", "-q"), ("add", "-A"), ("commit", "-qm", "Add the example"):
            subprocess.run(["git", *_IDENTITY, *arguments], cwd=folder, env=variables, check=True)
        yield Path(folder)
