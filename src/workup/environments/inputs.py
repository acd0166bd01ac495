"""The files whose change calls for a new installation."""

import posixpath
import re

from workup.environments.project import Project, named
from workup.environments.recipes.recipe import Recipe

_INCLUDED = (".txt", ".in", ".pip", ".whl", ".tgz", ".tar.gz", ".zip", ".jar")
"""What a dependency file may name as a further list or as a package."""


def build_inputs(project: Project, recipe: Recipe | None, commands: str) -> list[str]:
    """`commands` is all that the user or the project wrote to run in the build."""
    if not recipe:
        return project.paths if commands else []
    inputs = set(named(project.paths, recipe.manifests))
    if commands:
        # Nobody knows what a command reads, so only the source files that it does not name are left out.
        words = _words(commands)
        inputs.update(
            path
            for path in project.paths
            if not path.endswith(recipe.sources) or posixpath.basename(path) in words
        )
    unread, others = inputs, {path for path in project.paths if path.endswith(_INCLUDED)}
    while unread and (others := others - inputs):
        words = _words(*(project.text(path) for path in unread))
        unread = {path for path in others if posixpath.basename(path) in words}
        inputs = inputs | unread
    return sorted(inputs)


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in re.findall(r"[\w.+-]+", text)}
