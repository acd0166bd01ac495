"""Picks and curves from recorded candidates, with no model and no container."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from workup.benchmarks.accuracy import EVERY_SIZE_UP_TO, accuracy, subset_sizes
from workup.benchmarks.costs import Prices, spending
from workup.benchmarks.curve import Point, TaskCurve, combine
from workup.benchmarks.sources import Loader, Recorded, active_parameters, loaders, stored_weights
from workup.core.errors import InputError
from workup.core.settings import Settings
from workup.selectors.decide import decide
from workup.selectors.pool import Pool
from workup.selectors.rules import RULES, find_rule
from workup.selectors.weights import Weights, load_weights

TASKS_WORTH_PROCESSES = 40


@dataclass(frozen=True, slots=True)
class Options:
    attempts: int | None = None
    """Use only each task's first so many."""
    subsets: int | None = None
    """To draw for each task and size."""
    every_k: bool = False
    prices: Prices = field(default_factory=Prices)
    parameters: float | None = None


@dataclass(frozen=True, slots=True)
class Pick:
    instance_id: str
    chosen: int | None
    confidence: float
    status: str
    resolved: bool | None


@dataclass(frozen=True, slots=True)
class Replay:
    rule: str
    picks: Sequence[Pick]
    problems: Mapping[str, str]
    """Failed and unjudged tasks. They stay in the denominator."""
    bias: str
    """Why the curve may not be an unbiased estimate. Empty when it is one."""
    points: Sequence[Point]
    """Empty when no candidate has a label."""


@dataclass(frozen=True, slots=True)
class _Replayed:
    pick: Pick
    curve: TaskCurve
    problem: str
    unlabelled: int


def replay(source: Path, settings: Settings, options: Options) -> Replay:
    find_rule(settings.rule)
    weights = (None if settings.weights else stored_weights(source)) or load_weights(settings.weights)
    pending = loaders(source)
    first = list(islice(pending, TASKS_WORTH_PROCESSES))
    if not first:
        raise InputError(f"{source} holds no task.")
    jobs = (settings.jobs or -1) if len(first) == TASKS_WORTH_PROCESSES else 1
    tasks: list[_Replayed] = Parallel(jobs)(
        delayed(_replay_task)(load, settings, weights, options) for load in chain(first, pending)
    )
    curves = [task.curve for task in tasks]
    has_labels = any(task.unlabelled < task.curve.attempts for task in tasks)
    problems = {
        task.pick.instance_id: task.problem or f"{task.unlabelled} of its candidates have no label"
        for task in tasks
        if task.problem or (has_labels and task.unlabelled)
    }
    parameters = options.parameters or active_parameters(source)
    points = combine(curves, list(RULES), options.prices, parameters) if has_labels else []
    return Replay(settings.rule, [task.pick for task in tasks], problems, _bias(tasks), points)


def _replay_task(load: Loader, settings: Settings, weights: Weights, options: Options) -> _Replayed:
    recorded = load()
    task = recorded.labelled
    pool, labels = task.pool.with_weights(weights), task.labels[: options.attempts]
    if len(labels) < len(pool):
        pool = pool.alone(range(len(labels)))
    decision = decide(pool, rule=settings.rule, min_confidence=settings.min_confidence)
    chosen = decision.chosen
    pick = Pick(
        task.instance_id,
        recorded.candidates[chosen].index if recorded.candidates and chosen is not None else chosen,
        decision.confidence,
        "selected" if decision.selected else "abstained",
        None if chosen is None else labels[chosen],
    )
    return _Replayed(pick, _curve(recorded, pool, labels, options), recorded.problem, labels.count(None))


def _curve(recorded: Recorded, pool: Pool, labels: Sequence[bool | None], options: Options) -> TaskCurve:
    if not labels:
        return TaskCurve()
    right, seed = np.array(labels, dtype=bool), zlib.crc32(recorded.labelled.instance_id.encode())
    sizes = range(1, len(pool) + 1) if options.every_k else subset_sizes(len(pool))
    draws = options.subsets or (16 if len(pool) <= EVERY_SIZE_UP_TO else 4)
    accuracies = {k: accuracy(pool, right, k, draws, seed) for k in sizes}
    curve = TaskCurve(len(pool), int(right.sum()), accuracies)
    if candidates := recorded.candidates[: len(pool)]:
        return replace(curve, spent=spending(candidates, pool.evidence, recorded.usage))
    return curve


def _bias(tasks: Sequence[_Replayed]) -> str:
    ((name, lines),) = Counter(task.pick.instance_id for task in tasks).most_common(1)
    if lines > 1:
        return f"Tasks are repeated, and each line counts as a task: {name} has {lines}."
    counts = {task.curve.attempts for task in tasks} - {0}
    if len(counts) < 2:
        return ""
    return (
        f"Tasks have from {min(counts)} to {max(counts)} candidates. A task with fewer than k takes part "
        "with all that it has, and stopping early on success inflates every point."
    )
