"""The shell that builds run, from the files under guest/ and from settings."""

import shlex
from collections.abc import Mapping
from importlib.resources import files

from docker.models.images import Image

from workup.sandbox.images import user_of


def guest_script(name: str) -> str:
    return files("workup.environments").joinpath("guest", name).read_text(encoding="utf-8")


def strictly(*steps: str) -> str:
    """One script that stops at the first command that fails."""
    return "\n".join(["set -e", *steps, ""])


def laying(image: Image, tag: str = "") -> str:
    """Unpacks a parcel, activates the image's environment, and gives the tree a history of one commit."""
    facts = f"tag={shlex.quote(tag)} owner={shlex.quote(user_of(image).partition(':')[0])}"
    return "\n".join([facts, *map(guest_script, ("lay.sh", "activate.sh", "history.sh"))])


def exporting(variables: Mapping[str, str]) -> str:
    """Sets them for the rest of the build and for every sandbox. Comes after `laying`."""
    exports = (f"export {name}={shlex.quote(value)}" for name, value in variables.items())
    return "\n".join([*exports, shlex.join(["keep", *variables])])


def user_command(command: str) -> str:
    """People write for bash."""
    return f'"$(command -v bash || command -v sh)" -ec {shlex.quote(command)}'
