"""Find the one place in a file that some quoted lines mean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from workup.agent.replies.draft import PLACEHOLDER, EditError

_TAB = 4
_MOST_PLACES = 50


class NotFoundError(EditError):
    """The lines are nowhere in the file, as opposed to being in several places."""


@dataclass(frozen=True, slots=True)
class Splice:
    old: range
    new: list[str]
    note: str = ""


def find_splices(lines: list[str], search: list[str], replace: list[str]) -> list[Splice]:
    """In file order. What changes must match just once."""
    try:
        return [_find(lines, search, replace)]
    except NotFoundError:
        if not any(map(_is_elision, search)):
            raise
    searches, replacements = _between_elisions(search), _between_elisions(replace)
    if len(searches) != len(replacements):
        raise EditError("SEARCH and REPLACE leave out lines in different places")
    splices, start = [], 0
    for old, new in zip(searches, replacements, strict=True):
        if old == new and _filled(old) and (places := _occurrences(lines[start:], old, str.strip)):
            start += places[0] + len(old)  # It changes nothing, so it need only come before what follows.
        elif _filled(old):
            splice = _find(lines[start:], old, new, start)
            splices.append(Splice(splice.old, splice.new, "left-out lines were kept"))
            start = splice.old.stop
        elif _filled(new):
            raise EditError("REPLACE adds lines next to left-out ones, so their place is unclear")
    return splices


def reindent(new: list[str], quoted: Sequence[str], actual: Sequence[str]) -> list[str]:
    """Move `new` as `quoted` must move to become `actual`, in tabs if that is how `actual` is indented."""
    pairs = {(indent_of(given), indent_of(real)) for given, real in zip(quoted, actual, strict=True)}
    if all(given == real for given, real in pairs):
        return new
    shifts = {_width(real) - _width(given) for given, real in pairs}
    if len(shifts) > 1:
        levels = dict(pairs)
        if len(levels) < len(pairs) or any(indent_of(line) not in levels for line in _filled(new)):
            raise EditError("it matches only with uneven changes of indentation")
        return [levels[indent_of(line)] + line.lstrip() if line.strip() else line for line in new]
    shift, tabs = shifts.pop(), any("\t" in real for _, real in pairs)
    moved = []
    for line in new:
        width = _width(indent_of(line)) + shift
        if width < 0 and line.strip():
            raise EditError(f"`{line.strip()}` would lie left of the margin")
        indent = "\t" * (width // _TAB) + " " * (width % _TAB) if tabs else " " * width
        moved.append(indent + line.lstrip() if line.strip() else "")
    return moved


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _find(lines: list[str], search: list[str], replace: list[str], offset: int = 0) -> Splice:
    """Indentation tells no two places apart: a shifted block would land in the wrong one."""
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    filled, quoted = _filled(lines), _filled(search)
    is_unique = len(_occurrences(lines, search, str.strip)) == 1
    if is_unique and (exact := _occurrences(lines, search, str.rstrip)):
        return Splice(range(offset + exact[0], offset + exact[0] + len(search)), replace)
    if starts := _occurrences(filled, quoted, str.strip):
        first, start = _only([offset + numbers[start] for start in starts]), starts[0]
        old = range(first, offset + numbers[start + len(quoted) - 1] + 1)
        new = reindent(_trim_like(search, replace), quoted, filled[start : start + len(quoted)])
        return Splice(old, new, "indentation or blank lines differed")
    if len(quoted) == 1 and len(_filled(replace)) == 1:
        part = re.compile(rf"(?<!\w){re.escape(quoted[0].strip())}(?!\w)")
        if hits := [number for number, line in enumerate(lines) for _ in part.finditer(line)]:
            start = _only([offset + number for number in hits])
            line = part.sub(lambda _: _filled(replace)[0].strip(), lines[hits[0]])
            return Splice(range(start, start + 1), [line], "it matched part of a line")
    present = {line.strip() for line in filled}
    missing = next((line.strip() for line in quoted if line.strip() not in present), None)
    raise NotFoundError(
        f"the file has no line `{missing[:120]}`" if missing else "its lines are not in that order"
    )


def _occurrences(lines: list[str], wanted: list[str], form: Callable[[str], str]) -> list[int]:
    text, needle = ("\n".join(["", *map(form, each), ""]) for each in (lines, wanted))
    starts: list[int] = []
    position = text.find(needle)
    while position >= 0 and len(starts) < _MOST_PLACES:
        starts.append(text.count("\n", 0, position))
        position = text.find(needle, position + 1)
    return starts


def _only(starts: list[int]) -> int:
    if len(starts) > 1:
        places = ", ".join(str(start + 1) for start in islice(starts, 5))
        raise EditError(f"it is ambiguous, matching at lines {places}{', ...' * (len(starts) > 5)}")
    return starts[0]


def _trim_like(search: list[str], replace: list[str]) -> list[str]:
    """Blank lines around `search` matched nothing, so their copies around `replace` go."""

    def margin(lines: list[str]) -> int:
        return next((number for number, line in enumerate(lines) if line.strip()), len(lines))

    top, bottom = min(margin(search), margin(replace)), min(margin(search[::-1]), margin(replace[::-1]))
    return replace[top : len(replace) - bottom]


def _between_elisions(lines: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for line in lines:
        if _is_elision(line):
            parts.append([])
        else:
            parts[-1].append(line)
    return parts


def _is_elision(line: str) -> bool:
    return line.strip() in ("...", "…") or bool(PLACEHOLDER.match(line.strip()))


def _filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB))
