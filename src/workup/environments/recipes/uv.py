"""Python projects locked by uv."""

import shlex
from collections.abc import Mapping
from typing import ClassVar

from workup.environments.recipes.python import METADATA, Python, for_tests, with_tool


class Uv(Python):
    name = "uv"
    manifests = ("uv.lock", "uv.toml", *METADATA)
    variables: ClassVar[Mapping[str, str]] = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}

    def bootstrap(self) -> str:
        return f"{super().bootstrap()}\n{with_tool('uv')}"

    def install(self) -> str:
        extras = for_tests(self.pyproject["project"]["optional-dependencies"].names)
        groups = for_tests(self.pyproject["dependency-groups"].names)
        chosen = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        sync = ["uv", "sync", "--frozen", "--inexact", "--all-packages", "--compile-bytecode", *chosen]
        # Left to itself, uv would replace the environment with one on a Python of its choice.
        return f'{shlex.join(sync)} --python "$prefix/bin/python"'
