"""The simplest proposer: show the code once, and read an edit from each reply."""

import asyncio
import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from textwrap import dedent

from workup.agent.context import pack_context
from workup.agent.excerpts import Excerpt
from workup.agent.issue import visible_text
from workup.agent.locate.places import Location, Place, locate
from workup.agent.prompts import Prompts
from workup.agent.proposer import Brief
from workup.agent.replies.read import Reading, read_completion
from workup.agent.replies.rewrites import Target
from workup.agent.sampler import Prompt, PromptWriter, Sampler, as_they_finish, is_small
from workup.core.candidate import Candidate
from workup.core.settings import Settings
from workup.core.usage import Usage
from workup.models.protocol import Model

logger = logging.getLogger(__name__)

_LONGEST_REWRITE = 2_400
"""In characters."""
_TURNS = (0, 0, 1, 2, 0, 1, 3, 4)
"""The rank of the function that each group of attempts rewrites."""
_GROUP = 4


class OneShot:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._info = model.info
        self._prompts = Prompts(settings.templates)
        self._sampler = Sampler(model, settings, "patch")
        self._located: tuple[Brief, Location] | None = None
        self._locating = asyncio.Lock()

    async def propose(self, brief: Brief, attempts: range) -> AsyncIterator[Candidate]:
        location = await self._locate(brief)
        for place, numbers in self._plan(location, attempts):
            if place and place.passage.symbol:
                target = Target(place.source.path, place.passage.symbol)
                write = partial(self._rewrite_prompt, brief, location, place, target)
                candidates = self._rewrites(brief, write, numbers, target)
            else:
                candidates = self._edits(brief, partial(self._edit_prompt, brief, location), numbers)
            async for candidate in candidates:
                yield candidate

    async def _edits(self, brief: Brief, write: PromptWriter, numbers: range) -> AsyncIterator[Candidate]:
        """A reply whose edit cannot be placed is told why, and gets one more try."""

        async def retry(first: Candidate, reply: str, shown: list[str]) -> Candidate:
            answer = self._prompts.render("retry", problem=first.problem)
            second = await self._sampler.follow_up(write, first.index, reply, answer)
            if second is None:
                return first
            reading = await asyncio.to_thread(read_completion, brief.snapshot, second, shown)
            return self._candidate(first.index, "second try", reading, first.usage + second.usage)

        retries = []
        async for index, prompt, completion in self._sampler.sample(write, numbers):
            shown = [file.path for file in prompt.context.files]
            reading = await asyncio.to_thread(read_completion, brief.snapshot, completion, shown)
            candidate = self._candidate(index, "one shot", reading, completion.usage)
            if reading.can_be_mended:
                retries.append(partial(retry, candidate, completion.text, shown))
            else:
                yield candidate
        async for candidate in as_they_finish(each() for each in retries):
            yield candidate

    async def _rewrites(
        self, brief: Brief, write: PromptWriter, numbers: range, target: Target
    ) -> AsyncIterator[Candidate]:
        async for index, _, reply in self._sampler.sample(write, numbers):
            reading = await asyncio.to_thread(read_completion, brief.snapshot, reply, [target.path], target)
            yield self._candidate(index, f"rewriting {target.symbol.name}", reading, reply.usage)

    def _candidate(self, index: int, way: str, reading: Reading, usage: Usage) -> Candidate:
        origin = f"{self._info.name}, {way}"
        return Candidate(index, reading.patch, origin, reading.problem, reading.notes, usage)

    async def _locate(self, brief: Brief) -> Location:
        async with self._locating:
            if self._located is None or self._located[0] != brief:
                location = await asyncio.to_thread(locate, brief.snapshot, brief.issue, brief.failing)
                logger.info("Likeliest files: %s", ", ".join(location.files[:3]) or "none")
                if visible_text(brief.issue) != brief.issue.strip():
                    logger.info("The issue's hidden text, such as HTML comments outside code, is left out")
                self._located = brief, location
            return self._located[1]

    def _plan(self, location: Location, attempts: range) -> list[tuple[Place | None, range]]:
        """Runs of attempts that share a prompt. An attempt's number alone decides its prompt."""
        functions = list(filter(_can_be_rewritten, location.places)) if is_small(self._info) else []
        if not functions:
            return [(None, attempts)]
        turns = groupby(attempts, lambda index: _TURNS[index // _GROUP % len(_TURNS)] % len(functions))
        runs = [(rank, list(numbers)) for rank, numbers in turns]
        return [(functions[rank], range(numbers[0], numbers[-1] + 1)) for rank, numbers in runs]

    def _edit_prompt(self, brief: Brief, location: Location, room: int) -> Prompt:
        context = pack_context(brief, location, room)
        return Prompt(self._prompts.conversation("edit", context=context), context)

    def _rewrite_prompt(
        self, brief: Brief, location: Location, place: Place, target: Target, room: int
    ) -> Prompt:
        context = pack_context(brief, replace(location, places=[]), room)
        symbol = target.symbol
        function = Excerpt(target.path, dedent(place.source.text(place.passage.lines)))
        messages = self._prompts.conversation("rewrite", context=context, function=function, name=symbol.name)
        # Room for twice the function, at three characters a token.
        prompt = Prompt(messages, context, reply_tokens=256 + 2 * len(function.text) // 3)
        if not self._info.prefills:
            return replace(prompt, reply_tokens=None)
        # A function of one line is all signature, and must not be written for the model.
        signature = function.text.split("\n")[: min(symbol.body, symbol.end - 1) - symbol.start]
        start = self._prompts.render(
            "rewrite_start", function=function, name=symbol.name, signature="\n".join(signature)
        )
        return replace(prompt, prefill=start, stop=(f"\n{function.fence}",))


def _can_be_rewritten(place: Place) -> bool:
    symbol, lines = place.passage.symbol, place.passage.lines
    is_whole_function = symbol is not None and symbol.is_function and lines == range(symbol.start, symbol.end)
    return is_whole_function and len(place.source.text(lines)) <= _LONGEST_REWRITE
