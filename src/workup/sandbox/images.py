"""Getting images: pulling one, and deriving one from another."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

import docker
from docker.errors import APIError, ImageNotFound, NotFound
from docker.models.images import Image
from docker.utils import parse_repository_tag
from filelock import FileLock

from workup.core.digest import digest
from workup.core.errors import InfrastructureError, InputError
from workup.core.files import Change
from workup.core.folders import cache_folder
from workup.core.progress import PASSING
from workup.core.text import MEGABYTE
from workup.sandbox.container import Container
from workup.sandbox.daemon import reporting_faults
from workup.sandbox.protocol import ROOT, Command, Execution
from workup.sandbox.session import Session

DERIVED = "localhost/workup-derived"
"""The repository of every derived image."""
_NO_SUCH_IMAGE = re.compile("not found|manifest unknown|denied|unauthorized|invalid reference", re.IGNORECASE)
_SECRET_NAME = re.compile("auth|key|passw|secret|token", re.IGNORECASE)

log = logging.getLogger(__name__)


class BuildError(InputError):
    """The script of `derive_image` failed."""

    def __init__(self, execution: Execution, env: Mapping[str, str] | None = None) -> None:
        # Tools print the address of a proxy or an index, password and all.
        self.output = re.sub(r"://[^/\s]+@", "://***@", execution.output[-20_000:].decode(errors="replace"))
        for name, value in (env or {}).items():
            if value and _SECRET_NAME.search(name):
                self.output = self.output.replace(value, "***")
        why = f"passed its {execution.exceeded} limit" if execution.exceeded else "failed"
        super().__init__("\n".join([f"Building the environment {why}:", *self.output.splitlines()[-30:]]))


def ensure_image(client: docker.DockerClient, name: str) -> Image:
    """Pulls it if it is absent."""
    with reporting_faults(f"get the image {name}"):
        try:
            image = client.images.get(name)
        except ImageNotFound:
            _pull(client, name)
            image = client.images.get(name)
        except APIError as error:
            if error.is_client_error():
                raise InputError(f"{name!r} is not the name of an image: {error.explanation}") from error
            raise
        _check_platform(client, name, image)
    return image


def derive_image(
    client: docker.DockerClient,
    base: str,
    *,
    key: str,
    files: Change | None = None,
    archive: IO[bytes] | bytes | None = None,
    script: str = "",
    env: Mapping[str, str] | None = None,
    network: str = "none",
    timeout: float = 3600,
) -> str:
    """The id of `base` after a tar `archive` is unpacked in ROOT, `files` are written and `script` has run.

    It is made once for each base, script and `key`, which must cover the files and the archive. `env` may
    hold secrets: it reaches only the script.
    """
    image = ensure_image(client, base)
    base = str(image.id)
    tag = digest(base, script, key)[:32]
    with FileLock(cache_folder() / f"image-{tag}.lock"), reporting_faults("build an image"):
        with suppress(ImageNotFound):
            return str(client.images.get(f"{DERIVED}:{tag}").id)
        container = Container(client, base, network=network)
        try:
            session = Session(container)
            if archive is not None:
                client.api.put_archive(container.name, ROOT, archive)
            result = session.run(Command(script, timeout, files or {}, env or {}))
            if result.exit_status or result.exceeded:
                raise BuildError(result, env)
            changes = ['CMD ["/bin/sh"]', f"USER {user_of(image)}"]
            return str(client.api.commit(container.name, DERIVED, tag, changes=changes)["Id"])
        finally:
            container.destroy()


def user_of(image: Image) -> str:
    return (image.attrs.get("Config") or {}).get("User") or "0"


def _pull(client: docker.DockerClient, name: str) -> None:
    log.info("Pulling %s", name)
    repository, tag = parse_repository_tag(name)
    layers: dict[str, int] = {}
    try:
        for event in client.api.pull(repository, tag or "latest", stream=True, decode=True):
            if "error" in event:
                raise _pull_error(name, event["error"])
            if event.get("status") == "Downloading":
                layers[event["id"]] = event["progressDetail"].get("current", 0)
                log.info("Pulling %s: %d MB", name, sum(layers.values()) // MEGABYTE, extra=PASSING)
    except NotFound as error:
        raise _pull_error(name, f"not found: {error.explanation}") from error
    except APIError as error:
        raise _pull_error(name, str(error.explanation)) from error


def _pull_error(name: str, reason: str) -> InputError | InfrastructureError:
    if "no matching manifest" in reason:
        return InputError(
            f"{name} is not made for this machine ({reason}). "
            "Use a daemon of its platform, or pull it with `docker pull --platform` to run it emulated."
        )
    if _NO_SUCH_IMAGE.search(reason):
        return InputError(f"There is no image {name}, or it needs `docker login` ({reason}).")
    return InfrastructureError(f"Could not pull {name}: {reason}. Check the daemon's network and disk.")


def _check_platform(client: docker.DockerClient, name: str, image: Image) -> None:
    """An image for another processor works only where the daemon emulates that one, so try it."""
    made_for, daemon = image.attrs.get("Architecture"), client.version()["Arch"]
    if made_for in (daemon, "", None):
        return
    container = Container(client, str(image.id), network="none")
    try:
        Session(container)
    except InfrastructureError as error:
        raise InputError(
            f"{name} is made for {made_for}, and the Docker daemon runs on {daemon} with no emulation. "
            f"Use an image for {daemon}, or set DOCKER_HOST to an {made_for} machine."
        ) from error
    finally:
        container.destroy()
    log.warning("%s is made for %s and runs emulated on %s, which is slow", name, made_for, daemon)
