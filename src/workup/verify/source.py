"""A rough reading of source text in any language: words, definitions and changed lines."""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workup.core.files import File
from workup.repo.diff import write_patch
from workup.repo.parse import parse_patch
from workup.repo.snapshot import Snapshot

CODE = (".py", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt")
DEFINITION = re.compile(
    rb"([ \t]*)(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final) )*"
    rb"(?:(?:def|class|fn|function\*?|struct|enum|trait|impl|interface|type|func(?: \([^)]{0,80}\))?) (\w+)"
    rb"|(?<=public )[\w<>\[\], ]{0,80}?(\w+)\()"
)
LITERAL = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|(?<![\w.])(\d+(?:\.\d+)?)\b""")
_ASSIGNMENT = re.compile(rb"(?:(?:export|const|let|var) )*(\w+)(?:: [^=]{1,80})? = ")
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_TO_SPACES = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))


def words(text: bytes) -> set[str]:
    return set(text.translate(_TO_SPACES).decode().split())


def text_of(file: File | None) -> bytes:
    return file.content if file else b""


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    start: int
    """The index of its first line, decorators included."""


def enclosing(lines: Sequence[bytes], at: int) -> Iterator[Definition]:
    """The definitions that hold a line, innermost first. Goes by indentation."""
    depth = 1000
    for index in range(min(at, len(lines) - 1), -1, -1):
        line = lines[index]
        code = line.lstrip()
        indent = len(line) - len(code)
        if indent >= depth or not code or code.startswith((b"#", b"//", b")", b"]")):
            continue
        depth = indent
        if found := DEFINITION.match(line):
            start = index
            while start and lines[start - 1].lstrip().startswith(b"@"):
                start -= 1
            yield Definition((found[2] or found[3]).decode(), start)
        elif not indent and (found := _ASSIGNMENT.match(line)):
            yield Definition(found[1].decode(), index)
        if not indent:
            return


@dataclass(frozen=True, slots=True)
class Edit:
    """How one file changed."""

    added: Sequence[bytes]
    removed: Sequence[bytes]
    places: Sequence[int]
    """Indices of the old lines that were removed, or that new ones follow."""


def edit_of(snapshot: Snapshot, path: str, file: File | None) -> Edit:
    sections = parse_patch(write_patch(snapshot, {path: file}))
    places = []
    for hunk in (hunk for section in sections for hunk in section.hunks):
        at, previous = hunk.start or 0, " "
        for kind, _ in hunk.lines:
            if kind != " " and previous == " ":
                places.append(at if kind == "-" else max(at - 1, 0))
            at, previous = at + (kind != "+"), kind
    added = [line for section in sections for line in section.added]
    return Edit(added, [line for section in sections for line in section.removed], places)


def short_name(test: str) -> str:
    """The function in a test id of any runner: `a.py::B::test_c[1]`, `test_c (a.B)` and `a.B.test_c` give `test_c`."""
    return re.split(r"::|[.:]| > ", re.split(r"\[| \(", test, maxsplit=1)[0])[-1].strip()


def test_source(content: bytes, test: str) -> bytes:
    """The lines of a test within its file, or nothing if its name is not there."""
    name = re.escape(short_name(test).encode(errors="replace"))
    head = rb"^([ \t]*)[^\n]{0,40}?(?:(?:def|func|fn|void) %s\b|\(['\"`]%s['\"`])" % (name, name)
    lines = content.splitlines(keepends=True)
    blocks = []
    for found in list(re.finditer(head, content, re.MULTILINE))[:3]:
        start = content.count(b"\n", 0, found.start())
        deeper = re.compile(rb"\s*$|%s[\s)\]]" % found[1])
        end = next((at for at in range(start + 1, len(lines)) if not deeper.match(lines[at])), len(lines))
        while start and lines[start - 1].strip():  # Decorators, with the cases that they list.
            start -= 1
            if DEFINITION.match(lines[start]):
                start = next(at for at in range(start + 1, len(lines)) if not deeper.match(lines[at]))
                break
        blocks += lines[start:end]
    return b"".join(blocks)


def code_only(text: bytes) -> str:
    """Without whole-line comments and interactive examples. Long lines are cut, which bounds the cost of patterns."""
    lines = text.decode(errors="replace").splitlines()
    return "\n".join(line[:400] for line in lines if not line.lstrip().startswith(("#", "//", ">>>")))


def literals(code: str) -> list[str]:
    """Strings, each after one quotation mark, and numbers."""
    return [number or f"'{text[1:-1]}" for text, number in LITERAL.findall(code)]
