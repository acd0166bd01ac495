"""Gathers the results of one run into a Report."""

import re
from collections import defaultdict
from collections.abc import Iterable

from workup.core.evidence import Outcome
from workup.sandbox.protocol import Execution
from workup.verify.runners.protocol import WHOLE_COMMAND, Report

MAX_FAILURE, MAX_LOG = 4000, 8000
_WORST_LAST = (Outcome.PASSED, Outcome.SKIPPED, Outcome.ERROR, Outcome.FAILED)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Results:
    def __init__(self, execution: Execution) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._seconds: dict[str, float] = defaultdict(float)
        self.failures: dict[str, str] = {}
        self.units: dict[str, str] = {}
        self._coverage: dict[str, dict[str, frozenset[int]]] = defaultdict(dict)
        self._failing_units: set[str] = set()
        self._execution = execution

    def add(self, test: str, unit: str, outcome: Outcome, text: str = "") -> None:
        """Of several results under one id the worst stands, so a pass never hides a failure."""
        test = plain(test)
        if test in self.outcomes and _WORST_LAST.index(outcome) <= _WORST_LAST.index(self.outcomes[test]):
            return
        self.outcomes[test], self.units[test] = outcome, unit
        if outcome in (Outcome.FAILED, Outcome.ERROR):
            self._failing_units.add(unit)
            self.failures[test] = _trim(plain(text).strip())

    def has_failure(self, unit: str) -> bool:
        return unit in self._failing_units

    def spend(self, unit: str, seconds: float) -> None:
        if 0 <= seconds <= self._execution.seconds + 1:
            self._seconds[unit] += seconds

    def cover(self, unit: str, path: str, lines: Iterable[int]) -> None:
        self._coverage[unit][path] = self._coverage[unit].get(path, frozenset()).union(lines)

    def report(self, *, complete: bool) -> Report:
        return Report(
            outcomes=self.outcomes,
            failures=self.failures,
            units=self.units,
            seconds=dict(self._seconds),
            complete=complete and not self._execution.exceeded,
            coverage=dict(self._coverage),
            log=_log(self._execution),
        )


def exit_status_report(execution: Execution) -> Report:
    log = _log(execution)
    # 126 and 127 are the shell's word that the command never started.
    if execution.exceeded or execution.exit_status in (126, 127):
        return Report(exit_status_only=True, log=log)
    failed = execution.exit_status != 0
    return Report(
        outcomes={WHOLE_COMMAND: Outcome.FAILED if failed else Outcome.PASSED},
        failures={WHOLE_COMMAND: log[-MAX_FAILURE:]} if failed else {},
        units={WHOLE_COMMAND: WHOLE_COMMAND},
        seconds={WHOLE_COMMAND: execution.seconds},
        complete=True,
        exit_status_only=True,
        log=log,
    )


def plain(text: str) -> str:
    """Without colour, and without the lone surrogates that JSON can carry."""
    return _COLOUR.sub("", text).encode(errors="replace").decode()


def output_of(execution: Execution) -> str:
    return plain(execution.output.decode(errors="replace")).replace("\r\n", "\n")


def _log(execution: Execution) -> str:
    return plain(execution.output[-4 * MAX_LOG :].decode(errors="replace"))[-MAX_LOG:]


def _trim(text: str) -> str:
    head = MAX_FAILURE // 4
    return text if len(text) <= MAX_FAILURE else f"{text[:head]}\n[...]\n{text[head - MAX_FAILURE :]}"
