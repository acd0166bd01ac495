"""Where the test part lies in files that no library edits in place. Each finder gives spans in order."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple


class Span(NamedTuple):
    key: bytes
    """What the same part is known by in another version of the file."""
    start: int
    end: int
    if_removed: Literal["append", "revert", "accept"] = "append"
    """Put it back at the end, revert the whole file, or leave it to show as a test that never reports."""


_INI_HEADING = re.compile(rb"(?:^|(?<=\A\xef\xbb\xbf))\[([^\]\n]*)\]", re.MULTILINE)
_INI_TEST = re.compile(rb"(?:tool:)?pytest|tox(?::tox)?|testenv.*")
_POM_PART = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(plugin|skipTests|argLine|test(?:SourceDirectory|OutputDirectory|Resources)?"
    rb"|(?:maven\.test|surefire)\.[\w.]+)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_PYTHON_TOKEN = re.compile(
    rb"""^[ \t]*+(?:async )?(?:def|class) (?P<name>\w+)|\#[^\n]*|(\"{3}|'{3})(?P<text>(?:\\.|.)*?)(?:\2|\Z)"""
    rb"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""",
    re.DOTALL | re.MULTILINE,
)
_RUST_TOKEN = re.compile(
    rb"""(?P<doc>(?://[/!][^\n]*\s*)++)|//[^\n]*|/\*.*?(?:\*/|\Z)|\bb?r(\#*)".*?(?:"\2|\Z)"""
    rb"""|"(?:\\.|[^"\\])*+"?|'(?:\\.[^']{0,9}|[^'\\][\x80-\xbf]{0,3})'|(?P<sign>[][(){};,])"""
    rb"|(?P<mark>(?:\#\[[^\]]{0,200}\]\s*){0,8}?\#\[(?:cfg\((?:all\()?test\b[^\]]{0,200}|(?:\w+::)?test)\])",
    re.DOTALL,
)
_RUST_ITEM = re.compile(rb"\b(?:fn|impl|struct|enum|type|const|static|trait|mod|macro_rules)\b\W*(\w*)")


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
            yield Span(plugin[0] if plugin else part[1], *part.span(), "revert")


def doctest_spans(content: bytes) -> Iterator[Span]:
    """Of each docstring, all from its first example on."""
    owner = b""
    for token in _PYTHON_TOKEN.finditer(content):
        owner = token["name"] or owner
        if (offset := (token["text"] or b"").find(b">>> ")) >= 0:
            yield Span(owner, token.start("text") + offset, token.end("text"), "accept")


def rust_spans(content: bytes) -> Iterator[Span]:
    """The items that are marked #[cfg(test)] or #[test], and the examples in documentation."""
    tokens = _RUST_TOKEN.finditer(content)
    for token in tokens:
        if token["mark"]:
            yield _rust_item(content, token, tokens)
        elif (doc := token["doc"] or b"").count(b"```") > 1:
            item = _RUST_ITEM.search(content, token.end(), token.end() + 400)
            key = item[1] if item and doc.startswith(b"///") else b"!"
            yield Span(key, token.start() + doc.find(b"```"), token.start() + doc.rfind(b"```") + 3, "accept")


def _rust_item(content: bytes, mark: re.Match[bytes], tokens: Iterator[re.Match[bytes]]) -> Span:
    depth, end = 0, len(content)
    head = re.split(rb"[{;,]", content[mark.end() : mark.end() + 400])[0]
    # A field or a variant ends at a comma, or at its owner's bracket.
    endings = b"};" if _RUST_ITEM.search(head) else b"};,"
    for token in tokens:
        if sign := token["sign"]:
            depth += (sign in b"[({") - (sign in b"])}")
            if depth < 0 or (depth == 0 and sign in endings):
                end = token.start() if depth < 0 else token.end() + content.startswith(b"};", token.start())
                break
    name = re.sub(rb"#\[[^\]]*\]|\s", b"", head)
    return Span(name, mark.start(), end, "append" if _RUST_ITEM.search(head) else "accept")
