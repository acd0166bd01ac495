"""Real parts that tests need. In CI a missing one fails the run."""

import os

import pytest


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
