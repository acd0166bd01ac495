"""An image with a project's dependencies, for a checkout that came without one."""

import logging
import posixpath
import re
import shlex
from pathlib import Path

from docker import DockerClient
from git import Git

from workup.core.digest import digest
from workup.core.errors import InputError
from workup.core.settings import Settings
from workup.environments.network import FORGET, network_settings
from workup.environments.notes import image_once
from workup.environments.own_image import own_image
from workup.environments.parcel import parcel
from workup.environments.project import Project, named
from workup.environments.recipes.recipe import Recipe
from workup.environments.scripts import guest_script, strictly
from workup.sandbox.images import BuildError, derive_image, ensure_image

log = logging.getLogger(__name__)

_INCLUDED = (".txt", ".in", ".pip", ".whl", ".tgz", ".tar.gz", ".zip", ".jar")
"""What a dependency file may name as a further list or as a package."""
_OFFLINE = r"name resolution|resolve host|ENOTFOUND|EAI_AGAIN|dial tcp|dns error|Name or service|unreachable"
_SETUP = '"$(command -v bash || command -v sh)" -ec {}'


def install(
    client: DockerClient, repo: Path, project: Project, recipe: Recipe | None, settings: Settings
) -> str:
    """Its tree may be older than the project's: only a change to what installing reads makes a new one."""
    own = None if settings.base_image else own_image(client, project, recipe, settings)
    base = own.image if own else str(ensure_image(client, _base_name(recipe, settings)).id)
    setup = settings.setup or (own.setup if own else "")
    script = strictly(
        f"tag={shlex.quote(_latest_tag(repo))}",
        own.adopt if own else "",
        *map(guest_script, ("lay.sh", "activate.sh", "history.sh")),
        _installing(recipe, setup, after_own=own is not None),
        FORGET,
    )
    key = digest(base, script, *project.states(_inputs(project, recipe, setup)))

    def make() -> str:
        log.info("Installing the project's dependencies%s", f" ({recipe.name})" if recipe else "")
        loan, network = network_settings(), settings.build_network
        with parcel(project.snapshot, tree=project.paths, send=project.paths, outdated=()) as archive:
            return derive_image(
                client,
                base,
                key=key,
                files=loan.files,
                archive=archive,
                script=script,
                env=loan.env,
                network=network,
            )

    try:
        return image_once(client, key, make)
    except BuildError as error:
        raise InputError(f"{error}\n{_advice(error.output, settings)}") from None


def _base_name(recipe: Recipe | None, settings: Settings) -> str:
    if name := settings.base_image or (recipe and recipe.base_image()):
        return name
    raise InputError(
        "Workup cannot tell how to build this project: git tracks no Dockerfile or dependency file that it"
        " knows. Name a ready image with --image, or set `base_image` and `setup`."
    )


def _installing(recipe: Recipe | None, setup: str, *, after_own: bool) -> str:
    commanded = _SETUP.format(shlex.quote(setup)) if setup else ""
    if not recipe:
        return commanded
    program = recipe.programs[0]
    lacking = f"echo 'The image has no {program}, which a {recipe.name} project needs.'; exit 1"
    needed = "" if setup else f"command -v {program} >/dev/null || {{ {lacking}; }}"
    steps = "\n".join([needed, recipe.bootstrap(), commanded or recipe.install(), recipe.finish()])
    if after_own and not setup:
        return f"if ! ({recipe.installed()}) >/dev/null 2>&1; then\n{steps}\nfi"
    return steps


def _inputs(project: Project, recipe: Recipe | None, setup: str) -> list[str]:
    """The files whose change calls for a new installation."""
    if not recipe:
        return project.paths if setup else []
    manifests = named(project.paths, recipe.manifests)
    if untracked := set(named(project.snapshot.paths, recipe.manifests)) - set(manifests):
        log.warning("Builds see only what git tracks, which leaves out: %s", ", ".join(sorted(untracked)[:5]))
    words = set(re.findall(r"[\w.+-]+", "\n".join([setup, *map(project.text, manifests)])))
    mentioned = [path for path in project.paths if posixpath.basename(path) in words]
    inputs = {*manifests, *(path for path in mentioned if path.endswith(_INCLUDED) or path in setup)}
    if setup:
        # Nobody knows what a command reads, so only the project's own source is taken not to matter.
        inputs.update(path for path in project.paths if not path.endswith(recipe.sources))
    return sorted(inputs)


def _latest_tag(repo: Path) -> str:
    return str(Git(repo).describe("--tags", "--abbrev=0", with_exceptions=False))


def _advice(output: str, settings: Settings) -> str:
    if re.search(_OFFLINE, output) and settings.build_network != "host":
        return "The build could not reach the network. To lend it the host's, set WORKUP_BUILD_NETWORK=host."
    return "Mend the dependency files, set `setup` or `base_image`, or name a ready image with --image."
