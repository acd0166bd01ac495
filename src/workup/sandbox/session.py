"""Runs commands in a box, over the one stream that carries files in and results out."""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from shlex import quote

from workup.core.errors import InfrastructureError, InputError
from workup.core.text import MEGABYTE
from workup.sandbox.answer import Answer
from workup.sandbox.box import GREETING_MARK, Box
from workup.sandbox.protocol import SCRATCH, Command, Execution, Limit
from workup.sandbox.request import pack

MAX_OUTPUT = 16 * MEGABYTE
MAX_COLLECTED = 64 * MEGABYTE
KEPT_OF_FLOOD = 64 * 1024
LOW_DISK = 16 * MEGABYTE
ANSWER_SECONDS = 60
"""How long the guest may take over its own work."""
STOP_SECONDS = 10
START_SECONDS = 120
KILLED = 137


class Session:
    """A Sandbox. Making one waits for the guest's greeting."""

    def __init__(self, box: Box, activate: str = "", env: Mapping[str, str] | None = None) -> None:
        self._box, self._activate, self._env = box, activate, env or {}
        self._service: str | None = None
        self._victims = -1
        self._ruined_by: Limit | None = None
        self._enforced: dict[Limit, int] = {"memory": 0, "processes": 0}
        greeting = Answer(GREETING_MARK)
        if not self._read(greeting, "done", ANSWER_SECONDS):
            raise InfrastructureError("A sandbox did not start in time. Is the machine overloaded?")
        if lacking := [section.value for section in greeting.sections("lacks")]:
            raise InputError(f"The sandbox has no {', '.join(lacking)}. Use an image with the usual tools.")
        self.owns_tree = "foreign" not in greeting

    def start_service(self, script: str) -> None:
        """What the script leaves running stays until the sandbox ends, or until a command passes a limit."""
        self._service, self._victims = None, 0
        log = f"{SCRATCH}/start.log"
        detached = f"setsid sh -c {quote(script)} >{log} 2>&1; status=$?; cat {log}; exit $status"
        result = self.run(Command(detached, START_SECONDS))
        if result.exceeded or result.exit_status:
            why = f"passed the {result.exceeded} limit" if result.exceeded else "failed"
            raise InputError(
                f"The start command {why}. It must leave its service running in the background, and exit 0.\n"
                + result.output[-2000:].decode(errors="replace")
            )
        self._service = script

    def run(self, command: Command) -> Execution:
        if self._service and self._victims:
            self._restart(self._service)
        if self._ruined_by:
            return Execution(KILLED, b"", 0, exceeded=self._ruined_by)
        mark, request = f"@{secrets.token_hex(12)}:", pack(command, self._activate, self._env)
        answer = Answer(mark)
        self._send(f"run {mark} {len(request)} {self._victims}\n".encode() + request)
        started = time.monotonic()
        exceeded = self._watch(answer, started + command.timeout)
        seconds = time.monotonic() - started
        exceeded = self._finish(answer, exceeded) or self._overrun(answer, seconds)
        output = answer.output
        if exceeded == "output" and len(output) > 2 * KEPT_OF_FLOOD:
            output = output[:KEPT_OF_FLOOD] + b"\n[...]\n" + output[-KEPT_OF_FLOOD:]
        files = answer.files if "done" in answer else {}
        return Execution(answer.number("exit", KILLED), output, seconds, files, exceeded)

    def _restart(self, service: str) -> None:
        # The earlier command may have ruined it. Then this one's tests fail, which is no fault of the user.
        with suppress(InputError):
            self.start_service(service)

    def _watch(self, answer: Answer, deadline: float) -> Limit | None:
        """Wait until the command ends or must be ended."""
        while (left := deadline - time.monotonic()) > 0:
            if (
                self._read(answer, "exit", min(left, self._box.patrol_seconds), MAX_OUTPUT)
                or "over" in answer
            ):
                return None
            if answer.size > MAX_OUTPUT:
                return "output"
            if limit := self._box.overrun():
                return limit
        return "time"

    def _finish(self, answer: Answer, exceeded: Limit | None) -> Limit | None:
        """End what the command left running and read the rest of the answer."""
        if exceeded:
            self._victims = -1
        room = answer.size + MAX_COLLECTED
        try:
            self._send(f"stop {self._victims}\n".encode())
            self._read(answer, "done", STOP_SECONDS if exceeded else ANSWER_SECONDS, room)
        except InfrastructureError:
            # Only a command that has passed a limit can have brought the guest down.
            exceeded = self._newly_enforced(answer) or exceeded
            if self._box.hung_up or not exceeded:
                raise
        exceeded = self._newly_enforced(answer) or exceeded
        if "done" not in answer:
            overrun = self._box.overrun()  # Raises if the silence is the daemon's.
            exceeded = exceeded or overrun or ("output" if answer.size > room else "time")
        # Files in memory can outlast their writer and leave no room for another command.
        if "done" not in answer or exceeded == "memory":
            self._ruined_by = exceeded
            self._box.destroy()
        return exceeded

    def _newly_enforced(self, answer: Answer) -> Limit | None:
        before = self._enforced
        self._enforced = {limit: answer.number(limit, count) for limit, count in before.items()}
        return next((limit for limit in before if self._enforced[limit] > before[limit]), None)

    def _overrun(self, answer: Answer, seconds: float) -> Limit | None:
        """Measuring costs time, so a quick command on a roomy disk is spared it."""
        full = answer.free_bytes is not None and answer.free_bytes < LOW_DISK
        if (full or seconds > self._box.patrol_seconds / 2) and (limit := self._box.overrun()):
            return limit
        if full:
            raise InfrastructureError("The disk that holds the sandboxes is full. Free some: `workup clean`.")
        return None

    def _read(self, answer: Answer, word: str, seconds: float, room: int = MEGABYTE) -> bool:
        """Whether the guest said that word within the time and size."""
        deadline = time.monotonic() + seconds
        while word not in answer and (word == "done" or "over" not in answer):
            if (left := deadline - time.monotonic()) <= 0 or answer.size > room:
                return False
            try:
                data = self._box.receive(left)
            except TimeoutError:
                return False
            except OSError as error:
                raise self._lost(str(error)) from error
            if not data:
                raise self._lost(answer.output[-500:].decode(errors="replace"))
            answer.feed(data)
        return True

    def _send(self, data: bytes) -> None:
        try:
            self._box.send(data)
        except OSError as error:
            raise self._lost(str(error)) from error

    def _lost(self, detail: str) -> InfrastructureError:
        if self._box.hung_up:
            return InfrastructureError("The sandbox was closed.")
        return InfrastructureError(f"A sandbox ended unexpectedly. {detail.strip()}".strip())
