"""The Docker sandbox: a fresh, confined container of one image for each use."""

import docker
from docker.types import Ulimit

from workup.core.settings import Settings
from workup.core.text import MEGABYTE
from workup.sandbox.box import MAX_PROCESSES, Box
from workup.sandbox.container import Container
from workup.sandbox.images import ensure_image, user_of
from workup.sandbox.pool import Pool
from workup.sandbox.session import Session

FILE_RIGHTS = ("DAC_OVERRIDE", "FOWNER")
"""Without these, root cannot patch a tree that belongs to another of the image's users."""
ROOT_RIGHTS = (*FILE_RIGHTS, "CHOWN", "KILL", "SETGID", "SETUID")


class DockerEnvironment(Pool):
    def __init__(
        self,
        client: docker.DockerClient,
        image: str,
        settings: Settings,
        *,
        activate: str = "",
        network: bool = False,
        root_user: bool = False,
        spares: int = 1,
    ) -> None:
        """`activate` is shell that runs before each command. `spares` containers wait ahead of need.

        Commands run as root with no capabilities. With `root_user`, or a service to start, root keeps its
        usual rights over the container's own files and users.
        """
        found = ensure_image(client, image)
        super().__init__(f"docker {found.id} {network} {root_user}", settings, activate, spares)
        self._client, self._image = client, str(found.id)
        self._network = ("host" if settings.build_network == "host" else "default") if network else "none"
        self._rights: tuple[str, ...] = ()
        if root_user or settings.start:
            self._rights = ROOT_RIGHTS
        elif user_of(found).partition(":")[0] not in ("root", "0"):
            self._rights = FILE_RIGHTS

    def _make_box(self) -> Box:
        memory, disk = self._settings.memory_mb * MEGABYTE, self._settings.disk_mb * MEGABYTE
        return Container(
            self._client,
            self._image,
            network=self._network,
            disk=disk,
            cap_drop=["ALL"],
            cap_add=list(self._rights),
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=MAX_PROCESSES,
            ulimits=[Ulimit(name="fsize", soft=disk, hard=disk), Ulimit(name="core", soft=0, hard=0)],
        )

    def _start(self) -> tuple[Box, Session]:
        had_rights = bool(self._rights)
        box, session = super()._start()
        if had_rights or session.owns_tree:
            return box, session
        self._rights = FILE_RIGHTS
        self._destroy(box)
        return super()._start()
