"""Prediction files: a JSON list, a JSON object by task, or JSON Lines."""

from dataclasses import dataclass
from pathlib import Path

from workup.benchmarks.records import Record, read_records
from workup.core.errors import InputError

NO_MODEL = "None"
"""What the harness calls a prediction's model when it names none."""


@dataclass(frozen=True, slots=True)
class Prediction:
    instance_id: str | None
    model: str
    patch: bytes = b""
    problem: str = ""
    """Why it cannot be graded, with its line."""
    place: str = ""


def read_predictions(path: Path) -> list[Prediction]:
    """One for each record, bad ones included."""
    predictions = [_prediction(record) for record in read_records(path)]
    if all(each.problem for each in predictions):
        raise InputError(
            f"{path} has no predictions. {predictions[0].problem if predictions else ''}".strip()
        )
    return predictions


def _prediction(record: Record) -> Prediction:
    model, patch = (
        str(record.columns.get("model_name_or_path") or NO_MODEL),
        record.columns.get("model_patch"),
    )
    if not record.id:
        problem = record.problem or "no instance_id"
    elif "model_patch" not in record.columns:
        problem = "no model_patch"
    elif not isinstance(patch, str | None):
        problem = "model_patch is not text"
    else:
        try:
            return Prediction(
                record.id, model, (patch or "").encode(errors="surrogateescape"), place=record.place
            )
        except UnicodeEncodeError:
            problem = "model_patch is not valid Unicode"
    return Prediction(record.id, model, problem=f"{record.place}: {problem}")
