"""A fault of the host is tried again before it is reported."""

from collections.abc import Callable

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from workup.core.errors import InfrastructureError


def retrying_faults(stopped: Callable[[], bool] = bool) -> Retrying:
    worth_it = retry_if_exception(lambda error: isinstance(error, InfrastructureError) and not stopped())
    return Retrying(retry=worth_it, stop=stop_after_attempt(3), wait=wait_fixed(0.5), reraise=True)
