"""`workup.fix` and `workup.select`, for scripts, notebooks and the command line."""

import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from workup.core.blocking import block_on
from workup.core.candidate import Candidate
from workup.core.configure import load_settings
from workup.core.errors import InputError
from workup.core.result import Result
from workup.core.settings import Settings
from workup.core.task import Task, clean_issue
from workup.core.text import MEGABYTE, read_bytes
from workup.repo.checkout import apply_to_checkout, find_root
from workup.search.contest import Contest
from workup.search.engine import check_settings, compare, repair
from workup.search.session import open_session

log = logging.getLogger(__name__)
Location: TypeAlias = str | os.PathLike[str]
Patch: TypeAlias = Location | bytes
"""A diff as bytes or as text, or the name of a file that holds one."""
PATCH_LIMIT = 16 * MEGABYTE


def fix(
    issue: str | None = None,
    *,
    repo: Location = ".",
    repro: Iterable[Patch] = (),
    apply: bool = False,
    out: Location | None = None,
    **settings: object,
) -> Result:
    """Sample patches for `issue` and choose one. With no issue, make the failing tests pass."""
    raise NotImplementedError
