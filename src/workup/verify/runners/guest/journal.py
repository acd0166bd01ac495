"""Reads the plan, and appends what happens to a file of JSON lines."""

import functools
import json
import os
import posix
import time
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator, Optional

from .calls import Calls

FOLDER = os.path.dirname(os.path.dirname(__file__))
MAX_TEXT = 20000


class Journal:
    def __init__(self) -> None:
        with open(os.path.join(os.path.dirname(FOLDER), "plan.json")) as file:
            plan = json.load(file)
        self.root: str = plan["root"]
        units = plan["units"]
        self.units: Optional[Dict[str, int]] = units and {unit: rank for rank, unit in enumerate(units)}
        """The rank of each wanted unit, or None for all."""
        self.added: bool = plan["added"]
        self.busy = False
        """A runner is at work. Any other that starts in this process belongs to one of its tests."""
        self.stopping = False
        self._events = plan["events"]
        self._tests = frozenset(plan["tests"])
        self._tolerated = frozenset(plan["tolerated"]) if plan["stop_early"] else None
        self._calls = Calls(self.root) if plan["coverage"] else None
        self._unit: Optional[str] = None
        self._since = 0.0
        # Tests replace clocks and file functions, in every module that holds them.
        self._clock, self._encode = time.monotonic, json.JSONEncoder().encode
        self._open, self._write, self._close = posix.open, posix.write, posix.close

    def unit(self, path: object) -> str:
        path = os.path.normpath(os.path.join(self.root, str(path)))
        return path[len(self.root) + 1 :] if path.startswith(self.root + "/") else path

    def wants(self, unit: str, test: Optional[str] = None) -> bool:
        if self.units is not None and unit not in self.units:
            return False
        return test is None or not self._tests or test in self._tests or unit in self._tests

    def rank(self, unit: str) -> int:
        return self.units.get(unit, 0) if self.units else 0

    def start(self) -> None:
        self.busy = True
        # Processes that the tests start are not ours to watch.
        paths = [path for path in os.environ.pop("PYTHONPATH", "").split(":") if path != FOLDER]
        if any(paths):
            os.environ["PYTHONPATH"] = ":".join(paths)
        self._append(kind="start")

    def finish(self, complete: bool) -> None:
        self.enter(None)
        self.busy = False
        if complete:
            self._append(kind="end")

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        complete = False
        try:
            yield
            complete = True
        finally:
            self.finish(complete)

    def enter(self, unit: Optional[str]) -> None:
        """Charge time and calls to this unit from now on."""
        if unit == self._unit:
            return
        if self._unit is not None:
            seconds = self._clock() - self._since
            calls = self._calls.stop() if self._calls else {}
            self._append(kind="unit", unit=self._unit, seconds=seconds, calls=calls)
        self._unit, self._since = unit, self._clock()
        if unit is not None and self._calls:
            self._calls.start()

    def record(self, test: str, unit: str, outcome: str, text: str = "") -> None:
        if len(text) > MAX_TEXT:
            text = text[: MAX_TEXT // 2] + text[-MAX_TEXT // 2 :]
        self._append(kind="test", test=test, unit=unit, outcome=outcome, text=text)
        if outcome in ("failed", "error") and self._tolerated is not None and test not in self._tolerated:
            self.stopping = True

    def _append(self, **event: object) -> None:
        file = self._open(self._events, os.O_WRONLY | os.O_APPEND)
        self._write(file, self._encode(event).encode() + b"\n")
        self._close(file)


journal = Journal()


def around(owner: object, name: str) -> Callable[[Callable[..., object]], None]:
    """Replace a function by one that is given the original first. Runners inside tests get the original."""
    original = getattr(owner, name)

    def replace(function: Callable[..., object]) -> None:
        @functools.wraps(original)
        def replacement(*arguments: Any, **options: Any) -> object:
            if journal.busy:
                return original(*arguments, **options)
            return function(original, *arguments, **options)

        setattr(owner, name, replacement)

    return replace


def watch(target: object, name: str, listener: Callable[..., object]) -> None:
    """After each call of this object's method, call the listener with the same arguments."""
    original = getattr(target, name)

    def replacement(*arguments: Any, **options: Any) -> object:
        answer = original(*arguments, **options)
        listener(*arguments, **options)
        return answer

    setattr(target, name, replacement)
