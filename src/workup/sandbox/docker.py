"""The Docker sandbox: a fresh, confined container of one image for each use."""

from functools import partial

import docker
from docker.types import Ulimit

from workup.core.settings import Settings
from workup.sandbox.box import MAX_PROCESSES, MEGABYTE
from workup.sandbox.container import Container
from workup.sandbox.images import ensure_image
from workup.sandbox.pool import Pool

FILE_RIGHTS = ("DAC_OVERRIDE", "FOWNER")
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
        user = (found.attrs["Config"] or {}).get("User") or "root"
        # Commands run as root, who without capabilities cannot touch the files of the image's own user.
        rights: tuple[str, ...] = () if user.partition(":")[0] in ("root", "0") else FILE_RIGHTS
        memory, disk = settings.memory_mb * MEGABYTE, settings.disk_mb * MEGABYTE
        make_container = partial(
            Container,
            client,
            str(found.id),
            network=("host" if settings.build_network == "host" else "default") if network else "none",
            disk=disk,
            cap_drop=["ALL"],
            cap_add=list(ROOT_RIGHTS if root_user or settings.start else rights),
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=MAX_PROCESSES,
            ulimits=[Ulimit(name="fsize", soft=disk, hard=disk), Ulimit(name="core", soft=0, hard=0)],
        )
        super().__init__(
            make_container, f"docker {found.id} {network} {root_user}", settings, activate, spares
        )
