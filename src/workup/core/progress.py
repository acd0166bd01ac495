"""Progress is told through the `workup` logger."""

PASSING = {"passing": True}
"""As a log record's `extra`: the next such line makes this one stale, so a terminal may overwrite it."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
