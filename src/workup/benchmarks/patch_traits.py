"""What a patch's text says about how to grade it."""

import re
from collections.abc import Sequence

from workup.benchmarks.answer_key import AnswerKey
from workup.repo.parse import FilePatch, PatchError, parse_patch

_READ_IN_PLACE = re.compile(r"\.(py|pyi|rst|md|txt|html|css|js|po)$")
_BUILD_INPUT = re.compile(
    r"(^|/)(setup(|ext|_package)\.py|setup\.cfg|pyproject\.toml|meson\.build|CMakeLists\.txt|_build_utils/.*)$"
    r"|\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|tp|f|f90|rs)$"
)
_METADATA = re.compile(r"(^|/)(_*version\w*\.py|__pkginfo__\.py|requirements[^/]*)$|\.egg-info/")
_VERSION = re.compile(rb"(__version__|VERSION|version_info)\s*=")
_MACHINERY = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py|[^/]*\.pth"
    r"|package\.json|[^/]*\.config\.[cm]?[jt]s)$|^bin/test$|^(src/)?(pytest|unittest)[./]|^sympy/testing/"
)
_TEST = re.compile(r"(^|/)(tests|testing|specs?|__tests__)/|^test/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
_TEST_CASES = re.compile(r"(^|/)test[^/]*$")


def needs_install(patch: bytes) -> bool:
    """False only if an editable install reads all that it changes straight from the tree."""
    files = _sections(patch)
    return not files or needs_build(patch) or any(map(_may_change_install, files))


def needs_build(patch: bytes) -> bool:
    """Whether it changes compiled code or how the project is built."""
    return any(map(_BUILD_INPUT.search, _paths(*_sections(patch))))


def machinery_files(patch: bytes, key: AnswerKey) -> tuple[str, ...]:
    """Its files that may decide which tests run and how, other than those of the gold patch."""
    named = set(key.eval_script.split())
    restored = set(" ".join(re.findall(r"(?m)^git checkout .*", key.eval_script)).split())
    suspects = set()
    for file in _sections(patch):
        for path in _paths(file):
            # A file in the way of a hidden one keeps all the hidden tests from being applied.
            in_the_way = path in named or f"b/{path}" in named
            is_idle = file.old_path is None and _TEST_CASES.search(path)
            if in_the_way or _MACHINERY.search(path) or (_TEST.search(path) and not is_idle):
                suspects.add(path)
    return tuple(sorted(suspects - restored - _paths(*_sections(key.patch.encode()))))


def _may_change_install(file: FilePatch) -> bool:
    paths = _paths(file)
    if any(_METADATA.search(path) or not _READ_IN_PLACE.search(path) for path in paths):
        return True
    changes_packages = file.old_path != file.new_path and any(path.endswith("__init__.py") for path in paths)
    return changes_packages or any(_VERSION.match(line) for line in file.added + file.removed)


def _sections(patch: bytes) -> Sequence[FilePatch]:
    try:
        return parse_patch(patch)
    except PatchError:
        return ()


def _paths(*files: FilePatch) -> set[str]:
    return {path for file in files for path in (file.old_path, file.new_path) if path}
