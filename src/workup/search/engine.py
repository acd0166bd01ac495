"""The search: sample, test while sampling, then choose."""

import logging
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from workup.agent.one_shot import OneShot
from workup.agent.proposer import Brief
from workup.core.candidate import Candidate
from workup.core.decision import Decision
from workup.core.errors import InfrastructureError
from workup.core.evidence import Verdict
from workup.core.progress import count
from workup.core.result import Result
from workup.core.settings import Settings
from workup.core.usage import Usage
from workup.models.protocol import Model
from workup.search.contest import Contest
from workup.search.recorded_model import gaps
from workup.selectors.decide import decide
from workup.selectors.pool import Pool

log = logging.getLogger(__name__)


async def repair(contest: Contest, brief: Brief, model: Model, settings: Settings) -> Result:
    """Sample `settings.attempts` candidates and choose among them."""
    fault = ""
    log.info("Sampling %s from %s", count(settings.attempts, "candidate"), model.info.name)
    try:
        await contest.enter(_attempts(contest, brief, model, settings), settings.attempts)
    except InfrastructureError as error:
        if not contest.candidates:
            raise
        fault = f"Sampling stopped after {count(len(contest.candidates), 'candidate')}. {error}"
    result = await choose(contest, brief, settings)
    return replace(result, fault=fault or result.fault)


async def compare(contest: Contest, brief: Brief, given: Sequence[Candidate], settings: Settings) -> Result:
    """Choose among candidates that were made elsewhere."""

    async def arrivals() -> AsyncIterator[Candidate]:
        for candidate in given:
            yield candidate

    await contest.enter(arrivals(), len(given))
    return await choose(contest, brief, settings)


async def choose(contest: Contest, brief: Brief, settings: Settings) -> Result:
    """Test the leader as widely as time allows. If that unseats it, the next one gets the same."""
    widened: set[str] = set()
    while True:
        await contest.settle()
        decision = _decide(contest, brief, settings)
        leader = contest.evidence[decision.chosen] if decision.chosen is not None else None
        if leader is None or not decision.selected or leader.group in widened:
            return _conclude(contest, decision)
        widened.add(leader.group)
        await contest.work(contest.verifier.widen, contest.candidates[decision.chosen].patch)


async def _attempts(contest: Contest, brief: Brief, model: Model, settings: Settings) -> AsyncIterator[Candidate]:
    """Those that an earlier run stored, then the missing ones."""
    stored = [candidate for candidate in contest.record.candidates() if candidate.index < settings.attempts]
    for candidate in stored:
        yield candidate
    proposer = OneShot(model, settings)
    for gap in gaps(range(settings.attempts), (candidate.index for candidate in stored)):
        async for candidate in proposer.propose(brief, gap):
            yield candidate


def _decide(contest: Contest, brief: Brief, settings: Settings) -> Decision:
    pool = Pool(brief.issue, contest.evidence)
    return decide(pool, rule=settings.rule, min_confidence=settings.min_confidence, weights=settings.weights)


def _conclude(contest: Contest, decision: Decision) -> Result:
    record = contest.record
    record.facts.put("decision", decision)
    unjudged = [evidence for evidence in contest.evidence if evidence.verdict is Verdict.UNJUDGED]
    fault = f"{count(len(unjudged), 'candidate')} could not be judged: {unjudged[0].reason}" if unjudged else ""
    usage = sum(record.usage().values(), Usage())
    return Result(decision, contest.candidates, contest.evidence, record.folder, usage, fault=fault)
