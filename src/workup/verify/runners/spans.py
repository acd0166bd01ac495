"""Where the test part lies in files that no library edits in place. Each finder gives spans in order."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Span(NamedTuple):
    key: bytes
    """What the same part is known by in another version of the file."""
    start: int
    end: int


_INI_HEADING = re.compile(rb"(?:^|(?<=\A\xef\xbb\xbf))\[([^\]\n]*)\]", re.MULTILINE)
_INI_TEST = re.compile(rb"(?:tool:)?pytest|tox(?::tox)?|testenv.*")
_POM_PART = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(plugin|skipTests|argLine|test(?:SourceDirectory|OutputDirectory|Resources)?"
    rb"|(?:maven\.test|surefire)\.[\w.]+)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_RUST_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|\bb?r(\#*)".*?(?:"\1|\Z)|"(?:\\.|[^"\\])*+"?|'(?:\\.[^']{0,9}|[^'\\])'"""
    rb"|(?P<mark>\#\[\s*(?:cfg\((?:all\()?\s*test\b[^\]]{0,200}|(?:\w+::)?test\s*)\])|(?P<sign>[][(){};,])",
    re.DOTALL,
)


def ini_spans(content: bytes) -> Iterator[Span]:
    headings = list(_INI_HEADING.finditer(content))
    ends = [*(heading.start() for heading in headings[1:]), len(content)]
    for heading, end in zip(headings, ends, strict=False):
        if _INI_TEST.fullmatch(heading[1].strip()):
            yield Span(heading[1].strip(), heading.start(), end)


def pom_spans(content: bytes) -> Iterator[Span]:
    for part in _POM_PART.finditer(content):
        plugin = re.search(rb"maven-(?:surefire|failsafe)-plugin", part[0])
        if part[1] and (part[1] != b"plugin" or plugin):
            yield Span(plugin[0] if plugin else part[1], *part.span())


def rust_spans(content: bytes) -> Iterator[Span]:
    """The items that are marked #[cfg(test)] or #[test]."""
    start, depth, key = None, 0, b""
    for token in _RUST_TOKEN.finditer(content):
        sign = token["sign"]
        if start is None:
            start, depth, key = token.start() if token["mark"] else None, 0, b""
        elif sign:
            depth += (sign in b"[({") - (sign in b"])}")
            key = key or (content[start : token.start()] if sign in b"{;" else b"")
            # A field ends at a comma, or at its owner's bracket. Commas also part an item's type parameters.
            is_field = (
                sign == b","
                and not depth
                and not re.search(
                    rb"\b(?:fn|impl|struct|enum|type|const|static|trait)\b",
                    content[start : min(token.start(), start + 400)],
                )
            )
            if depth < 0 or (depth == 0 and (sign in b"};" or is_field)):
                end = token.start() if depth < 0 else token.end()
                end += sign == b"}" and content[end : end + 1] == b";"
                yield Span(b" ".join((key or content[start:end]).split()), start, end)
                start = None
