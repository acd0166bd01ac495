"""Which failures are tried again, how often and after how long."""

import logging
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import tenacity

from workup.core.errors import InfrastructureError

log = logging.getLogger(__name__)

TRIES = 6
TRIES_WHEN_SILENT = 2
BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300


class ServerFaultError(InfrastructureError):
    """A failure that may pass."""

    def __init__(self, message: str, *, down: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.down, self.retry_after = down, retry_after


class SilenceError(ServerFaultError):
    """No answer came in the time that the longest reply may take."""


def retrying() -> tenacity.AsyncRetrying:
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(_worth_waiting),
        stop=_has_tried_enough,
        wait=_pause,
        before_sleep=_announce,
        reraise=True,
    )


def retry_after(header: str) -> float:
    """The header is a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0


def _worth_waiting(error: BaseException) -> bool:
    return isinstance(error, ServerFaultError) and error.retry_after <= LONGEST_WAIT_SECONDS


def _fault(state: tenacity.RetryCallState) -> ServerFaultError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, ServerFaultError)
    return fault


def _has_tried_enough(state: tenacity.RetryCallState) -> bool:
    return state.attempt_number >= (TRIES_WHEN_SILENT if isinstance(_fault(state), SilenceError) else TRIES)


def _pause(state: tenacity.RetryCallState) -> float:
    backoff = tenacity.wait_exponential(BACKOFF_SECONDS) + tenacity.wait_random(0, BACKOFF_SECONDS)
    return max(backoff(state), _fault(state).retry_after)


def _announce(state: tenacity.RetryCallState) -> None:
    log.info("%s. Trying again in %.0f s", str(_fault(state)).rstrip("."), state.upcoming_sleep)
