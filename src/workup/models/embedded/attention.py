"""Attention for a batch whose rows share one prompt.

Plain batching copies the prompt's keys and values for every row and reads every copy at every step; on a
CPU that soon costs more than the weights do. Here all rows attend to one copy, and cache only their own
tokens.
"""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "shared_prompt"
FAMILIES = frozenset({"granite", "llama", "mistral", "qwen2", "qwen3", "smollm3"})
"""Their attention is a plain softmax over the cached keys. Other models get a copy of the prompt a row."""


def share_prompts(network: PreTrainedModel) -> bool:
    """Switch the network to this attention, if it suits it."""
    if network.config.model_type not in FAMILIES or getattr(network.config, "sliding_window", None):
        return False
    AttentionInterface.register(NAME, _attend)
    AttentionMaskInterface.register(NAME, sdpa_mask)
    network.set_attn_implementation(NAME)
    return True


def _attend(
    module: Any,
    query: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor | None,
    *,
    scaling: float,
    shared_prompt: Any = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if shared_prompt is None:
        return sdpa_attention_forward(module, query, keys, values, mask, scaling=scaling, **options)
    prompt = shared_prompt.layers[module.layer_idx]
    rows, heads, _, width = query.shape
    groups = keys.shape[1]
    query = (query * scaling).reshape(rows, groups, heads // groups, width)

    def times_prompt(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        """One product for all rows, which reads the prompt once."""
        product = left.transpose(0, 1).flatten(1, 2) @ right
        return torch.unflatten(product, 1, (rows, -1)).transpose(0, 1)

    scores = torch.cat([times_prompt(query, prompt.keys[0].mT), query @ keys.mT], dim=-1)
    weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
    on_prompt, on_own = weights.split([prompt.keys.shape[2], keys.shape[2]], dim=-1)
    output = times_prompt(on_prompt, prompt.values[0]) + on_own @ values
    return output.reshape(rows, 1, heads, width), None
