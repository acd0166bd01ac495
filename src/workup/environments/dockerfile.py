"""A project's Dockerfile, read and adapted to the builder that Docker's API offers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from workup.sandbox.leftovers import LABEL

_HINTS = re.compile(r"--(mount=\S*type=cache\S*|link(=\w+)?|platform=\$\S+) ")
"""BuildKit's options that change only how fast a build is."""
_BUILDKIT = re.compile(
    r"(RUN|COPY|ADD) +(\S+ +)*?(--(mount|network|security|chmod|parents|exclude)\b|<<)", re.I
)
_FETCH = re.compile(r"(ONBUILD +)?ADD .*(://|@|\$)", re.IGNORECASE)
_FOR_TESTS = ("test", "tests", "testing", "ci", "dev", "development")


class Unusable(Exception):
    """Why an environment cannot come from this file. The project's dependency files may still do."""


@dataclass(frozen=True, slots=True)
class Stage:
    name: str
    image: str
    """The one at the bottom, below any earlier stage."""
    end: int


class Dockerfile:
    def __init__(self, text: str, arguments: Mapping[str, str]) -> None:
        if re.search(r"^\s*#\s*escape\s*=\s*`", text, re.IGNORECASE | re.MULTILINE):
            raise Unusable("it is written for Windows")
        code = "\n".join(line for line in text.split("\n") if line.strip() and line.strip()[0] != "#")
        joined = (line.strip() for line in re.sub(r"\\[ \t]*\n", "", code).split("\n"))
        self._instructions = [re.sub(r"\s+", " ", line, count=1) for line in joined if line]
        self.stages = self._find_stages(arguments)
        if not self.stages:
            raise Unusable("it has no FROM line")

    def stage_for_tests(self, wanted: str, toolchain: str) -> Stage:
        """Later stages tend to hold the product alone. `toolchain` matches images that can test."""

        def fitness(stage: Stage) -> tuple[bool, ...]:
            has_tools = bool(toolchain and re.search(toolchain, stage.image))
            has_shell = not re.search("^scratch$|distroless", stage.image)
            return (
                bool(wanted) and stage.name == wanted.lower(),
                has_shell,
                stage.name in _FOR_TESTS,
                has_tools,
            )

        return max(reversed(self.stages), key=fitness)

    def up_to(self, stage: Stage, *, host_network: bool) -> str:
        lines = []
        for instruction in self._instructions[: stage.end]:
            verb = instruction.partition(" ")[0].upper()
            line = _HINTS.sub("", instruction) if verb in ("FROM", "RUN", "COPY", "ADD") else instruction
            if _BUILDKIT.match(line):
                raise Unusable(f"only BuildKit can build `{line[:60]}`")
            if not host_network and _FETCH.match(re.sub(r"""["'\\]""", "", re.sub(r"\s+", " ", line))):
                raise Unusable(f"Docker would use the host's network for `{line[:60]}`")
            # What is written to a volume never reaches an image.
            lines += [line] * (verb != "VOLUME")
            # So that `workup clean` finds each step's image.
            lines += [f'LABEL {LABEL}=""'] * (verb == "FROM")
        return "\n".join(lines)

    def _find_stages(self, arguments: Mapping[str, str]) -> list[Stage]:
        words = [_HINTS.sub("", line).split() for line in self._instructions]
        starts = [index for index, (verb, *rest) in enumerate(words) if verb.upper() == "FROM" and rest]
        defaults = (word.partition("=") for line in words[: min(starts, default=0)] for word in line[1:])
        values = {name: value.strip("\"'") for name, _, value in defaults} | dict(arguments)
        stages, bottoms = [], dict[str, str]()
        for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
            source, *rest = [word for word in words[start][1:] if not word.startswith("--")] or ["scratch"]
            source = re.sub(r"\$\{?(\w+)(?::-([^}]*))?\}?", lambda m: values.get(m[1]) or m[2] or "", source)
            name = rest[-1].lower() if rest else ""
            bottoms[name] = bottoms.get(source.lower(), source)
            stages.append(Stage(name, bottoms[name], end))
        return stages
