"""What a project itself says about its container, in a devcontainer or a Dockerfile."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import json5

from workup.environments.project import Document, Project

_DEVCONTAINERS = (".devcontainer/devcontainer.json", ".devcontainer.json")
_DOCKERFILES = ("Dockerfile", "dockerfile", "Containerfile")
_COMMANDS = ("onCreateCommand", "updateContentCommand", "postCreateCommand")
"""Those that prepare the container. `initializeCommand` would run on the host."""


@dataclass(frozen=True, slots=True)
class Blueprint:
    source: str
    dockerfile: str
    context: str = "."
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    commands: tuple[str, ...] = ()


def blueprints(project: Project) -> Iterator[Blueprint]:
    """The one for development first."""
    for path in _DEVCONTAINERS:
        if path in project:
            yield _devcontainer(project, path)
    yield from (Blueprint(path, project.text(path)) for path in _DOCKERFILES if path in project)


def _devcontainer(project: Project, path: str) -> Blueprint:
    """Only these fields are read, so mounts, run arguments and the host's variables play no part."""
    config = project.parse(path, json5.loads)
    build = config["build"]

    def beside(relative: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))

    named = build["dockerfile"].text or config["dockerFile"].text
    image = "".join(config["image"].text.split())
    return Blueprint(
        path,
        dockerfile=project.text(beside(named)) if named else image and f"FROM {image}",
        context=beside(build["context"].text or config["context"].text),
        arguments=_literals(build["args"]),
        target=build["target"].text,
        env=_literals(config["containerEnv"]) | _literals(config["remoteEnv"]),
        commands=tuple(command for name in _COMMANDS for command in _commands(config[name])),
    )


def _literals(table: Document) -> dict[str, str]:
    names = (name for name in table.names if name.isidentifier() and name.isascii())
    return {name: text for name in names if (text := table[name].text) and "${" not in text}


def _commands(entry: Document) -> list[str]:
    """Each is shell or a list of arguments, alone or in a table."""
    alone = [entry[name] for name in entry.names] or [entry]
    return [command for each in alone if (command := each.text or shlex.join(each.texts))]
