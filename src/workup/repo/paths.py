"""Paths inside a tree: which are allowed, which look like tests, and how diffs spell them."""

import os
import posixpath
import re
from collections.abc import Iterator

MAX_PATH_BYTES, MAX_NAME_BYTES = 4000, 255

_ESCAPES = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_LETTERS = {byte: letter for letter, byte in _ESCAPES.items()}
# Other file systems take these for ".git" too.
_GIT_FOLDER = re.compile(r"(?:\.git|git~1)[. ]*(?:[:\\].*)?", re.IGNORECASE | re.DOTALL)
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# A `test` folder counts only at the top, or in Maven's layout: django/test/ is product code.
_TEST_PATH = re.compile(
    r"^(testing|test|spec)/|(^|/)(tests|__tests__|testdata|src/test)/"
    r"|(^|/)(test_[^/]*|tests|conftest)\.py$|_test\.(py|go)$|\.(test|spec)\.[cm]?[jt]sx?$"
)


def path_problem(path: str) -> str:
    """Why no file of a tree can have this path. Empty when one can."""
    parts = path.split("/")
    if path.startswith("/") or ".." in parts:
        return "is outside the repository"
    if any(_GIT_FOLDER.fullmatch(_INVISIBLE.sub("", part)) for part in parts):
        return "is inside .git"
    if "" in parts or "." in parts or "\0" in path:
        return "is not a file's name"
    encoded = os.fsencode(path)
    if len(encoded) > MAX_PATH_BYTES or max(map(len, encoded.split(b"/"))) > MAX_NAME_BYTES:
        return "is too long a name"
    return ""


def looks_like_test(path: str) -> bool:
    """A guess from the name, good enough for ranking. Judging asks the runner instead."""
    return bool(_TEST_PATH.search(path))


def parents(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def leads_outside(path: str, target: bytes) -> bool:
    """Whether a link at `path` names something beyond the tree, or in .git."""
    resolved = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(target)))
    return resolved != "." and bool(path_problem(resolved))


def quote(path: str) -> bytes:
    """The name as git writes it in a diff."""
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: _escape(match[0][0]), name)
    return name if escaped == name else b'"%s"' % escaped


def unquote(name: bytes) -> str:
    if len(name) > 1 and name[0] == name[-1] == ord('"'):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", lambda match: _unescape(match[1]), name[1:-1])
    return os.fsdecode(name)


def _escape(byte: int) -> bytes:
    return b"\\%c" % _LETTERS[byte] if byte in _LETTERS else b"\\%03o" % byte


def _unescape(code: bytes) -> bytes:
    return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])
