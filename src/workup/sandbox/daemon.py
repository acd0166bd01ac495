"""Reaching the Docker daemon, and saying what went wrong with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from workup.core.errors import InfrastructureError

FAULTS = (DockerException, OSError, HTTPError)
"""All that the SDK raises. The errors of `requests` are OSErrors."""
CALL_SECONDS = 600
"""Committing a large image is one slow call."""


def connect() -> docker.DockerClient:
    """The daemon that the `docker` command would use."""
    address = os.environ.get("DOCKER_HOST")
    try:
        if not address and (context := ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))):
            address = context.Host
            client = docker.DockerClient(address, tls=context.TLSConfig, timeout=20, max_pool_size=64)
        else:
            client = docker.from_env(timeout=20, max_pool_size=64)
    except FAULTS as error:
        if "Permission denied" in str(error):
            mend = "You may not use its socket: join the `docker` group, or use rootless Docker"
        else:
            mend = "Start Docker, or set DOCKER_HOST to a daemon that runs"
        raise InfrastructureError(
            f"No Docker daemon answers at {address or 'the usual socket'}. {mend}. "
            "On Linux, `--sandbox bubblewrap` needs no Docker."
        ) from error
    client.api.timeout = CALL_SECONDS
    # Looking for a proxy on each call is slow, and a socket has none.
    client.api.trust_env = not client.api.base_url.startswith("http+docker:")
    return client


@contextmanager
def reporting_faults(action: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        reason = error.explanation if isinstance(error, APIError) else error
        raise InfrastructureError(f"Docker could not {action}: {reason}") from error
