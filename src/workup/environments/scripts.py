"""The scripts under guest/, which run in containers."""

from importlib.resources import files


def guest_script(name: str) -> str:
    return files("workup.environments").joinpath("guest", name).read_text(encoding="utf-8")
