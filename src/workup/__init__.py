"""Repair code by spending compute at test time."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workup.api import fix, select

from workup.core.errors import InfrastructureError, InputError, WorkupError

__all__ = ["InfrastructureError", "InputError", "WorkupError", "fix", "select"]


def __getattr__(name: str) -> Any:
    # The engine is imported on first use, which keeps `workup --help` quick.
    if name not in __all__:
        raise AttributeError(f"module 'workup' has no attribute {name!r}")
    from workup import api

    return getattr(api, name)
