"""Writing a change as a patch that plain `git apply` takes, whatever its bytes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from workup.core.files import SYMLINK, Change, File
from workup.repo.apply import Tree
from workup.repo.binary import write_literal
from workup.repo.pack import object_id
from workup.repo.patch import split_lines
from workup.repo.paths import quote

CONTEXT = 3
_SMALL = 40_000
"""difflib is quadratic, so it gets only stretches with at most this many pairs of lines."""


class _Gap(NamedTuple):
    """Old lines, and the new lines that replace them."""

    old: range
    new: range


def write_patch(snapshot: Tree, change: Change) -> bytes:
    """Empty when nothing differs. A renamed file is written as deleted and added."""
    sections = []
    for path, new in sorted(change.items()):
        old = snapshot.file(path)
        if old and new and (old.mode == SYMLINK) != (new.mode == SYMLINK):
            sections += [_section(path, old, None), _section(path, None, new)]
        elif old != new:
            sections.append(_section(path, old, new))
    return b"".join(sections)


def _section(path: str, old: File | None, new: File | None) -> bytes:
    old_name, new_name = quote(f"a/{path}"), quote(f"b/{path}")
    header = b"diff --git %s %s\n" % (old_name, new_name)
    if old and new:
        header += b"old mode %o\nnew mode %o\n" % (old.mode, new.mode) if old.mode != new.mode else b""
    elif file := old or new:
        header += b"%s file mode %o\n" % (b"deleted" if old else b"new", file.mode)
    before, after = (file.content if file else b"" for file in (old, new))
    if old and new and before == after:
        return header
    is_binary = b"\0" in before or b"\0" in after
    digits = 40 if is_binary else 10  # Git applies a binary patch only with the whole ids.
    ids = ((object_id(file.content) if file else "0" * 40)[:digits] for file in (old, new))
    mode = b" %o" % old.mode if old and new and old.mode == new.mode else b""
    header += b"index %s%s\n" % ("..".join(ids).encode(), mode)
    if is_binary:
        return header + b"GIT binary patch\n" + write_literal(after) + write_literal(before)
    if before == after:
        return header
    tab = b"\t" if " " in path else b""
    header += b"--- %s\n" % (old_name + tab if old else b"/dev/null")
    header += b"+++ %s\n" % (new_name + tab if new else b"/dev/null")
    return header + b"".join(_hunks(split_lines(before), split_lines(after)))


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
    groups: list[list[_Gap]] = []
    for gap in _gaps(old, new, _Gap(range(len(old)), range(len(new)))):
        if not groups or gap.old.start - groups[-1][-1].old.stop > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(gap)
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(CONTEXT, first.old.start), min(CONTEXT, len(old) - last.old.stop)
        done = first.old.start - lead
        old_span = _span(done, last.old.stop + trail)
        yield b"@@ -%s +%s @@\n" % (old_span, _span(first.new.start - lead, last.new.stop + trail))
        for gap in group:
            yield from _marked(b" ", old[done : gap.old.start])
            yield from _marked(b"-", old[gap.old.start : gap.old.stop])
            yield from _marked(b"+", new[gap.new.start : gap.new.stop])
            done = gap.old.stop
        yield from _marked(b" ", old[done : done + trail])


def _span(start: int, stop: int) -> bytes:
    return b"%d" % stop if stop - start == 1 else b"%d,%d" % (start + (stop > start), stop - start)


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _gaps(old: Sequence[bytes], new: Sequence[bytes], within: _Gap, depth: int = 4) -> Iterator[_Gap]:
    """What differs, in order. A long stretch is first cut at the lines that occur once on each side."""
    left, right = within
    while left and right and old[left[0]] == new[right[0]]:
        left, right = left[1:], right[1:]
    while left and right and old[left[-1]] == new[right[-1]]:
        left, right = left[:-1], right[:-1]
    if not left and not right:
        return
    ours, theirs = old[left.start : left.stop], new[right.start : right.stop]
    if len(left) * len(right) <= _SMALL:
        for tag, i, i_end, j, j_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
            if tag != "equal":
                yield _Gap(left[i:i_end], right[j:j_end])
    elif depth and (anchors := _anchors(ours, theirs)):
        i = j = 0
        for i_end, j_end in (*anchors, (len(left), len(right))):
            if ours[i:i_end] != theirs[j:j_end]:
                yield from _gaps(old, new, _Gap(left[i:i_end], right[j:j_end]), depth - 1)
            i, j = i_end + 1, j_end + 1
    else:
        yield _Gap(left, right)


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The longest run of unique lines that keep their order: patience sorting."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    tails: list[int] = []
    links: dict[int, tuple[int, int]] = {}
    for i, line in enumerate(old):
        if (j := places.get(line, -1)) >= 0:
            length = bisect_left(tails, j)
            links[j] = (i, tails[length - 1] if length else -1)
            tails[length : length + 1] = [j]
    anchors, j = [], tails[-1] if tails else -1
    while j >= 0:
        anchors.append((links[j][0], j))
        j = links[j][1]
    return anchors[::-1]
