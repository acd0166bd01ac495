"""As much of a shell command as it takes to recognise a test runner and add to its arguments."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from workup.core.errors import InputError
from workup.sandbox.protocol import ROOT

_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\r?\n|\#[^\n]*)*+"""
    r"""(?:(?P<redirect>\d?[<>]+&?[ ]*[^\s;&|()]+)|(?P<operator>&&|\|\||[;&|()\n])"""
    r"""|(?P<word>(?:\$\([^()]*\)|[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:\\.|[^"\\])*+")++)|(?P<other>\S)|\Z)"""
)
_LAUNCHER = re.compile(
    r"(?:\w+=\S*|env|exec|time|nice|xvfb-run|timeout \d\S*|cross-env|npx|bunx|c8|nyc|pnpm exec|npm exec"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pixi|coverage) run|(?:pypy|python)[\d.]*(?: -[WX] \S+)*) "
    r"(?:-\S+ )*"
)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without its quotes."""
    typed: str


@dataclass(frozen=True, slots=True)
class Call:
    """One program and its arguments, past variables and launchers such as `uv run` and `python -m`."""

    before: str
    program: str
    """Its path or module name."""
    words: Sequence[Word]
    after: str
    folder: str
    """Where it runs, from the repository's root: "" or a relative path."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.program)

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
        """From the repository's root, which is "" itself."""
        path = posixpath.normpath(posixpath.join(ROOT, self.folder, argument))
        return "" if path == ROOT else path.removeprefix(f"{ROOT}/")

    def relative(self, path: str) -> str:
        """The argument for a path from the repository's root. It never looks like an option."""
        return f"./{posixpath.relpath(f'{ROOT}/{path}', f'{ROOT}/{self.folder}')}"

    def script(self, kept: Iterable[Word], extra: Iterable[str] = ()) -> str:
        words = [self.before, *(word.typed for word in kept), *map(shlex.quote, extra)]
        return " ".join(words) + self.after

    def without_positionals(self, valued: Collection[str], keep: int = 0) -> list[Word]:
        dropped = set(self._positions(valued)[keep:])
        return [word for index, word in enumerate(self.words) if index not in dropped]

    def without_options(self, *options: str, valued: Collection[str] = ()) -> "Call":
        """`options` take no value, except after an equals sign."""
        pairs = zip(self.words, ["", *self.arguments], strict=False)
        dropped = {*options, *valued}
        kept = [
            w for w, previous in pairs if w.text.partition("=")[0] not in dropped and previous not in valued
        ]
        return Call(self.before, self.program, kept, self.after, self.folder)

    def _positions(self, valued: Collection[str]) -> list[int]:
        pairs = enumerate(zip(self.arguments, ["", *self.arguments], strict=False))
        return [index for index, (word, previous) in pairs if word[:1] != "-" and previous not in valued]


def calls_in(line: str, folder: str = "") -> list[Call]:
    calls = []
    for tokens in _commands(line):
        words = [
            Word(shlex.split(token["word"])[0] if _is_quoted(token) else token["word"], token["word"])
            for token in tokens
        ]
        start = _launchers(words)
        before, after = line[: tokens[start].end()], line[tokens[-1].end() :]
        call = Call(before, words[start].text, words[start + 1 :], after, folder)
        if call.program == "cd" and call.words:
            folder = call.path(call.arguments[0])
        calls.append(call)
    return calls


def _is_quoted(token: re.Match[str]) -> bool:
    return "$(" not in token["word"] and any(mark in token["word"] for mark in "'\"\\")


def _commands(line: str) -> list[list[re.Match[str]]]:
    commands: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(line):
        if token["other"] in ("'", '"'):
            raise InputError(f"The test command has an unclosed {token['other']}: {line}")
        if token["word"]:
            commands[-1].append(token)
        elif token["operator"]:
            commands.append([])
    return [command for command in commands if command]


def _launchers(words: Sequence[Word]) -> int:
    """How many words come before the program."""
    plain = [
        re.sub(r"\s", "_", word.text if "=" in word.text else posixpath.basename(word.text)) for word in words
    ]
    text, position = " ".join(plain), 0
    while match := _LAUNCHER.match(text, position):
        position = match.end()
    return text.count(" ", 0, position)
