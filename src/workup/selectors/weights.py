"""The numbers behind the default rule, and the file that holds them."""

from functools import cache
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from workup.core.errors import InputError
from workup.core.text import read_text

SHIPPED = Path(__file__).with_name("weights.json")
SIGNALS = "lines", "places", "files", "peers", "words", "size", "issue", "tests", "outcomes"
AGREEMENTS = "words", "peers", "places"
"""The signals whose mean over a pool goes into the confidence."""

_TERMS = "intercept", "vote", "reproduces", *(f"agreement:{name}" for name in AGREEMENTS)
_Signal: TypeAlias = Annotated[str, StringConstraints(pattern=f"^({'|'.join(SIGNALS)}|score:.+)$")]
_Term: TypeAlias = Annotated[str, StringConstraints(pattern=f"^({'|'.join(_TERMS)}|score:.+)$")]
_Weight: TypeAlias = Annotated[float, Field(ge=-1000, le=1000)]


class Weights(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fitted_on: str = ""
    ranking: dict[_Signal, _Weight]
    """By signal: what orders the candidates."""
    confidence: dict[_Term, _Weight]
    """By term: the log-odds that the chosen candidate is right."""


def load_weights(path: Path | None = None) -> Weights:
    """The file's weights or, with no path, the shipped ones."""
    return _read(path) if path else _shipped()


def weights_text(weights: Weights) -> str:
    return weights.model_dump_json(indent=2) + "\n"


def save_weights(weights: Weights, path: Path) -> None:
    try:
        path.write_text(weights_text(weights), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@cache
def _shipped() -> Weights:
    return _read(SHIPPED)


def _read(path: Path) -> Weights:
    try:
        return Weights.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} does not hold weights from `workup fit`: {place}: {first['msg']}."
        ) from error
