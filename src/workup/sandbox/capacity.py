"""How many sandboxes this machine can run at once."""

from workup.core import host
from workup.core.settings import Settings
from workup.core.text import MEGABYTE


def job_count(settings: Settings) -> int:
    # Few test runs come near their limit, so each is counted at half of it.
    by_memory = 2 * host.free_memory() // (settings.memory_mb * MEGABYTE)
    return settings.jobs or max(1, min(host.cores(), by_memory))
