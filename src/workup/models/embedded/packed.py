"""Linear layers whose weights are laid out once for the CPU's matrix kernels.

A plain layer lays its weights out again in every call, which takes about as long as the product itself.
These kernels also add in the same order for any number of rows, so a batch does not change a row's result.
"""

import platform

import torch

from workup.models.embedded.machine import cpu_has_bfloat16


class PackedLinear(torch.nn.Module):
    def __init__(self, plain: torch.nn.Linear, rows: int) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), rows)
        self.bias = plain.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        count = len(rows)
        # One row alone would take another kernel, which rounds differently.
        rows = rows.expand(max(count, 2), -1).contiguous()
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._packed, self.bias, "none", [], ""
        )
        return outputs[:count].reshape(*inputs.shape[:-1], -1)


def pack_weights(network: torch.nn.Module, rows: int) -> None:
    """For a network that only calls its linear layers, and never reads their weights."""
    weight = next(network.parameters())
    native = weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and cpu_has_bfloat16())
    kernels = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if weight.is_cpu and native and kernels:
        # By name, so that each plain weight is freed before the next is copied.
        for name in [name for name, layer in network.named_modules() if type(layer) is torch.nn.Linear]:
            plain = network.get_submodule(name)
            assert isinstance(plain, torch.nn.Linear)
            network.set_submodule(name, PackedLinear(plain, rows))
