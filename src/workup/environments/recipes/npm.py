"""JavaScript and TypeScript projects, by npm, or by pnpm or Yarn where they hold that tool's lock file."""

import posixpath
from functools import cached_property

from workup.core.files import Change
from workup.environments.project import Document, named
from workup.environments.recipes.recipe import NATIVE_SOURCES, Recipe, first_version

_NATIVE = (*NATIVE_SOURCES, ".gyp")
_UNBUILT = "/opt/workup/unbuilt"
"""Marks a base tree whose build fails, which is then no candidate's fault."""
_INSTALLERS = {
    "package-lock.json": "npm ci --include=dev",
    "npm-shrinkwrap.json": "npm ci --include=dev",
    "pnpm-lock.yaml": "npx --yes corepack pnpm install --frozen-lockfile --prod=false",
    "yarn.lock": "NODE_ENV=test npx --yes corepack yarn install",
}


class Npm(Recipe):
    name = "npm"
    sources = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
    manifests = ("package.json", *_INSTALLERS, "pnpm-workspace.yaml", ".npmrc", ".yarnrc*", "patches/*.patch")
    programs = ("node", "npm", "npx", "jest", "vitest", "mocha", "yarn", "pnpm")
    images = "node"

    @cached_property
    def _package(self) -> Document:
        return self.project.json("package.json")

    def base_image(self) -> str:
        engines = self._package["engines"]["node"].text
        # Of alternatives such as "^20 || ^22" take the last; an open range admits the current release.
        newest = engines.rpartition("||")[2]
        bounded = "" if ">" in newest and "<" not in newest else first_version(newest).partition(".")[0]
        pinned = first_version(self.project.text(".nvmrc"), self.project.text(".node-version"))
        return f"docker.io/library/node:{pinned or bounded or 'lts'}"

    def install(self) -> str:
        locked = (command for lock, command in _INSTALLERS.items() if lock in self.project)
        return next(locked, "npm install --include=dev --no-package-lock")

    def installed(self) -> str:
        return "npm ls --include=dev"

    def warm(self) -> str:
        return f"npm run build || : > {_UNBUILT}" if self._runs_built_code else ""

    def rebuild(self, change: Change) -> str:
        steps = []
        if "binding.gyp" in self.project and any(path.endswith(_NATIVE) for path in change):
            steps.append("npm rebuild --offline")
        if self._runs_built_code and (
            any(path.endswith(self.sources) for path in change) or named(change, ("tsconfig*.json",))
        ):
            steps.append(f"{{ npm run build || [ -e {_UNBUILT} ]; }}")
        return " && ".join(steps)

    def catch_up(self, change: Change) -> str:
        # `warm` builds the scripts, and forgives a base tree that does not build.
        return self.rebuild({path: file for path, file in change.items() if path.endswith(_NATIVE)})

    @cached_property
    def _runs_built_code(self) -> bool:
        """The package's entry point is a build product, so tests may load that in place of the source."""
        exports = self._package["exports"]
        main = exports["."] or exports
        choices = (self._package["main"], main, main["default"], main["import"], main["import"]["default"])
        entry = next((posixpath.normpath(choice.text) for choice in choices if choice.text), "")
        is_source = any(f"{entry}{ending}" in self.project for ending in ("", ".js", "/index.js"))
        return bool(entry and not is_source and self._package["scripts"]["build"])
