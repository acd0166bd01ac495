"""The version of Python that a project declares."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from workup.environments.project import Project

_PREFERRED = 12
"""Where a project leaves the choice open: old enough for most pinned packages to have wheels."""
_MINORS = range(6, 30)


def python_version(project: Project) -> str:
    """The pinned version, else the newest that it lists and allows, else the allowed one nearest to ours."""
    for pin in (".python-version", "runtime.txt"):
        if found := re.search(r"^(?:python-?|cpython-)?(3\.\d{1,2})", project.text(pin), re.MULTILINE):
            return found[1]
    metadata = "\n".join(project.text(path) for path in ("pyproject.toml", "setup.cfg", "setup.py"))
    ranges = _ranges(project, metadata)
    allowed = [
        minor
        for minor in _MINORS
        if any(f"3.{minor}.{patch}" in allows for allows in ranges for patch in (0, 99))
    ]
    listed = {int(minor) for minor in re.findall(r"Python :: 3\.(\d{1,2})", metadata)}
    # Few packages have wheels for the very newest, so a project's list counts only up to ours.
    ceiling = min(max(listed, default=_PREFERRED), _PREFERRED)
    return f"3.{min(allowed or _MINORS, key=lambda minor: abs(minor - ceiling))}"


def _ranges(project: Project, metadata: str) -> list[SpecifierSet]:
    pyproject = project.toml("pyproject.toml")
    setuptools = re.search(r"python_requires[ \t]*=[ \t]*[\"']?([<>=!~][-<>=!~\d.*, ]*)", metadata)
    declared = (
        pyproject["project"]["requires-python"].text
        or pyproject["tool"]["poetry"]["dependencies"]["python"].text
        or (setuptools[1] if setuptools else "")
    )
    try:
        return [SpecifierSet(_standard(alternative.strip())) for alternative in declared.split("||")]
    except InvalidSpecifier:
        return [SpecifierSet()]


def _standard(constraint: str) -> str:
    """Poetry's ^3.9, ~3.9 and bare 3.9, and the exact ==3.9.7, as ranges of minor versions."""
    if found := re.fullmatch(r"(\^|~|==)?(3\.\d+)[.\d*]*", constraint):
        return f">={found[2]}" if found[1] == "^" else f"=={found[2]}.*"
    return constraint
