"""Datasets on the Hugging Face hub."""

import logging
from collections.abc import Collection, Iterator

from workup.benchmarks.official import needing_extra
from workup.benchmarks.records import Record, record_of
from workup.core.errors import InfrastructureError, InputError, WorkupError

logger = logging.getLogger(__name__)

NAMES = {
    "verified": "SWE-bench/SWE-bench_Verified",
    "lite": "SWE-bench/SWE-bench_Lite",
    "multilingual": "SWE-bench/SWE-bench_Multilingual",
    "full": "SWE-bench/SWE-bench",
}


def hub_name(name: str) -> str | None:
    """The full name for "lite", "SWE-bench_Lite" and the like."""
    short = name.lower().replace("_", "-").replace("swebench", "swe-bench").removeprefix("swe-bench")
    return NAMES.get(short.removeprefix("-") or "full") if name else None


def read_hub(name: str, split: str) -> Iterator[Record]:
    with needing_extra():
        import datasets

    logger.info("Reading %s", name)
    try:
        rows = datasets.load_dataset(name, split=split)
    except (FileNotFoundError, ValueError) as error:
        raise InputError(
            f"{name} is not a file, nor a dataset on the hub with a {split} split: {error}"
        ) from error
    except Exception as error:  # Its HTTP library's errors have no common base with its own.
        raise InfrastructureError(f"Cannot get {name} from the hub: {error}") from error
    return (record_of(f"{name}, row {number}", row) for number, row in enumerate(rows, 1))


def current_rows(ids: Collection[str], split: str) -> tuple[dict[str, Record], str]:
    """The official rows that have these ids, and why any others were not found."""
    found: dict[str, Record] = {}
    reason = "no official dataset has this id"
    for name in NAMES.values():
        if len(found) == len(ids):
            break
        try:
            found = {row.id: row for row in read_hub(name, split) if row.id and row.id in ids} | found
        except InputError:
            reason = f"{name} could not be read from the hub"
        except WorkupError:
            return found, "the hub could not be reached"
    return found, reason
