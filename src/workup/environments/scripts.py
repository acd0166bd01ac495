"""The scripts under guest/, which run in containers."""

from importlib.resources import files


def guest_script(name: str) -> str:
    return files("workup.environments").joinpath("guest", name).read_text(encoding="utf-8")


def strictly(*steps: str) -> str:
    """One script that stops at the first command that fails."""
    return "\n".join(["set -e", *steps, ""])
