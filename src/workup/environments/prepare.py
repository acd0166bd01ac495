"""From a task to the tree and the sandboxes in which its candidates are tested."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from workup.core.errors import InputError
from workup.core.files import Change
from workup.core.settings import Settings
from workup.core.task import Task
from workup.environments.dependencies import install
from workup.environments.image_tree import read_working_tree
from workup.environments.overlay import ACTIVATE, overlay
from workup.environments.project import Project
from workup.environments.recipes.recipe import Recipe
from workup.environments.recipes.table import choose_recipe
from workup.repo.snapshot import Snapshot, take_snapshot
from workup.sandbox.daemon import connect
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.images import ensure_image
from workup.sandbox.protocol import Environment

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Workspace:
    snapshot: Snapshot
    environment: Environment
    rebuild: Callable[[Change], str]
    """The shell to run, offline, between writing a change and testing it. Mostly empty."""


@contextmanager
def prepare(task: Task, settings: Settings) -> Iterator[Workspace]:
    """Builds what the cache lacks. Several threads may each prepare a task at once."""
    opened = _in_bubblewrap if settings.sandbox == "bubblewrap" else _in_docker
    with opened(task, settings) as workspace, closing(workspace.environment):
        yield workspace


@contextmanager
def _in_docker(task: Task, settings: Settings) -> Iterator[Workspace]:
    name = task.image or settings.image
    checkout = take_snapshot(task.repo) if task.repo else None
    with closing(connect()) as client:
        ready = str(ensure_image(client, name).id) if name else None
        if checkout:
            snapshot, holds = checkout, None
        elif ready:
            snapshot = holds = read_working_tree(client, ready, str(name))
        else:
            raise InputError(f"The task {task.id} has neither a repository nor an image.")
        project, recipe = _examine(snapshot, settings)
        if ready and settings.setup:
            log.warning("The set-up command does not run, since %s is a ready image", name)
        base = ready or install(client, task.repo, project, recipe, settings)
        image = overlay(client, base, snapshot, recipe, holds=holds)
        yield _workspace(snapshot, DockerEnvironment(client, image, settings, activate=ACTIVATE), recipe)


@contextmanager
def _in_bubblewrap(task: Task, settings: Settings) -> Iterator[Workspace]:
    from workup.sandbox.bubblewrap import BubblewrapEnvironment

    if task.image or settings.image or not task.repo:
        raise InputError(
            "bubblewrap tests a checkout in your own environment. An image needs --sandbox docker."
        )
    snapshot = take_snapshot(task.repo)
    _, recipe = _examine(snapshot, settings)
    if settings.setup:
        log.warning("The set-up command does not run, since bubblewrap uses your own environment")
    if recipe:
        settings = settings.model_copy(update={"test_env": recipe.unprepared(settings.test_env)})
    yield _workspace(snapshot, BubblewrapEnvironment(snapshot, settings), recipe)


def _examine(snapshot: Snapshot, settings: Settings) -> tuple[Project, Recipe | None]:
    for warning in snapshot.warnings:
        log.warning("%s", warning)
    project = Project(snapshot)
    return project, choose_recipe(project, settings)


def _workspace(snapshot: Snapshot, environment: Environment, recipe: Recipe | None) -> Workspace:
    return Workspace(snapshot, environment, recipe.rebuild if recipe else lambda _: "")
