"""What a patch's text says about how to grade it."""

import re
from collections.abc import Sequence

from workup.repo.parse import FilePatch, PatchError, parse_patch

_READ_IN_PLACE = re.compile(r".*\.(py|pyi|rst|md|txt|html|css|js|po)", re.DOTALL)
_BUILD_INPUT = re.compile(
    r"(^|[/_.-])(setup\w*|build\w*|version\w*|requirements\w*|CMakeLists|egg-info)([/_.-]|$)", re.IGNORECASE
)
_VERSION = re.compile(rb"(__version__|VERSION|version_info)\s*=")
_TEST_MACHINERY = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py|[^/]*\.pth"
    r"|runtests\.py|test_sqlite\.py|package\.json|[^/]*\.config\.[cm]?[jt]s)$"
    r"|^(bin/test$|(src/)?(_?pytest|unittest)[./]|(tests?|testing)/(.*/)?(?!test)[^/]*\.py$)"
)


def sections(patch: bytes) -> Sequence[FilePatch]:
    try:
        return parse_patch(patch)
    except PatchError:
        return ()


def needs_install(patch: bytes) -> bool:
    """False only if an editable install reads all that it changes straight from the tree."""
    files = sections(patch)
    return not files or any(map(_needs_install, files))


def machinery_files(patch: bytes, gold: bytes) -> tuple[str, ...]:
    """The files that it changes, and the gold patch does not, among those that decide how tests run."""
    return tuple(sorted(path for path in _paths(patch) - _paths(gold) if _TEST_MACHINERY.search(path)))


def _needs_install(file: FilePatch) -> bool:
    paths = [path for path in (file.old_path, file.new_path) if path]
    if not all(_READ_IN_PLACE.fullmatch(path) and not _BUILD_INPUT.search(path) for path in paths):
        return True
    changes_packages = file.old_path != file.new_path and any(path.endswith("__init__.py") for path in paths)
    return changes_packages or any(_VERSION.match(line) for line in file.added + file.removed)


def _paths(patch: bytes) -> set[str]:
    return {path for file in sections(patch) for path in (file.old_path, file.new_path) if path}
