"""Applying hunks to one file's bytes. What they do not touch is kept, byte for byte."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass

from workup.repo.patch import Hunk, Line, PatchError, split_lines
from workup.repo.place import Block, Text, bare, blocks_of, indent


@dataclass(frozen=True, slots=True)
class _Edit:
    start: int
    end: int
    lines: list[bytes]


def apply_hunks(content: bytes, hunks: Sequence[Hunk], *, exact: bool) -> tuple[bytes, list[str]]:
    """The new content, and notes on what was mended. With `exact`, a hunk may move but not drift."""
    names_bom = any(line.startswith(BOM_UTF8) for hunk in hunks for line in hunk.old[:1])
    bom = BOM_UTF8 if content.startswith(BOM_UTF8) and not names_bom else b""
    text = Text(split_lines(content.removeprefix(bom)))
    edits: list[_Edit] = []
    notes, shift = [], 0
    for number, hunk in enumerate(hunks, 1):
        blocks = list(blocks_of(hunk))
        if not blocks:
            continue
        try:
            hunk, starts, note = _place(text, hunk, blocks, shift)
            if note and exact:
                raise PatchError("no longer matches exactly")
        except PatchError as error:
            raise PatchError(f"hunk {number} {error}") from None
        edits += _edits(text, hunk, starts)
        if hunk.start is not None:
            shift = starts[0] - blocks[0].offset - hunk.start
        notes += [f"hunk {number} {note}"] if note else []
        notes += [f"hunk {number} was recounted"] if hunk.miscounted else []
    result = _splice(text.lines, edits)
    return (bom + result.removeprefix(bom) if result else b""), notes


def _place(text: Text, hunk: Hunk, blocks: Sequence[Block], shift: int) -> tuple[Hunk, list[int], str]:
    """The hunk as it fits the file, where each of its blocks starts, and a note if it did not match."""
    old, note = hunk.old, ""
    if not old:
        return hunk, [_place_without_context(text, hunk)], note
    stated = () if hunk.start is None else (hunk.start + shift, hunk.start)
    start = next((at for at in stated if text.holds(old, at)), None)
    if start is None and (places := text.find(old)):
        start = text.choose([at for at in places if text.holds(old, at)] or places, hunk)
        if not text.holds(old, start):
            hunk, note = _reindented(text, hunk, start), f"matched at line {start + 1}, white space aside"
    if _is_applied(text, hunk, start):
        raise PatchError("is already applied")
    if start is not None:
        return hunk, [start + block.offset for block in blocks], note
    starts = [text.place_drifted(old, block) for block in blocks]
    if starts != sorted(starts):
        raise PatchError("does not match: the file has its lines in another order")
    return hunk, starts, f"applied at line {starts[0] + 1}, where its context has drifted"


def _place_without_context(text: Text, hunk: Hunk) -> int:
    if not text.lines:
        return 0
    if hunk.start is None or hunk.start > len(text.lines):
        raise PatchError("has no context, and no line number within the file")
    return hunk.start


def _is_applied(text: Text, hunk: Hunk, start: int | None) -> bool:
    """Whether the file already reads as the hunk would leave it, so that applying it would double lines."""
    old, new = hunk.old, hunk.new
    if start is None:
        return len(new) > 2 and new[0] == old[0] and any(text.holds(new, at) for at in text.find(new))
    # Context on one side only still matches after an insertion.
    return len(new) > len(old) and (
        (hunk.lines[-1].kind == "+" and text.holds(new, start))
        or (hunk.lines[0].kind == "+" and text.holds(new, start + len(old) - len(new)))
    )


def _reindented(text: Text, hunk: Hunk, start: int) -> Hunk:
    """Move the added lines as far as the old ones had to move, which must be the same for all."""
    pairs = [
        (indent(line), indent(text.lines[at])) for at, line in enumerate(hunk.old, start) if line.strip()
    ]
    theirs, ours = min(pairs, key=lambda pair: len(pair[0]), default=(b"", b""))
    while theirs and theirs[-1:] == ours[-1:]:
        theirs, ours = theirs[:-1], ours[:-1]
    added = [line for kind, line in hunk.lines if kind == "+" and line.strip()]
    is_even = all(given.startswith(theirs) and ours + given[len(theirs) :] == real for given, real in pairs)
    if not is_even or not all(line.startswith(theirs) for line in added):
        raise PatchError(f"is indented unlike the file at line {start + 1}")
    lines = (Line(kind, ours + line[len(theirs) :] if line.strip() else line) for kind, line in hunk.lines)
    return Hunk(hunk.start, tuple(lines), hunk.heading, hunk.miscounted)


def _edits(text: Text, hunk: Hunk, starts: Sequence[int]) -> list[_Edit]:
    old, edits = hunk.old, []
    for block, start in zip(blocks_of(hunk), starts, strict=True):
        end, added = start + len(block.removed), block.added
        # Added lines keep their ends, unless a neighbour shows that the patch and the file differ in them.
        step = 0 if block.removed or not block.offset else -1
        theirs = _ending(old, block.offset + step) or _ending(old, block.offset - 1)
        ours = _ending(text.lines, start + step) or _ending(text.lines, start - 1)
        if ours and theirs != ours and (theirs or not old):
            added = [bare(line) + ours if line.endswith(b"\n") else line for line in added]
        # A file without a final newline stays so, unless the patch speaks of it.
        if added and end == len(text.lines) > 0 and not _ending(text.lines, end - 1):
            unmarked = not old or old[-1].endswith(b"\n")
            added = [*added[:-1], bare(added[-1])] if unmarked else added
        edits.append(_Edit(start, end, added))
    return edits


def _ending(lines: Sequence[bytes], at: int) -> bytes:
    line = lines[at] if 0 <= at < len(lines) else b""
    return line[len(bare(line)) :] if line.endswith(b"\n") else b""


def _splice(lines: Sequence[bytes], edits: Sequence[_Edit]) -> bytes:
    result: list[bytes] = []
    done, previous = 0, None
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done or edit == previous:
            raise PatchError(f"two hunks change line {edit.start + 1}")
        result += [*lines[done : edit.start], *edit.lines]
        done, previous = edit.end, edit
    result += lines[done:]
    newline = _ending(lines, 0) or b"\n"
    return b"".join([line if line.endswith(b"\n") else line + newline for line in result[:-1]] + result[-1:])
