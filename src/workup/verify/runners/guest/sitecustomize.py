"""Python imports this at start-up, however the test command reaches Python."""

import os
import sys
from contextlib import suppress

from workup_guest import hooks  # type: ignore[import-not-found]  # This folder's name in a sandbox

hooks.install()

# Step aside for the environment's own sitecustomize, which this one hides.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
this = sys.modules.pop("sitecustomize")
with suppress(ImportError):
    __import__("sitecustomize")
sys.modules.setdefault("sitecustomize", this)
