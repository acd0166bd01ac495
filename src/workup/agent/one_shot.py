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
from workup.agent.locate.places import Location, Place, locate
from workup.agent.prompts import Prompts
from workup.agent.proposer import Brief
from workup.agent.replies.read import read_completion
from workup.agent.replies.rewrites import Target
from workup.agent.sampler import Prompt, Sampler
from workup.core.candidate import Candidate
from workup.core.chat import Message
from workup.core.settings import Settings
from workup.models.protocol import Model

logger = logging.getLogger(__name__)

_SMALL_MODEL_PARAMETERS = 2_500_000_000
"""Below this, models seldom write a block that applies, so they rewrite one function."""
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
            write = partial(self._edit_prompt, brief, location)
            target, origin = None, f"{self._info.name}, one shot"
            if place and place.passage.symbol:
                target = Target(place.source.path, place.passage.symbol)
                write = partial(self._rewrite_prompt, brief, location, place, target)
                origin = f"{self._info.name}, rewriting {place.name}"
            async for index, prompt, completion in self._sampler.sample(write, numbers):
                shown = [target.path] if target else [file.path for file in prompt.context.files]
                reading = await asyncio.to_thread(read_completion, brief.snapshot, completion, shown, target)
                yield Candidate(
                    index, reading.patch, origin, reading.problem, reading.notes, completion.usage
                )

    async def _locate(self, brief: Brief) -> Location:
        async with self._locating:
            if self._located is None or self._located[0] != brief:
                location = await asyncio.to_thread(locate, brief.snapshot, brief.issue, brief.failing)
                logger.info("Likeliest files: %s", ", ".join(location.files[:3]) or "none")
                self._located = brief, location
            return self._located[1]

    def _plan(self, location: Location, attempts: range) -> list[tuple[Place | None, range]]:
        """Runs of attempts that share a prompt. An attempt's number alone decides its prompt."""
        is_small = self._info.parameters is not None and self._info.parameters < _SMALL_MODEL_PARAMETERS
        functions = [place for place in location.places if is_small and _can_be_rewritten(place)]
        if not functions:
            return [(None, attempts)]
        turns = groupby(attempts, lambda index: _TURNS[index // _GROUP % len(_TURNS)] % len(functions))
        runs = [(rank, list(numbers)) for rank, numbers in turns]
        return [(functions[rank], range(numbers[0], numbers[-1] + 1)) for rank, numbers in runs]

    def _edit_prompt(self, brief: Brief, location: Location, room: int) -> Prompt:
        context = pack_context(brief, location, room)
        return Prompt(self._messages(self._prompts.render("edit", context=context)), context)

    def _rewrite_prompt(
        self, brief: Brief, location: Location, place: Place, target: Target, room: int
    ) -> Prompt:
        context = pack_context(brief, replace(location, places=[]), room)
        symbol = target.symbol
        function = Excerpt(target.path, dedent(place.source.text(place.passage.lines)))
        text = self._prompts.render("rewrite", context=context, function=function, name=symbol.name)
        # Room for twice the function, at three characters a token.
        prompt = Prompt(self._messages(text), context, reply_tokens=256 + 2 * len(function.text) // 3)
        if not self._info.prefills:
            return replace(prompt, reply_tokens=None)
        # A function of one line is all signature, and must not be written for the model.
        signature = function.text.split("\n")[: min(symbol.body, symbol.end - 1) - symbol.start]
        start = self._prompts.render(
            "rewrite_start", function=function, name=symbol.name, signature="\n".join(signature)
        )
        return replace(prompt, prefill=start, stop=(f"\n{function.fence}",))

    def _messages(self, text: str) -> tuple[Message, ...]:
        return Message("system", self._prompts.render("system")), Message("user", text)


def _can_be_rewritten(place: Place) -> bool:
    symbol, lines = place.passage.symbol, place.passage.lines
    is_whole_function = symbol is not None and symbol.is_function and lines == range(symbol.start, symbol.end)
    return is_whole_function and len(place.source.text(lines)) <= _LONGEST_REWRITE
