"""Go modules. Go's build cache goes by content, so a change needs no step of its own."""

import re
from collections.abc import Mapping
from typing import ClassVar

from workup.environments.recipes.recipe import Recipe, first_version


class Go(Recipe):
    name = "Go"
    sources = (".go",)
    manifests = ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt")
    programs = ("go", "gotestsum")
    images = "golang"
    variables: ClassVar[Mapping[str, str]] = {"GOPROXY": "off"}

    def applies(self) -> bool:
        return "go.mod" in self.project or "go.work" in self.project

    def base_image(self) -> str:
        declared = self.project.text("go.work") or self.project.text("go.mod")
        lines = sorted(re.findall(r"^(?:toolchain|go) .*", declared, re.MULTILINE), reverse=True)
        return f"docker.io/library/golang:{first_version(*lines) or 1}"

    def install(self) -> str:
        return "go version" if "vendor/modules.txt" in self.project else "go mod download"

    def installed(self) -> str:
        return "GOPROXY=off go list -deps -test ./..."

    def warm(self) -> str:
        # -exec builds and vets each test binary, and runs `true` in its place.
        return "go test -exec true ./... || true"
