"""Dataclasses to JSON and back."""

import dataclasses
import json
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


def encode(value: object, without: tuple[str, ...] = ()) -> str:
    """ASCII, so that the lone surrogates of undecodable file names survive."""
    if without:
        value = {name: part for name, part in _plain(value).items() if name not in without}
    return json.dumps(value, default=_plain, separators=(",", ":"))


def decode(kind: type[T], text: str | bytes, **more: object) -> T:
    value = json.loads(text)
    result: T = _adapter(kind).validate_python(value | more if more else value)  # type: ignore[arg-type]
    return result


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
