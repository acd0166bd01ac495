"""A child whose workers end with it: one that stayed would keep the GPU's memory."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType

GRACE_SECONDS = 20
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


@contextmanager
def process_group(command: Sequence[str], env: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Meanwhile any signal to stop raises KeyboardInterrupt. A second one cuts the grace short."""
    with _handling_signals(signal.default_int_handler):
        leader = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=_end_with_parent
        )
        try:
            yield leader
        finally:
            try:
                _signal_group(leader, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    leader.wait(GRACE_SECONDS)
            finally:
                _signal_group(leader, signal.SIGKILL)
                leader.wait()


@contextmanager
def _handling_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    # Under nohup a signal is ignored on purpose.
    heeded = [one for one in _STOP_SIGNALS if signal.getsignal(one) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def _end_with_parent() -> None:
    """Have the kernel tell the child if we are killed outright."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _signal_group(leader: subprocess.Popen[bytes], number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, number)
