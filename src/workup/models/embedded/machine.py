"""What this machine can run: the device, the number format and a default model."""

import psutil
import torch

from workup.core import host

GIB = 2**30

GPU_MODELS = ((70, "Qwen/Qwen3.8-27B"), (22, "Qwen/Qwen3.5-9B"), (11, "Qwen/Qwen3.5-4B"))
"""The free GiB that each needs in 16 bits, with room for a batch."""
SMALL_MODEL = "Qwen/Qwen2.5-Coder-1.5B-Instruct"
"""Trained on code, and answers without thinking first, which a CPU has no time for."""


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + idle
    if device.type == "mps":
        return min(
            host.free_memory(), torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        )
    held = psutil.Process().memory_info()
    # Mapped files give way when memory is short. Only Linux tells them apart.
    return host.free_memory(held.rss - getattr(held, "shared", 0))


def usable_threads() -> int:
    return min(torch.get_num_threads(), host.cores())


def default_model(device: torch.device) -> str:
    free = 0 if device.type == "cpu" else free_bytes(device)
    return next((name for needed, name in GPU_MODELS if free >= needed * GIB), SMALL_MODEL)


def cpu_has_bfloat16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))


def best_dtype(device: torch.device, weight_bytes: int) -> torch.dtype:
    """bfloat16 where the hardware has it. An emulated one is far slower than float32, but half its size."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps" or cpu_has_bfloat16():
        return torch.bfloat16
    return torch.float32 if free_bytes(device) > 2.5 * weight_bytes else torch.bfloat16
