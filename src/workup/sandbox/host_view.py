"""What a bubblewrap sandbox sees of this machine: programs and libraries, and none of the user's data."""

import os
from collections.abc import Iterator
from pathlib import Path

from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import ROOT

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu")
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "localtime", "timezone", "os-release"),
    *("protocols", "services", "mime.types", "fonts", "ssl/certs", "ssl/openssl.cnf", "pki/tls/certs"),
    *("pki/ca-trust", "python3*", "java*", "maven/m2.conf", "maven/logging"),
)
BESIDE_PROGRAMS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "pkg", "version", "versions")
"""The parts of an installation that its programs need. Its other parts may hold credentials."""
HOME_LIBRARIES = (
    ".rustup/toolchains",
    ".rustup/settings.toml",
    ".cargo/registry",
    "go/pkg/mod",
    ".m2/repository",
)
PREFIXES = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT")
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
BUILD_PRODUCTS = ("*.so", "_version.py", "version.py", "*.egg-info")
IMPORT_ROOTS = ("src", "lib", ".")


class HostView:
    def __init__(self, snapshot: Snapshot, checkout: Path | None) -> None:
        self._snapshot, self._checkout = snapshot, checkout and checkout.resolve()
        self._folders = {parent for path in snapshot.paths for parent in Path(path).parents}
        self.variables = self._variables()
        self.shown = _outermost({path for path in self._wanted() if self._may_show(path)})
        self.built = {
            path: inside
            for path in self._beside_sources(*BUILD_PRODUCTS)
            if self._may_show(path) and (inside := self._in_checkout(path))
        }
        """Ignored files that the code needs, and their places. Copied, so that a build can replace them."""

    def mounts(self) -> list[str]:
        """Arguments of bwrap."""
        arguments = ["--dir", str(Path.home()), "--dir", ROOT]
        carried = {inside.parts[0] for inside in self.built.values()}
        for path in self.shown:
            if inside := self._in_checkout(path):
                carried.add(inside.parts[0])
            arguments += ["--ro-bind", str(path), str(ROOT / inside if inside else path)]
        if self._checkout and self._checkout != Path(ROOT):
            # Editable installs name the checkout, so its place leads to the patched tree.
            arguments += ["--tmpfs", str(self._checkout)]
            for name in sorted(carried | {path.partition("/")[0] for path in self._snapshot.paths}):
                arguments += ["--symlink", f"{ROOT}/{name}", str(self._checkout / name)]
            if self._checkout != Path.home():
                arguments += ["--remount-ro", str(self._checkout)]
        return arguments

    def _variables(self) -> dict[str, str]:
        variables = {name: os.environ[name] for name in (*PREFIXES, *SEARCH_PATHS) if os.environ.get(name)}
        venv = [f"{variables['VIRTUAL_ENV']}/bin"] if "VIRTUAL_ENV" in variables else []
        # Ahead of any installed copy of the project.
        roots = [
            str(Path(ROOT, root))
            for root in IMPORT_ROOTS
            if Path(root) in self._folders and str(Path(root, "__init__.py")) not in self._snapshot
        ]
        return variables | {
            "PATH": ":".join([*venv, variables.get("PATH", os.defpath)]),
            "PYTHONPATH": ":".join(roots),
            "HOME": str(Path.home()),
            "LANG": "C.UTF-8",
        }

    def _wanted(self) -> Iterator[Path]:
        yield from map(Path, SYSTEM)
        yield from (path for pattern in SYSTEM_SETTINGS for path in Path("/etc").glob(pattern))
        yield from (Path.home() / name for name in HOME_LIBRARIES)
        yield from (Path(self.variables[name]) for name in PREFIXES if name in self.variables)
        for name in SEARCH_PATHS:
            for entry in self.variables.get(name, "").split(":"):
                yield from _installation(Path(entry))
        yield from self._beside_sources("node_modules")

    def _beside_sources(self, *patterns: str) -> Iterator[Path]:
        if self._checkout:
            for folder in sorted(self._folders):
                yield from (path for pattern in patterns for path in (self._checkout / folder).glob(pattern))

    def _may_show(self, path: Path) -> bool:
        if not path.is_absolute() or ".." in path.parts or not os.access(path, os.R_OK):
            return False
        if inside := self._in_checkout(path):
            # A link could lead anywhere, and what the snapshot holds must come from the snapshot.
            return (
                path.resolve() == path and inside not in self._folders and str(inside) not in self._snapshot
            )
        return path.resolve() != self._checkout and not Path.home().resolve().is_relative_to(path.resolve())

    def _in_checkout(self, path: Path) -> Path | None:
        inside = self._checkout and self._checkout in path.parents
        return path.relative_to(str(self._checkout)) if inside else None


def _installation(programs: Path, follow: bool = True) -> Iterator[Path]:
    """A folder of programs, what they need beside it, and the Python that a virtual environment links to."""
    if not programs.is_absolute() or not os.access(programs, os.X_OK):
        return
    yield programs
    if programs.name in ("bin", "shims") and programs.parent != Path.home():
        yield from (programs.parent / name for name in BESIDE_PROGRAMS)
    python = programs / "python3"
    if follow and python.exists():
        while python.is_symlink():
            python = Path(os.path.normpath(python.parent / python.readlink()))
            yield from _installation(python.parent, follow=False)


def _outermost(paths: set[Path]) -> list[Path]:
    return sorted(path for path in paths if paths.isdisjoint(path.parents))
