"""Files that a text points at: by path, by module name or in a stack trace, from any machine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from posixpath import splitext

_REFERENCE = re.compile(r"""(\w[\w-]*+(?:(?:[./\\]|::)\w[\w-]*+)*+)(?:(?:", line |:)(\d{1,7})\b)?""")
_SEPARATOR = re.compile(r"[./\\]|::")
_PACKAGE_FILES = {"__init__", "index", "mod"}
_MOST_NAMESAKES = 50


@dataclass(frozen=True, slots=True)
class Mention:
    path: str
    share: float
    """1, unless other files fit the words as well."""
    is_file_name: bool
    """With its suffix, unlike a module's name."""
    line: int | None
    """Counted from 0."""


class PathFinder:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in paths:
            stem, suffix = splitext(path)
            parts = tuple(_SEPARATOR.split(stem))
            module = parts[:-1] if parts[-1] in _PACKAGE_FILES or suffix == ".go" else parts
            for spelling in {module, parts, (*parts, suffix[1:])}:
                for start in range(len(spelling)):
                    self._by_ending[spelling[start:]].append(path)
        self._longest = max(map(len, self._by_ending), default=0)

    def mentions(self, text: str, *, bare_names: bool = False) -> Iterator[Mention]:
        """`bare_names` takes single words for modules, as is right in import statements."""
        for reference, line in _REFERENCE.findall(text):
            parts = tuple(_SEPARATOR.split(reference))
            if len(parts) == 1 and not bare_names:
                continue
            ending = self._longest_ending(parts)
            paths = self._by_ending.get(ending, [])
            for path in paths if len(paths) <= _MOST_NAMESAKES else []:
                is_file_name = len(ending) > 1 and path.endswith(f"{ending[-2]}.{ending[-1]}")
                if len(ending) > 1 or bare_names:
                    yield Mention(path, 1 / len(paths), is_file_name, int(line) - 1 if line else None)

    def _longest_ending(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """The longest run of `parts` that ends some file's name; of equals, the last."""
        for length in range(min(len(parts), self._longest), 0, -1):
            for start in range(len(parts) - length, -1, -1):
                if parts[start : start + length] in self._by_ending:
                    return parts[start : start + length]
        return ()
