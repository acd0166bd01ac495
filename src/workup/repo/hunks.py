"""Reading one hunk, whose header may be wrong. unidiff and git trust the header and lose lines."""

import re
from collections.abc import Sequence

from workup.repo.patch import Hunk, Line

_HEADER = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *(?:@@+|$)(.*)")
_BOUNDARY = re.compile(rb"@@|diff -|Index: |From [0-9a-f]{40}|Binary files |Only in |```|~~~|\*\*\* ")
_BLANK = (b"\n", b"\r\n")


def starts_file(lines: Sequence[bytes], at: int) -> bool:
    """Whether this is a `---` header, not the removal of a line that starts with two dashes."""
    return (
        lines[at].startswith(b"--- ")
        and at + 2 < len(lines)
        and lines[at + 1].startswith(b"+++ ")
        and lines[at + 2].startswith(b"@@")
    )


def read_hunk(lines: Sequence[bytes], at: int) -> tuple[Hunk, int]:
    """The hunk whose header is at `at`, and where whatever follows it starts."""
    end = at + 1
    while end < len(lines) and not _BOUNDARY.match(lines[end]) and not starts_file(lines, end):
        end += 1
    body = lines[at + 1 : end]
    header = _HEADER.match(lines[at].rstrip())
    if not header:
        heading = lines[at].rpartition(b"@@")[2].strip()
        return Hunk(None, _lines(_recounted(body)), heading), end
    counted = _counted(body, int(header[2] or 1), int(header[3] or 1))
    parsed = _lines(_recounted(body) if counted is None else counted)
    # With no old lines, the number is that of the line before the hunk.
    start = int(header[1]) - any(kind != "+" for kind, _ in parsed)
    return Hunk(max(start, 0), parsed, header[4].strip(), miscounted=counted is None), end


def _counted(body: Sequence[bytes], old: int, new: int) -> Sequence[bytes] | None:
    """The lines that the header announces, if it is right."""
    size = 0
    while size < len(body) and (old > 0 or new > 0 or body[size].startswith(b"\\")):
        mark = body[size][:1]
        old -= mark not in b"+\\"
        new -= mark not in b"-\\"
        size += 1
    if old or new:
        return None
    for at in range(size, len(body)):
        if _is_signature(body, at) or not _is_marked(body[at]):
            break
        if body[at].strip():
            return None
    return body[:size]


def _recounted(body: Sequence[bytes]) -> Sequence[bytes]:
    """Up to the last change and the context after it. An unmarked line before that has lost its space."""
    limit = next((at for at in range(len(body)) if _is_signature(body, at)), len(body))
    size = max((at + 1 for at in range(limit) if body[at][:1] in b"+-"), default=0)
    while size < limit and _is_marked(body[size]):
        size += 1
    while size and body[size - 1] in _BLANK:
        size -= 1
    return body[:size]


def _is_marked(line: bytes) -> bool:
    return line[:1] in b" +-\\" or line in _BLANK


def _is_signature(body: Sequence[bytes], at: int) -> bool:
    """The end of a mail from `git format-patch`."""
    return body[at].rstrip() == b"--" and at + 1 < len(body) and body[at + 1][:1].isdigit()


def _lines(body: Sequence[bytes]) -> tuple[Line, ...]:
    lines: list[Line] = []
    for line in body:
        if line.startswith(b"\\"):
            if lines:
                lines[-1] = Line(lines[-1].kind, lines[-1].text.removesuffix(b"\n"))
        elif line[:1] in b" +-":
            lines.append(Line(chr(line[0]), line[1:]))
        else:
            lines.append(Line(" ", line))
    return tuple(lines)
