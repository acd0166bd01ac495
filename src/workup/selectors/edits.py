"""What a patch does to the product's code."""

import re
from dataclasses import dataclass

from workup.core.digest import digest


@dataclass(frozen=True, slots=True)
class Edit:
    key: str


def read_edit(patch: bytes) -> Edit:
    lines = re.findall(rb"^[+-](?!\+\+ |-- )[^#\n]*", patch, re.M)
    return Edit(digest(*(text for line in lines if len(text := b"".join(line.split())) > 1)))
