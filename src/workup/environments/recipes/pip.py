"""Python projects with no lock file: pyproject.toml, setup.py, setup.cfg and requirements files."""

import posixpath
import re
import shlex

from workup.environments.recipes.python import METADATA, Python, for_tests

_FOLDERS = ("", "requirements", "tests", "test")
_SITE = re.compile(r"(?!example|demo|sample|test)[^/]+/manage\.py")
"""A Django site one folder down, with its own requirements."""
_RUNTIME = ("", "base", "common", "main")


class Pip(Python):
    name = "pip"
    manifests = (*METADATA, "*requirements*.txt", "*requirements*.in", "*constraints*.txt")

    def applies(self) -> bool:
        return any(path.endswith(".py") for path in self.project.paths)

    def install(self) -> str:
        # A file with hashes cannot share a command with anything that has none.
        steps = [_pip("-r", f"./{path}") for path in self._requirements_files()]
        groups = for_tests(self.pyproject["dependency-groups"].names)
        for_testing = [*self._in_groups(groups), *self._tests_require()]
        if itself := self._itself(for_testing):
            steps.append(itself)
        elif for_testing:
            steps.append(_pip("--", *for_testing))
        return "\n".join(steps)

    def _itself(self, also: list[str]) -> str:
        extras = for_tests(self._extras())
        editable = _pip("-e", f".[{','.join(extras)}]" if extras else ".", "--", *also)
        if "setup.py" in self.project or self.pyproject["build-system"]:
            return editable
        if not (declared := self.pyproject["project"]):
            return ""
        # An application may list its dependencies and yet be no package.
        optional = [line for extra in extras for line in declared["optional-dependencies"][extra].texts]
        wanted = [*declared["dependencies"].texts, *optional, *also]
        return f"{editable} || {_pip('--', *wanted) if wanted else 'true'}"

    def _extras(self) -> list[str]:
        """For setuptools' files a guess, which is safe: pip only warns of an extra that is not there."""
        declared = self.pyproject["project"]["optional-dependencies"].names
        declared += self.pyproject["tool"]["poetry"]["extras"].names
        section = self.project.text("setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
        declared += re.findall(r"^(\w+) *=", section, re.MULTILINE)
        if "extras_require" in (setup := self.project.text("setup.py")):
            declared += re.findall(r"""["'](\w+)["'](?::|\] =)""", setup)
            declared += re.findall(r"\b(\w+)=\[", setup)
        return sorted(set(declared))

    def _tests_require(self) -> list[str]:
        found = re.search(r"tests_require *= *\[((?:[^\[\]]|\[\w+\])*)\]", self.project.text("setup.py"))
        quoted = re.findall(r""""([^"\n]+)"|'([^'\n]+)'""", re.sub(r"#.*", "", found[1]) if found else "")
        return [double or single for double, single in quoted]

    def _in_groups(self, names: list[str]) -> list[str]:
        wanted, groups = [], list(names)
        for group in groups:  # It grows as groups include others.
            entries = self.pyproject["dependency-groups"][group]
            wanted += entries.texts
            included = (entry["include-group"].text for entry in entries.entries)
            groups += [name for name in included if name and name not in groups]
        return wanted

    def _requirements_files(self) -> list[str]:
        sites = [path.rpartition("/")[0] for path in self.project.paths if _SITE.fullmatch(path)]
        folders = {posixpath.join(top, name).rstrip("/") for top in ("", *sites) for name in _FOLDERS}
        purposes = {}
        for path in self.project.paths:
            folder, name = posixpath.split(path)
            if folder in folders and name.endswith(".txt") and "requirements" in path:
                purpose = name.removesuffix(".txt").replace("requirements", "").strip("-_.")
                purposes[path] = purpose or ("test" if folder.endswith(("test", "tests")) else "")
        wanted = (*_RUNTIME, *for_tests(list(purposes.values())))
        paths = (path for path, purpose in purposes.items() if purpose in wanted)
        return sorted(paths, key=lambda path: purposes[path] not in _RUNTIME)


def _pip(*arguments: str) -> str:
    return shlex.join(["python", "-m", "pip", "install", *arguments]).removesuffix(" --")
