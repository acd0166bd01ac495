"""Runs one task's trials: identical trees once, shared work once, and each in a fresh container."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from shlex import quote

import docker

from workup.benchmarks.datasets import Row
from workup.benchmarks.eval_script import EvalScript
from workup.benchmarks.outcomes import Outcome, Outcomes
from workup.benchmarks.retrying import retrying_faults
from workup.benchmarks.trial import Survey, Trial, run_trial, survey
from workup.core.errors import InfrastructureError, WorkupError
from workup.core.settings import Settings
from workup.sandbox.daemon import FAULTS
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.images import derive_image, ensure_image
from workup.sandbox.protocol import Environment, Sandbox

WORTH_AN_IMAGE = 3
"""Trials from which an image with the shared work done repays its making."""


@dataclass
class Workshop:
    """What all tasks share."""

    client: docker.DockerClient
    settings: Settings
    network: bool
    timeout: float
    workers: Executor
    stopped: bool = False
    _open: set[Environment] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def environment(self, image: str) -> Iterator[Environment]:
        made = DockerEnvironment(
            self.client, image, self.settings, network=self.network, root_user=True, spares=0
        )
        with self._lock:
            if self.stopped:
                raise InfrastructureError("Grading was stopped.")
            self._open.add(made)
        try:
            yield made
        finally:
            made.close()
            with self._lock:
                self._open.discard(made)

    def stop(self) -> None:
        with self._lock:
            self.stopped, running = True, list(self._open)
        for environment in running:
            environment.close()


class Bench:
    """For one call of `run`."""

    def __init__(self, shop: Workshop, row: Row, outcomes: Outcomes) -> None:
        self._shop, self._row, self._outcomes = shop, row, outcomes
        self._script = EvalScript(row.key.eval_script, shop.network)
        self._results: dict[Trial, Outcome] = {}
        self._survey, self._image_id = Survey(), ""
        self._others: list[Future[None]] | None = None
        self._resources = ExitStack()
        self._retrying = retrying_faults(lambda: shop.stopped).wraps

    def run(self, trials: Sequence[Trial]) -> dict[Trial, Outcome]:
        fault = ""
        with self._resources:
            try:
                self._image_id = str(ensure_image(self._shop.client, self._row.image).id)
                base = self._resources.enter_context(self._shop.environment(self._image_id))
                self._shop.workers.submit(self._retrying(self._lead), base, trials).result()
            except WorkupError as error:
                fault = str(error)
            for other in wait(self._others or ()).done:
                try:
                    other.result()
                except WorkupError as error:
                    fault = str(error)
        return {trial: self._results.get(trial, Outcome(None, fault)) for trial in trials}

    def _lead(self, base: Environment, trials: Sequence[Trial]) -> None:
        """The first trial's sandbox makes the survey beforehand, which spares a container."""
        with base.sandbox() as sandbox:
            if self._others is None and len(trials) > 1:
                self._survey = survey(sandbox, self._script, [trial.patch for trial in trials])
            first, *others = self._twins(trials)
            if self._others is None:
                quick = self._prepared(sum(not twins[0].install for twins in others)) or base
                follow = self._retrying(self._follow)
                self._others = [
                    self._shop.workers.submit(follow, base if twins[0].install else quick, twins)
                    for twins in others
                ]
            self._try(sandbox, first)

    def _follow(self, environment: Environment, twins: Sequence[Trial]) -> None:
        with environment.sandbox() as sandbox:
            self._try(sandbox, twins)

    def _try(self, sandbox: Sandbox, twins: Sequence[Trial]) -> None:
        executions = run_trial(sandbox, self._script, twins[0], self._survey.activation, self._shop.timeout)
        outcome = self._outcomes.judge(twins[0], *executions)
        for trial in twins:
            self._outcomes.put(trial, self._image_id, outcome)
            self._results[trial] = outcome

    def _twins(self, trials: Sequence[Trial]) -> list[list[Trial]]:
        groups = defaultdict(list)
        for trial, tree in zip(trials, self._survey.trees or [None] * len(trials), strict=True):
            groups[tree or trial.patch, trial.install, trial.without, trial.writes_markers].append(trial)
        return list(groups.values())

    def _prepared(self, trials: int) -> Environment | None:
        if not self._survey.worth_preparing or trials < WORTH_AN_IMAGE:
            return None
        shop = self._shop
        image = derive_image(
            shop.client,
            self._image_id,
            key=secrets.token_hex(),  # Ours alone, so that we may remove it.
            script=f"bash -c {quote(self._script.shared_work())}",
            network=("host" if shop.settings.build_network == "host" else "default")
            if shop.network
            else "none",
            timeout=shop.timeout,
        )
        self._resources.callback(self._remove, image)
        return self._resources.enter_context(shop.environment(image))

    def _remove(self, image: str) -> None:
        with suppress(*FAULTS):  # Then `workup clean` does.
            self._shop.client.images.remove(image)
