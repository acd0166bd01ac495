"""What a patch does to the product's code, in the form that votes compare.

A replay reads a hundred thousand patches, so this skims well-formed diffs instead of parsing them in full.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from workup.core.digest import digest
from workup.repo.paths import looks_like_test

MAX_LINES = 500
"""Votes compare this many changed lines of a patch. Its key covers them all."""

_FILE_HEADER = re.compile(rb"\n--- (.*)\n\+\+\+ ([^\t\r\n]*).*")
_HUNK_START = re.compile(rb"@@ -(\d{1,9})")
_PROSE = re.compile(rb"^docs?/|\.(?:md|rst|txt)$")
_SLASH_COMMENTS = tuple(b".c .cc .cpp .cs .go .h .hpp .java .js .jsx .kt .rs .ts .tsx".split())
_DOCSTRING = re.compile(rb'"""[^"]*(?:"(?!"")[^"]*)*"""')
_WORD = re.compile(rb"\w+")


@dataclass(frozen=True, slots=True)
class Edit:
    key: str
    """Equal for patches that change the same lines, comments and white space aside."""
    lines: frozenset[bytes]
    """Those added and removed, each after its sign, without comments, docstrings or white space."""
    words: frozenset[bytes]
    """The names, keywords and numbers in the added lines."""
    places: frozenset[tuple[bytes, int]]
    """The path and line number, on the base tree, of each change."""


@lru_cache(maxsize=512)
def read_edit(patch: bytes) -> Edit:
    added: list[bytes] = []
    removed: list[bytes] = []
    places: list[tuple[bytes, int]] = []
    sections = _product_sections(patch)
    for path, body in sections:
        comment = b"//" if path.endswith(_SLASH_COMMENTS) else b"#"
        number = 0
        for line in body.split(b"\n"):
            sign = line[:1]
            if sign == b" " or not sign:
                number += 1
            elif sign in b"+-":
                if code := (b" " + line[1:].strip()).partition(b" " + comment)[0].strip():
                    (added if sign == b"+" else removed).append(code)
                    places.append((path, number))
                number += sign == b"-"
            elif start := _HUNK_START.match(line):
                number = int(start[1])
    new, old = b"\n".join(added), b"\n".join(removed)
    key = digest(_squeezed(new), _squeezed(old), *(path for path, _ in sections))
    new, old = _DOCSTRING.sub(b"", new), _DOCSTRING.sub(b"", old)
    lines = [
        sign + line
        for sign, text in ((b"+", new), (b"-", old))
        for line in _squeezed(text).split()[:MAX_LINES]
    ]
    return Edit(
        key,
        frozenset(lines),
        frozenset(_WORD.findall(new, 0, 100 * MAX_LINES)),
        frozenset(places[:MAX_LINES]),
    )


def _product_sections(patch: bytes) -> list[tuple[bytes, bytes]]:
    """Path and hunks. Tests, prose and new scripts at the top count only in a patch that has nothing else."""
    parts = _FILE_HEADER.split(b"\n" + patch)
    product: list[tuple[bytes, bytes]] = []
    rest: list[tuple[bytes, bytes]] = []
    for old, new, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = old.strip().removeprefix(b"a/") if new == b"/dev/null" else new.removeprefix(b"b/")
        scratch = old.startswith(b"/dev/null") and b"/" not in path
        is_beside = scratch or _PROSE.search(path) or looks_like_test(path.decode(errors="replace"))
        (rest if is_beside else product).append((path, body))
    return sorted(product or rest) or [(b"", patch)]


def _squeezed(lines: bytes) -> bytes:
    return lines.translate(None, b" \t\r\f\v")
