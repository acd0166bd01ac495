"""The host's side of the plug-ins in guest/: a plan goes in, and a file of JSON lines comes back."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from workup.core.evidence import Outcome
from workup.core.files import File
from workup.sandbox.protocol import ROOT, SCRATCH, Execution
from workup.verify.runners.protocol import Report, Selection
from workup.verify.runners.results import Results

FOLDER = f"{SCRATCH}/runner"
EVENTS = f"{FOLDER}/events.jsonl"


@cache
def guest_files(suffix: str) -> dict[str, File]:
    entries = files("workup.verify.runners").joinpath("guest").iterdir()
    return {entry.name: File(entry.read_bytes()) for entry in entries if entry.name.endswith(suffix)}


def plan_files(selection: Selection) -> dict[str, File]:
    plan = {
        "root": ROOT,
        "events": EVENTS,
        "units": None if selection.units is None else list(selection.units),
        "tests": list(selection.tests),
        "stop_early": selection.stop_early,
        "tolerated": sorted(selection.tolerated) if selection.stop_early else [],
        "added": selection.added,
        "coverage": selection.coverage,
    }
    return {f"{FOLDER}/plan.json": File(json.dumps(plan).encode()), EVENTS: File(b"")}


def json_lines(content: bytes) -> Iterator[dict[str, Any]]:
    for line in content.splitlines():
        try:
            if line.startswith(b"{"):
                yield json.loads(line)
        except (ValueError, RecursionError):
            continue


def read_journal(execution: Execution) -> Report | None:
    """None if no plug-in started."""
    results, started, ended = Results(execution), 0, 0
    for event in json_lines(execution.files.get(EVENTS, b"")):
        match event:
            case {"kind": "start"}:
                started += 1
            case {"kind": "end"}:
                ended += 1
            case {"test": str(test), "unit": str(unit), "outcome": str(outcome), "text": str(text)}:
                if outcome in tuple(Outcome):
                    results.add(test, unit, Outcome(outcome), text)
            case {"unit": str(unit), "seconds": float(seconds) | int(seconds), "calls": dict(calls)}:
                results.spend(unit, seconds)
                for path, lines in calls.items():
                    if isinstance(lines, list):
                        results.cover(unit, path, (line for line in lines if isinstance(line, int)))
    return results.report(complete=started == ended) if started else None
