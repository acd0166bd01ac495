"""What a patch's text says about whether the project must be installed again."""

import re
from collections.abc import Sequence

from workup.repo.parse import FilePatch, PatchError, parse_patch

_READ_IN_PLACE = re.compile(r"\.(py|pyi|rst|md|txt|html|css|js|po)$")
_BUILD_INPUT = re.compile(
    r"(^|/)(setup(|ext|_package)\.py|setup\.cfg|pyproject\.toml|meson\.build|CMakeLists\.txt|_build_utils/.*)$"
    r"|\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|tp|f|f90|rs)$"
)
_METADATA = re.compile(r"(^|/)(_*version\w*\.py|__pkginfo__\.py|requirements[^/]*)$|\.egg-info/")
_VERSION = re.compile(rb"(__version__|VERSION|version_info)\s*=")


def needs_install(patch: bytes) -> bool:
    """False only if an editable install reads all that it changes straight from the tree."""
    files = sections_of(patch)
    return not files or needs_build(patch) or any(map(_may_change_install, files))


def needs_build(patch: bytes) -> bool:
    """Whether it changes compiled code or how the project is built."""
    return any(map(_BUILD_INPUT.search, paths_of(*sections_of(patch))))


def _may_change_install(file: FilePatch) -> bool:
    paths = paths_of(file)
    if any(_METADATA.search(path) or not _READ_IN_PLACE.search(path) for path in paths):
        return True
    changes_packages = file.old_path != file.new_path and any(path.endswith("__init__.py") for path in paths)
    return changes_packages or any(_VERSION.match(line) for line in file.added + file.removed)


def sections_of(patch: bytes) -> Sequence[FilePatch]:
    try:
        return parse_patch(patch)
    except PatchError:
        return ()


def paths_of(*files: FilePatch) -> set[str]:
    return {path for file in files for path in (file.old_path, file.new_path) if path}
