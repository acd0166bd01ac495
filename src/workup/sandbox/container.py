"""A Docker container as a box. It costs three calls to start: create, attach and start."""

from contextlib import suppress
from typing import Any

import docker
from docker.errors import APIError, NotFound
from docker.types import LogConfig

from workup.core.errors import InputError
from workup.core.text import MEGABYTE
from workup.sandbox.box import GUEST, HOSTNAME, Box
from workup.sandbox.daemon import FAULTS, reporting_faults
from workup.sandbox.leftovers import LABEL, container_name
from workup.sandbox.protocol import ROOT, Limit
from workup.sandbox.request import CONTROL

FASTEST_DISK = 2048 * MEGABYTE
"""Bytes a second. It sets how often a container's size is checked."""
FRAME_HEADER = 8


class Container(Box):
    def __init__(
        self, client: docker.DockerClient, image: str, *, network: str, disk: int | None = None, **limits: Any
    ) -> None:
        """`limits` are arguments of the SDK's `create_host_config`."""
        self._api, self._disk = client.api, disk
        self._frames = bytearray()
        self.name = container_name()
        self.patrol_seconds = max(0.1, disk / FASTEST_DISK) if disk else 3600.0
        try:
            with reporting_faults("start a container"):
                self._create(image, network, limits)
                # Held so that the SDK's response, which owns the socket, stays open.
                self._attached: Any = self._api.attach_socket(
                    self.name, params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                )
                super().__init__(getattr(self._attached, "_sock", self._attached))
                self._api.start(self.name)
        except BaseException as error:
            self._remove()
            if GUEST[0] in str(error):
                raise InputError(f"The image has no usable {GUEST[0]}. Use one with a shell.") from error
            raise

    def _create(self, image: str, network: str, limits: dict[str, Any]) -> None:
        host = self._api.create_host_config(
            auto_remove=True,
            init=False,
            network_mode=network,
            log_config=LogConfig(type="none"),
            tmpfs={CONTROL: "mode=1777"},
            shm_size=512 * MEGABYTE,
            **limits,
        )
        # With an open input and no `detach`, the SDK asks Docker to close that input when we hang up.
        self._api.create_container(
            image,
            name=self.name,
            entrypoint=[""],
            command=GUEST,
            user="0:0",
            working_dir=ROOT,
            hostname=HOSTNAME if network == "none" else None,
            stdin_open=True,
            network_disabled=network == "none",
            healthcheck={"test": ["NONE"]},
            labels=[LABEL],
            use_config_proxy=False,
            host_config=host,
        )

    def receive(self, timeout: float) -> bytes:
        """Docker wraps output in frames, whose header ends with their length."""
        frames, output = self._frames, bytearray()
        while not output and (data := super().receive(timeout)):
            frames += data
            while len(frames) >= (end := FRAME_HEADER + int.from_bytes(frames[4:FRAME_HEADER])):
                output += frames[FRAME_HEADER:end]
                del frames[:end]
        return bytes(output)

    def overrun(self) -> Limit | None:
        if not self._disk:
            return None
        with reporting_faults("measure a container"):
            found = self._api.containers(size=True, filters={"name": self.name})
        return "disk" if any(each.get("SizeRw", 0) >= self._disk for each in found) else None

    def _free(self) -> None:
        self._remove()
        self._attached._response.close()

    def _remove(self) -> None:
        # If the daemon is gone, so is the container; or else `remove_leftovers` finds it later.
        with suppress(*FAULTS):
            try:
                self._api.remove_container(self.name, v=True, force=True)
            except NotFound:
                pass
            except APIError:  # It is already removing itself.
                self._api.wait(self.name, timeout=30, condition="removed")
