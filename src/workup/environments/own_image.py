"""Building the image that a project's blueprint describes."""

import io
import logging
import re
import shlex
import tarfile
import tempfile
from collections import deque
from typing import IO

from docker import DockerClient
from docker.errors import APIError
from docker.utils.build import PatternMatcher

from workup.core.errors import InfrastructureError, InputError
from workup.core.progress import PASSING
from workup.core.settings import Settings
from workup.environments.blueprint import Blueprint
from workup.environments.dockerfile import Dockerfile, Unusable
from workup.environments.network import proxies
from workup.environments.project import Project
from workup.environments.recipes.recipe import Recipe
from workup.sandbox.container import Container
from workup.sandbox.daemon import reporting_faults
from workup.sandbox.images import BuildError, ensure_image
from workup.sandbox.protocol import Command, Execution
from workup.sandbox.session import Session

log = logging.getLogger(__name__)

_OUR_COPY = ".workup-dockerfile"


class OwnImage:
    """Making or building one raises Unusable if tests could not run in it."""

    def __init__(
        self, client: DockerClient, blueprint: Blueprint, recipe: Recipe | None, settings: Settings
    ) -> None:
        if not blueprint.dockerfile:
            raise Unusable("it names neither an image nor a Dockerfile that git tracks")
        self.blueprint, self._client, self._recipe, self._network = (
            blueprint,
            client,
            recipe,
            settings.build_network,
        )
        dockerfile = Dockerfile(blueprint.dockerfile, blueprint.arguments)
        stage = dockerfile.stage_for_tests(blueprint.target, recipe.images if recipe else "")
        self._text = dockerfile.up_to(stage, host_network=self._network == "host")
        bottoms = {each.image for each in dockerfile.stages if each.end <= stage.end} - {"scratch"}
        self.key = [
            repr(blueprint),
            self._text,
            *(str(ensure_image(client, name).id) for name in sorted(bottoms)),
        ]

    def build(self, project: Project) -> str:
        log.info("Building the image that %s describes", self.blueprint.source)
        with tempfile.TemporaryFile() as context:
            self._pack(project, context)
            image = self._build(context)
        self._check(image)
        return image

    def _pack(self, project: Project, context: IO[bytes]) -> None:
        prefix = f"{self.blueprint.context}/".removeprefix("./")
        lines = (line.strip() for line in project.text(f"{prefix}.dockerignore").splitlines())
        ignored = PatternMatcher([line for line in lines if line and not line.startswith("#")])
        inside = (path.removeprefix(prefix) for path in project.paths if path.startswith(prefix))
        wanted = [prefix + path for path in inside if not ignored.matches(path)]  # type: ignore[arg-type]
        with tempfile.TemporaryFile() as tree, tarfile.open(fileobj=context, mode="w") as archive:
            project.snapshot.write_tar(tree, wanted)
            tree.seek(0)
            with tarfile.open(fileobj=tree) as source:
                for member in source:
                    member.name = member.name.removeprefix(prefix)
                    archive.addfile(member, source.extractfile(member) if member.isfile() else None)
            text, member = self._text.encode(), tarfile.TarInfo(_OUR_COPY)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
        context.seek(0)

    def _build(self, context: IO[bytes]) -> str:
        # Docker keeps a proxy out of the image, unless the Dockerfile names its variable.
        lent = {
            name: value for name, value in proxies().items() if "@" not in value or name not in self._text
        }
        output = deque[str](maxlen=500)
        image = problem = ""
        with reporting_faults("build an image"):
            try:
                for event in self._client.api.build(
                    fileobj=context,
                    custom_context=True,
                    dockerfile=_OUR_COPY,
                    buildargs=lent | dict(self.blueprint.arguments),
                    network_mode=self._network,
                    use_config_proxy=False,
                    rm=True,
                    forcerm=True,
                    decode=True,
                ):
                    output.append(re.sub(r"\x1b\[\d*m| ---> .*\n", "", event.get("stream", "")))
                    if output[-1].startswith("Step "):
                        log.info("%s", output[-1][:100].strip(), extra=PASSING)
                    image, problem = event.get("aux", {}).get("ID", image), event.get("error", problem)
            except APIError as error:
                if not error.is_client_error():
                    raise
                problem = str(error.explanation)
        if "no space left" in problem.lower():
            raise InfrastructureError(f"Docker could not build an image: {problem}")
        if problem or not image:
            raise BuildError(Execution(1, "".join([*output, problem]).encode(), 0))
        return image

    def _check(self, image: str) -> None:
        program = self._recipe.programs[0] if self._recipe else "sh"
        try:
            container = Container(self._client, image, network="none")
            try:
                lacks = (
                    Session(container).run(Command(shlex.join(["command", "-v", program]), 60)).exit_status
                )
            finally:
                container.destroy()
        except InputError:
            raise Unusable("its image lacks a shell or the usual tools") from None
        if lacks:
            raise Unusable(f"its image has no {program}")
