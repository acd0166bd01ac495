"""pytest."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from configparser import ConfigParser
from configparser import Error as IniError
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from workup.repo.snapshot import Snapshot
from workup.verify.runners.line import Call
from workup.verify.runners.paths import ancestors, is_within, matches, nearest_test_folder
from workup.verify.runners.protocol import NewTest
from workup.verify.runners.python.base import PythonRunner

_CONFIGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_PATTERNS = ("test_*.py", "*_test.py")
_SKIPPED_FOLDERS = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv")
_VALUED = {
    *("-k", "-m", "-c", "-p", "-o", "-W", "-n", "--ignore", "--ignore-glob", "--deselect", "--rootdir"),
    *("--confcutdir", "--basetemp", "--cov", "--config-file", "--ds"),
}


class Pytest(PythonRunner):
    name = "pytest"
    style = "Write pytest functions whose names start with test_, with plain assert statements."

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        return call.name in ("pytest", "py.test", "pytest-3")

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        line = "python3 -m pytest"
        return line if cls(snapshot, line, None).test_files else None

    def is_test_file(self, path: str) -> bool:
        if not path.endswith(".py") or matches(path, ("conftest.py",)):
            return False
        # Tests that the settings leave out, such as slow ones, are tests still.
        if matches(path, ("test_*.py",)) and (path not in self.snapshot or nearest_test_folder(path)):
            return path not in self.snapshot or path in self._named or matches(path, self._patterns)
        is_reached = matches(path, self._patterns) and self._is_reached(
            path, [*self._named, *self._default_paths]
        )
        return (is_reached or path in self._named) and not self.is_product_in_disguise(path)

    def unit_of(self, path: str) -> str | None:
        return path if self.is_test_file(path) or self._has_doctests(path) else None

    def is_mixed(self, path: str) -> bool:
        return super().is_mixed(path) or self._has_doctests(path)

    def is_setup(self, path: str) -> bool:
        return path in self._loaded or super().is_setup(path)

    def in_command(self, unit: str) -> bool:
        if unit not in self._named and any(is_within(unit, path) for path in self._ignored):
            return False
        return self._is_reached(unit, self._named or self._default_paths)

    def new_test(self, name: str, near: str | None = None) -> NewTest:
        test = super().new_test(name, near)
        stars = [pattern for pattern in self._patterns if "*" in pattern and not set("/[?") & set(pattern)]
        if matches(test.path, self._patterns) or not stars:
            return test
        template = stars[0].replace("*", "{}", 1).replace("*", "")
        return NewTest(self.unused_path(posixpath.dirname(test.path), template, name), self.style)

    def _has_doctests(self, path: str) -> bool:
        is_collected = "--doctest-modules" in self._options.arguments and path.endswith(".py")
        return is_collected and self.in_command(path) and ">>> " in self.text(path)

    @cached_property
    def _options(self) -> Call:
        """The command's arguments, with those that the settings add."""
        return self.here.plus(*self._setting("addopts"))

    @cached_property
    def _ignored(self) -> Sequence[str]:
        return [self.here.path(path) for path in self._options.values("--ignore")]

    @cached_property
    def _loaded(self) -> frozenset[str]:
        """Named settings and plug-ins. A plug-in inside a package, or called pytest_*, is product."""
        conftests = (self.text(path) for path in self.snapshot.paths if matches(path, ("conftest.py",)))
        lists = (names for text in conftests for names in re.findall(r"pytest_plugins *=\s*(.[^])=]*)", text))
        names = [*self._options.values("-p"), *re.findall(r"""["'](\w+)["']""", " ".join(lists))]
        paths = [f"{name}.py" for name in names if not name.startswith("pytest")]
        paths += self.here.values("-c", "--config-file") if self.call else []
        return frozenset(path for path in map(self.here.path, paths) if not matches(path, self.mixed_files))

    def _is_reached(self, path: str, starts: Sequence[str]) -> bool:
        skipped = self._setting("norecursedirs") or _SKIPPED_FOLDERS
        for step in (path, *ancestors(path)):
            if any(step == start or fnmatchcase(step, start) for start in starts):
                return True
            if step != path and matches(step, skipped):
                return False
        return False

    @cached_property
    def _named(self) -> Sequence[str]:
        """The paths in the command. None if one of them is unknown, as a variable or a package's name is."""
        if not self.call:
            return ()
        paths = [self.call.path(word.partition("::")[0]) for word in self.call.positionals(_VALUED)]
        sources = [path for path in self.snapshot.paths if path.endswith(".py")]
        found = [p for p in paths if any(is_within(each, p) or fnmatchcase(each, p) for each in sources)]
        return () if any("$" in path for path in paths) else found

    @cached_property
    def _default_paths(self) -> Sequence[str]:
        paths = [self.here.path(path) for path in self._setting("testpaths")]
        exist = any(
            is_within(each, p) or fnmatchcase(each, f"{p}/*") for p in paths for each in self.snapshot.paths
        )
        return paths if exist else [self.here.folder]

    @cached_property
    def _patterns(self) -> tuple[str, ...]:
        return self._setting("python_files") or _PATTERNS

    def _setting(self, name: str) -> tuple[str, ...]:
        value = self._settings.get(name, ())
        with suppress(ValueError):
            return tuple(shlex.split(value) if isinstance(value, str) else map(str, value))
        return ()

    @cached_property
    def _settings(self) -> Mapping[str, str | Sequence[object]]:
        chosen = (
            [self.here.path(path) for path in self.here.values("-c", "--config-file")] if self.call else []
        )
        start = posixpath.commonpath(self._named) if self._named else self.here.folder
        nearby = [posixpath.join(folder, name) for folder in ancestors(f"{start}/") for name in _CONFIGS]
        found = (_read_settings(path, self.text(path)) for path in chosen or nearby if path in self.snapshot)
        settings = next((each for each in found if each is not None), {})
        return {name: value for name, value in settings.items() if isinstance(value, str | list)}


def _read_settings(path: str, text: str) -> Mapping[str, object] | None:
    """None if the file has no part for pytest. pytest itself reports one that is broken."""
    with suppress(tomllib.TOMLDecodeError, IniError, AttributeError):
        if path.endswith(".toml"):
            document = tomllib.loads(text)
            table = document.get("tool", document).get("pytest")
            return None if table is None else dict(table.get("ini_options", table))
        ini = ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        ini.read_string(text)
        empty: dict[str, str] | None = {} if path.endswith("pytest.ini") else None
        return next((dict(ini[name]) for name in ("pytest", "tool:pytest") if name in ini), empty)
    return None
