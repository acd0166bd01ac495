"""Fences, and the paths that label them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_MARKDOWN = re.compile(r"\b(md|markdown)\b", re.IGNORECASE)
_LONGEST_LABEL = 400
_LABEL = re.compile(
    r"(?:[#/*>-]+ +|\d+\. +)?\**(?:(?:new )?(?:file|path|filename)\**:\** *)?(.*)", re.IGNORECASE
)
_FILE_NAME = re.compile(
    r"[\w./@+\[\]-]*[./][\w./@+\[\]-]*\w|[\w./-]+( [\w./-]+){1,3}\.[a-z]{1,4}|[A-Z][a-z]+file"
)


@dataclass(frozen=True, slots=True)
class Fenced:
    lines: list[str]
    info: str
    lead: list[str]
    """The prose between the fence before and this one."""


def reply_lines(reply: str) -> list[str]:
    return re.split(r"\r?\n", reply.encode(errors="replace").decode("utf-8-sig").rstrip("\r\n"))


def fenced_blocks(lines: list[str]) -> Iterator[Fenced]:
    """A fence that is never closed runs to the end: a stop string may have taken its last line."""
    position = lead = 0
    while position < len(lines):
        if opening := FENCE.fullmatch(lines[position]):
            indent, info = opening[1], opening[3].strip()
            is_markdown = _MARKDOWN.search(" ".join([*lines[max(lead, position - 2) : position], info]))
            end = _closing(lines, position + 1, indent + opening[2], bool(is_markdown))
            body = [line.removeprefix(indent) for line in lines[position + 1 : end]]
            yield Fenced(body, info, lines[lead:position])
            position, lead = end, end + 1
        position += 1


def _closing(lines: list[str], start: int, fence: str, is_markdown: bool) -> int:
    """Models nest fences of one length. An inner one names a language, or stands where examples begin."""
    depth = 0
    for position in range(start, len(lines)):
        if lines[position].startswith(fence):
            before, after = lines[position - 1].strip(), "".join(lines[position + 1 : position + 2]).strip()
            begins_example = is_markdown and depth == 0 and after and before[-1:] in ("", ":")
            depth += 1 if lines[position].strip("`~ \t") or begins_example else -1
            if depth < 0:
                return position
    return len(lines)


def path_label(line: str, known: Sequence[str]) -> str:
    """The path, if the line is one, however it is decorated. Else ""."""
    if len(line) > _LONGEST_LABEL:
        return ""
    label = _LABEL.fullmatch(line.strip())
    path = (
        (label[1] if label else "").strip("`*\"': ").replace("\\_", "_").replace("\\", "/").removeprefix("./")
    )
    if path in known:
        return path
    is_sentence = " " in path and ("/" not in path or path[0].isupper())
    return path if _FILE_NAME.fullmatch(path) and not is_sentence else ""


def paths_in(prose: list[str], known: Sequence[str]) -> list[str]:
    words = {word.rstrip(".") for line in prose for word in re.findall(r"[\w./-]+", line)}
    return [path for path in known if path in words]
