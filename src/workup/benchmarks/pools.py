"""Pool files: recorded candidates for many tasks, a line of JSON for each task."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool, ValidationError

from workup.core.errors import InputError
from workup.core.evidence import Evidence, Verdict
from workup.selectors.edits import read_edit
from workup.selectors.pool import Pool


@dataclass(frozen=True, slots=True)
class LabelledPool:
    instance_id: str
    pool: Pool
    labels: tuple[bool | None, ...]
    """Whether each candidate resolves the task. None where that is not known."""


class _Candidate(BaseModel):
    patch: str | None
    resolved: StrictBool | None = None
    passed: frozenset[str] | None = None
    scores: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = None


class _Row(BaseModel):
    instance_id: str
    problem_statement: str | None = None
    candidates: list[_Candidate]
    tests: frozenset[str] | None = None
    passed_without_patch: frozenset[str] | None = None


def read_pools(path: Path) -> Iterator[LabelledPool]:
    """One task at a time, so that a large file need not fit in memory."""
    return starmap(read_row, pool_lines(path))


def pool_lines(path: Path) -> Iterator[tuple[bytes, str]]:
    """Each task's JSON, and where a person finds it."""
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if text := line.removeprefix(BOM_UTF8).strip():
                    yield text, f"{path}, line {number}"
    except OSError as error:
        raise InputError(f"Cannot read the pool file {path}: {error.strerror}") from error


def read_row(text: bytes, place: str) -> LabelledPool:
    try:
        row = _Row.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the row"
        raise InputError(f"{place}: {field}: {first['msg']}") from error
    before = row.passed_without_patch or frozenset()
    failing = (row.tests or frozenset()).union(*(each.passed or () for each in row.candidates)) - before
    pool = Pool(row.problem_statement or "", [_evidence(each, before, failing) for each in row.candidates])
    return LabelledPool(row.instance_id, pool, tuple(each.resolved for each in row.candidates))


def _evidence(candidate: _Candidate, passing: frozenset[str], failing: frozenset[str]) -> Evidence:
    """A pool's tests are all model-written. `passing` and `failing` are their results on the base tree."""
    patch = (candidate.patch or "").encode()
    if not patch.strip():
        return Evidence(Verdict.FAILED, "no patch")
    passed = candidate.passed or frozenset()
    ran = candidate.passed is not None
    return Evidence(
        Verdict.PASSED,
        patch=patch,
        group=read_edit(patch).key,
        reproduced=passed & failing,
        unreproduced=failing - passed if ran else frozenset(),
        contradicted=passing - passed if ran else frozenset(),
        scores=candidate.scores or {},
    )
