"""The network, in tokens: read a prompt once, then extend many rows from it."""

import copy
import inspect
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

import torch
from transformers import DynamicCache, PreTrainedModel

from workup.models.embedded.attention import share_prompts
from workup.models.embedded.machine import free_bytes
from workup.models.embedded.packed import pack_weights

CPU_CHUNK, GPU_CHUNK = 256, 2048
"""Prompt tokens read between two looks at the cancel flag."""
CPU_BATCH, GPU_BATCH = 16, 64
"""Beyond this there is little to gain, and the first samples only come later."""


class Decoder:
    """Not thread-safe. It keeps the last prompt, so the next request pays only for what differs."""

    def __init__(self, network: PreTrainedModel) -> None:
        self._network = network
        self.device = network.device
        on_cpu = self.device.type == "cpu"
        self._chunk, self._largest_batch = (CPU_CHUNK, CPU_BATCH) if on_cpu else (GPU_CHUNK, GPU_BATCH)
        self.shares_prompt = share_prompts(network)
        if self.shares_prompt:
            pack_weights(network, self._largest_batch)
        # Its name differs between families and between releases of transformers.
        takes = inspect.signature(network.forward).parameters
        self._cache_argument = next(filter(takes.__contains__, ("cache", "cache_params")), "past_key_values")
        self._prompt: list[int] = []
        self._prompt_cache = self._new_cache()
        self._prompt_logits = torch.empty(0)

    def read(self, prompt: list[int], cancelled: threading.Event) -> int:
        """Compute the prompt. Returns how many of its tokens were still cached."""
        if prompt == self._prompt:
            return len(prompt)
        kept = _common_length(prompt[:-1], self._prompt) if self.shares_prompt else 0
        kept -= kept % self._chunk  # Other chunks would round differently, and so change a seed's sample.
        cache = self._prompt_cache if kept else self._new_cache()
        if kept:
            cache.crop(kept - len(self._prompt))
        self._prompt, self._prompt_cache = [], cache
        for start in range(kept, len(prompt), self._chunk):
            if cancelled.is_set():
                raise CancelledError
            self._prompt_logits = self._forward([prompt[start : start + self._chunk]], start, cache)
        self._prompt = prompt
        return kept

    def batch_size(self, new_tokens: int) -> int:
        """How many rows fit in half of the free memory."""
        per_token = _bytes(self._prompt_cache) / len(self._prompt)
        per_row = per_token * (new_tokens + (0 if self.shares_prompt else len(self._prompt)))
        return max(1, min(self._largest_batch, int(free_bytes(self.device) / 2 / max(per_row, 1))))

    def branch(self, rows: int) -> "Rows":
        if self.shares_prompt:
            return Rows(self, self._new_cache(), self._prompt_logits.expand(rows, -1), len(self._prompt))
        cache = copy.deepcopy(self._prompt_cache)
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long))  # type: ignore[arg-type]
        return Rows(self, cache, self._prompt_logits.expand(rows, -1), len(self._prompt))

    def step(self, tokens: Sequence[int], position: int, cache: DynamicCache) -> torch.Tensor:
        shared = {"shared_prompt": self._prompt_cache} if self.shares_prompt else {}
        return self._forward([[token] for token in tokens], position, cache, **shared)

    def _forward(self, rows: list[list[int]], start: int, cache: DynamicCache, **more: Any) -> torch.Tensor:
        tokens = torch.tensor(rows, device=self.device)
        positions = torch.arange(start, start + tokens.shape[1], device=self.device).expand_as(tokens)
        more[self._cache_argument] = cache
        logits: torch.Tensor = self._network(
            tokens, position_ids=positions, use_cache=True, logits_to_keep=1, **more
        ).logits
        return logits[:, -1].float()

    def _new_cache(self) -> DynamicCache:
        return DynamicCache(config=self._network.config)


class Rows:
    """Sequences that grow from the decoder's prompt, with the logits of each one's next token."""

    def __init__(self, decoder: Decoder, cache: DynamicCache, logits: torch.Tensor, position: int) -> None:
        self._decoder, self._cache, self.logits, self._position = decoder, cache, logits, position

    def advance(self, tokens: dict[int, int]) -> None:
        """Append a token to each row named; the other rows leave the batch."""
        if len(tokens) < len(self.logits):
            self._cache.reorder_cache(torch.tensor(list(tokens)))  # type: ignore[arg-type]
        self.logits = self._decoder.step(list(tokens.values()), self._position, self._cache)
        self._position += 1


def _common_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _bytes(cache: DynamicCache) -> int:
    """Keys and values, and the states that recurrent layers keep in collections."""
    held = [value for layer in cache.layers for value in vars(layer).values()]
    held += [item for value in held if isinstance(value, dict) for item in value.values()]
    return sum(value.nbytes for value in held if isinstance(value, torch.Tensor))
