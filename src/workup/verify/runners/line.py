"""As much of a shell command as it takes to recognise a test runner and change its arguments."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from workup.sandbox.protocol import ROOT

_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\r?\n|\#[^\n]*)*+"""
    r"""(?:\d?[<>]++&?[ ]*+[^\s;&|()]+|(?P<operator>[;&|()\n])"""
    r"""|(?P<word>(?:\$\([^()]*\)|[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:\\.|[^"\\])*+")++)|.|\Z)"""
)
_LAUNCHER = re.compile(
    r"(?:\w+=\S*|env|exec|time|nice|then|else|do|xvfb-run|timeout \d\S*|cross-env|npx|bunx|c8|nyc|p?npm exec"
    r"|(?:uv|poetry|pipenv|pdm|pixi|coverage) run|(?:pypy|python)[\d.]*) "
    r"(?:(?:-[WX]|--(?:with|extra|group|python|source|rcfile)) \S+ |-\S+ )*"
)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without its quotes."""
    typed: str


@dataclass(frozen=True, slots=True)
class Call:
    """One program and its arguments, past variables and launchers such as `uv run` and `python -m`."""

    program: Word
    words: Sequence[Word]
    folder: str
    """Where it runs, from the repository's root, which is "" itself."""
    embed: Callable[[str], str]
    """The whole command, with other shell text in place of this call."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.program.text)

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words]

    def positionals(self, valued: Collection[str]) -> list[str]:
        """The arguments that are neither options nor the values of those that are `valued`."""
        return [self.words[index].text for index in self._positions(valued)]

    def values(self, *options: str) -> list[str]:
        pairs = zip(self.arguments, [*self.arguments[1:], ""], strict=False)
        split = (word.split("=", 1) if "=" in word else (word, following) for word, following in pairs)
        return [value for option, value in split if option in options]

    def path(self, argument: str) -> str:
        """From the repository's root."""
        path = posixpath.normpath(posixpath.join(ROOT, self.folder, argument))
        return "" if path == ROOT else path.removeprefix(f"{ROOT}/")

    def relative(self, path: str) -> str:
        """The argument for a path from the repository's root. It never looks like an option."""
        return "./" + posixpath.relpath(f"{ROOT}/{path}", f"{ROOT}/{self.folder}")

    def script(self, redirect: str = "") -> str:
        return self.embed(" ".join(word.typed for word in (self.program, *self.words)) + redirect)

    def plus(self, *arguments: str, at: int | None = None) -> Self:
        at = len(self.words) if at is None else at
        added = (Word(text, shlex.quote(text)) for text in arguments)
        return replace(self, words=[*self.words[:at], *added, *self.words[at:]])

    def without_positionals(self, valued: Collection[str], keep: int = 0) -> Self:
        return self._without(self._positions(valued)[keep:])

    def without_options(self, *flags: str, valued: Collection[str] = ()) -> Self:
        dropped = {*flags, *valued}
        pairs = enumerate(zip(self.arguments, ["", *self.arguments], strict=False))
        return self._without(
            i for i, (word, last) in pairs if word.split("=")[0] in dropped or last in valued
        )

    def _without(self, positions: Iterable[int]) -> Self:
        dropped = set(positions)
        return replace(self, words=[word for index, word in enumerate(self.words) if index not in dropped])

    def _positions(self, valued: Collection[str]) -> list[int]:
        pairs = enumerate(zip(self.arguments, ["", *self.arguments], strict=False))
        return [index for index, (word, last) in pairs if word[:1] != "-" and last not in valued]


def calls_in(line: str, folder: str = "", embed: Callable[[str], str] = str) -> list[Call]:
    calls = []
    for tokens in _commands(line):
        tokens = tokens[_launchers([_word(token).text for token in tokens]) :]
        program, *words = map(_word, tokens)
        call = Call(program, words, folder, _between(line, tokens[0].start("word"), tokens[-1].end(), embed))
        if call.name == "cd" and words:
            folder = "" if "$" in words[0].text else call.path(words[0].text)
        calls.append(call)
    return calls


def _between(line: str, start: int, end: int, embed: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: embed(line[:start] + text + line[end:])


def _word(token: re.Match[str]) -> Word:
    typed = token["word"]
    return Word(typed if "$(" in typed else "".join(shlex.split(typed)), typed)


def _commands(line: str) -> list[list[re.Match[str]]]:
    commands: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(line):
        if token["word"]:
            commands[-1].append(token)
        elif token["operator"]:
            commands.append([])
    return [command for command in commands if command]


def _launchers(words: Sequence[str]) -> int:
    """How many words come before the program."""
    names = (word if "=" in word else posixpath.basename(word) for word in words)
    text, position = " ".join(re.sub(r"\s", "_", name) for name in names), 0
    while match := _LAUNCHER.match(text, position):
        position = match.end()
    return text.count(" ", 0, position)
