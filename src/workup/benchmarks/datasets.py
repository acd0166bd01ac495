"""Benchmark tasks, from a file or the hub."""

import builtins
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workup.benchmarks.answer_key import AnswerKey
from workup.benchmarks.hub import current_rows, hub_name, read_hub
from workup.benchmarks.records import Record, describe, read_records
from workup.core.errors import InputError
from workup.core.task import Task

NEW_COLUMNS = ("image", "eval_script", "log_parser")
"""What rows from before swebench 5 lack, along with eval_type, which has a default."""


@dataclass(frozen=True, slots=True)
class Row:
    task: Task
    key: AnswerKey = field(repr=False)
    repo: str = ""
    version: str = ""

    @property
    def image(self) -> str:
        return self.task.image or ""


@dataclass(frozen=True, slots=True)
class Problem:
    """A row that cannot be used."""

    instance_id: str | None
    """None when not even that could be read."""
    message: str
    """Names the line and the task."""


class Dataset(NamedTuple):
    rows: list[Row]
    problems: list[Problem]


class Selection(NamedTuple):
    records: list[Record]
    problems: list[Problem]
    all_ids: set[str]
    """Before the filters."""


class _OpenColumns(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    instance_id: str = Field(min_length=1, strict=True)
    image: str = Field(pattern=r"^\w[\w./:@-]*$")
    problem_statement: str = ""
    repo: str = ""
    version: str = ""


def load_rows(
    dataset: str,
    *,
    ids: Collection[str] = (),
    repos: Collection[str] = (),
    slice: str | None = None,
    split: str = "test",
) -> Dataset:
    """In the dataset's order. The slice, such as "0:50", counts the rows that the other filters leave."""
    records, problems, _ = select_records(dataset, ids=ids, repos=repos, slice=slice, split=split)
    rows, refused = rows_of(records, split)
    return Dataset(rows, problems + refused)


def select_records(
    dataset: str, *, ids: Collection[str], repos: Collection[str], slice: str | None, split: str
) -> Selection:
    part, wanted, names = _read_slice(slice), set(ids), {repo.lower() for repo in repos}
    records: dict[str, Record] = {}
    problems = []
    for record in _read(dataset, split):
        if not record.id:
            problems.append(Problem(None, f"{record.place}: {record.problem or 'no instance_id'}"))
        elif record.id in records:
            first = records[record.id].place
            problems.append(
                Problem(None, f"{record.place}: {record.id} is already at {first}, which is used")
            )
        else:
            records[record.id] = record.without_nulls()
    if not records:
        raise InputError(f"{dataset} has no tasks. {problems[0].message if problems else ''}".strip())
    if unknown := names.difference(*map(_repo_names, records.values())):
        raise InputError(f"{dataset} has no task from the repository {', '.join(sorted(unknown))}.")
    problems += [Problem(each, f"{each} is not in {dataset}") for each in sorted(wanted - records.keys())]
    chosen = [
        record
        for record in records.values()
        if (not wanted or record.id in wanted) and (not names or names & _repo_names(record))
    ]
    return Selection(chosen[part], problems, set(records))


def rows_of(records: Collection[Record], split: str) -> Dataset:
    """Rows in the old columns are completed from the hub."""
    old = {record.id or "" for record in records if _is_old(record)}
    current, why_not = current_rows(old, split)
    rows, problems = [], []
    for record in records:
        try:
            rows.append(_row(_completed(record, current, why_not) if record.id in old else record))
        except ValueError as error:
            reason = describe(error) if isinstance(error, ValidationError) else error
            problems.append(Problem(record.id, f"{record.place} ({record.id}): {reason}"))
    return Dataset(rows, problems)


def _read(dataset: str, split: str) -> Iterable[Record]:
    path = Path(dataset)
    if path.is_file() or path.suffix.lower() in (".json", ".jsonl", ".parquet"):
        return read_records(path)
    if (path / f"{split}.parquet").is_file():
        return read_records(path / f"{split}.parquet")
    return read_hub(hub_name(dataset) or dataset, split)


def _read_slice(text: str | None) -> builtins.slice:
    match = re.fullmatch(r"(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?", (text or ":").replace(" ", ""))
    if not match:
        raise InputError(f"The slice {text} is not START:STOP or START:STOP:STEP, as in 0:50 or ::3.")
    return builtins.slice(*(int(number) if number else None for number in match.groups()))


def _repo_names(record: Record) -> set[str]:
    repo = str(record.columns.get("repo", "")).lower()
    return {repo, repo.rpartition("/")[2]}


def _is_old(record: Record) -> bool:
    return "base_commit" in record.columns and "eval_script" not in record.columns


def _completed(record: Record, current: dict[str, Record], why_not: str) -> Record:
    official = current.get(record.id or "")
    if official is None:
        lacking = ", ".join(name for name in NEW_COLUMNS if name not in record.columns)
        raise ValueError(f"it is in the old columns, without {lacking}, and {why_not}")
    if official.columns.get("base_commit") != record.columns["base_commit"]:
        raise ValueError(f"it is in the old columns, and {official.place} has another base_commit")
    return replace(record, columns=official.without_nulls().columns | record.columns)


def _row(record: Record) -> Row:
    if re.search(r"""["']path["']""", str(record.columns.get("image_assets", ""))):
        raise ValueError("its tests need image_assets, which Workup does not fetch")
    row, key = _OpenColumns.model_validate(record.columns), AnswerKey.model_validate(record.columns)
    return Row(Task(row.instance_id, row.problem_statement, image=row.image), key, row.repo, row.version)
