"""Cargo packages and workspaces. `cargo test` compiles what changed, so a change needs no step of its own."""

from collections.abc import Mapping
from typing import ClassVar

from workup.environments.recipes.recipe import Recipe, first_version


class Cargo(Recipe):
    name = "Cargo"
    sources = (".rs",)
    manifests = ("Cargo.toml", "Cargo.lock", ".cargo/config*", "rust-toolchain*")
    programs = ("cargo",)
    images = "rust"
    variables: ClassVar[Mapping[str, str]] = {"CARGO_NET_OFFLINE": "true"}

    def base_image(self) -> str:
        # `rust-version` is only a lower bound, which the tests' own dependencies often exceed.
        channel = self.project.toml("rust-toolchain.toml")["toolchain"]["channel"].text
        version = first_version(channel, self.project.text("rust-toolchain"))
        return f"docker.io/library/rust:{version if version.startswith('1.') else 1}"

    def install(self) -> str:
        return "cargo fetch"

    def installed(self) -> str:
        return "cargo fetch --offline"

    def warm(self) -> str:
        return "cargo test --workspace --no-run || true"
