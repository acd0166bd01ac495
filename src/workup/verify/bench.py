"""What every part of the verifier works with."""

from dataclasses import dataclass

from workup.core.settings import Settings
from workup.repo.snapshot import Snapshot
from workup.verify.ranking import Ranker
from workup.verify.runners.protocol import Runner
from workup.verify.suite import Suite
from workup.verify.trials import Trials


@dataclass(frozen=True, slots=True)
class Bench:
    snapshot: Snapshot
    settings: Settings
    issue: str
    runner: Runner
    ranker: Ranker
    trials: Trials
    suite: Suite
