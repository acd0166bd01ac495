"""Freeing all that Workup can make again."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError

from workup.core.errors import InfrastructureError
from workup.core.folders import cache_folder
from workup.core.progress import count
from workup.core.text import MEGABYTE
from workup.sandbox.daemon import connect, reporting_faults
from workup.sandbox.images import DERIVED
from workup.sandbox.leftovers import LABEL, remove_leftovers

_PULLED = "pulled"
"""The list of benchmark images that Workup pulled. Without it they would pass for the user's own."""


def clean() -> str:
    """Says what went. Runs, downloaded models, pulled images and whatever a live run uses all stay."""
    cached = f"{_remove_folder(cache_folder()) / MEGABYTE:,.1f} MB of cached files"
    try:
        client = connect()
    except InfrastructureError:
        return f"Removed {cached}. No Docker daemon answers, so no images were removed."
    with closing(client):
        containers = count(remove_leftovers(client), "leftover container")
        return f"Removed {count(_remove_images(client), 'image')}, {containers} and {cached}."


def _remove_images(client: DockerClient) -> int:
    with reporting_faults("remove images"):
        labelled = client.api.images(all=True, filters={"label": LABEL})
        # An image that the user built on one of ours inherits the label, but bears a name of theirs.
        ours = {
            image["Id"]: image["ParentId"]
            for image in labelled
            if all(tag.startswith((f"{DERIVED}:", "<none>:")) for tag in image["RepoTags"] or ())
        }

        def depth(image: str) -> int:
            return 1 + depth(ours[image]) if image in ours else 0

        removed = 0
        for image in sorted(ours, key=depth, reverse=True):
            with suppress(APIError):  # A container or another image still needs it.
                # Pruning would take the user's own base image along, if that has no name.
                client.api.remove_image(image, noprune=True)
                removed += 1
        return removed


def _remove_folder(folder: Path) -> int:
    try:
        size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
        # It may be a link to a larger disk.
        for entry in set(folder.iterdir()) - {folder / _PULLED}:
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
    except OSError as error:
        raise InfrastructureError(f"Could not empty {folder}: {error}") from error
    return size
