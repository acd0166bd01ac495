"""One of the project's own tests, to show how they are written."""

from posixpath import splitext

from workup.agent.code.source import read_source
from workup.agent.context import clip
from workup.agent.excerpts import Excerpt
from workup.agent.locate.places import Location
from workup.agent.locate.terms import bm25, count_terms
from workup.repo.paths import looks_like_test
from workup.repo.snapshot import Snapshot

_FILES_COMPARED, _FILES_OPENED = 3, 10
_LINES_WITHOUT_A_NAMED_TEST = 25


def example_test(snapshot: Snapshot, location: Location, new_path: str, room: int) -> Excerpt | None:
    """The start of the test file that is named most like the likeliest files, up to its first test."""
    suffix = splitext(new_path)[1]
    paths = [path for path in snapshot.paths if path.endswith(suffix) and looks_like_test(path)]
    paths = [
        path for path in paths if any(word in path.rpartition("/")[2].lower() for word in ("test", "spec"))
    ]
    query: dict[str, float] = {}
    for rank, path in enumerate(location.files[:_FILES_COMPARED], 1):
        query = dict.fromkeys(count_terms(path), 1 / rank) | query
    terms = list(map(count_terms, paths))
    scores = dict(zip(paths, bm25(query, terms, [each.total() for each in terms]), strict=True))
    for path in sorted(paths, key=lambda path: -scores[path])[:_FILES_OPENED]:
        source = read_source(snapshot, path)
        if source and source.structure.imports and not path.endswith("conftest.py"):
            tests = (
                each for each in source.structure.functions if each.short_name.lower().startswith("test")
            )
            end = next((test.end for test in tests), _LINES_WITHOUT_A_NAMED_TEST)
            return Excerpt(path, clip(source.text(range(end)), room))
    return None
