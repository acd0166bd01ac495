"""The GPU that vLLM would use, and the model to serve on it."""

import os
import subprocess
from dataclasses import dataclass

from workup.core.errors import InfrastructureError, InputError

_OTHER_WAYS = "Run another server and pass --base-url, or pass none to use the embedded model."


@dataclass(frozen=True, slots=True)
class Gpu:
    name: str
    free_gib: float | None
    """None where the driver does not say, as with unified memory."""
    total_gib: float | None


@dataclass(frozen=True, slots=True)
class Recommendation:
    name: str
    needs_gib: int
    """The weights, and room for a long prompt and a batch."""
    sequences: int
    """At once. Each holds a recurrent state, of which a small card has room for few."""


RECOMMENDED = (
    Recommendation("Qwen/Qwen3.8-27B-FP8", 70, 64),
    Recommendation("Qwen/Qwen3.8-27B-FP8", 42, 16),
    Recommendation("RedHatAI/Qwen3.8-27B-INT4", 23, 8),
    Recommendation("RedHatAI/Qwen3.5-9B-quantized.w4a16", 14, 8),
    Recommendation("RedHatAI/Qwen3.5-4B-quantized.w4a16", 7, 8),
)


def find_gpu() -> Gpu:
    """The first visible one. Asks the driver's tool, as a CUDA context of ours would hold memory."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if first in ("", "-1"):
        raise InfrastructureError("CUDA_VISIBLE_DEVICES hides every GPU, and vLLM needs one")
    if first.startswith("MIG-"):
        return Gpu(first, None, None)
    query = ["--query-gpu=name,memory.free,memory.total", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(["nvidia-smi", f"--id={first}", *query], capture_output=True, text=True)
    except OSError:
        raise InfrastructureError(f"vLLM needs an NVIDIA GPU, and none was found. {_OTHER_WAYS}") from None
    line = (answer.stdout or answer.stderr).strip().partition("\n")[0]
    if answer.returncode or line.count(",") < 2:
        raise InfrastructureError(f"vLLM needs an NVIDIA GPU, and nvidia-smi says {line!r}. {_OTHER_WAYS}")
    name, *mebibytes = map(str.strip, line.rsplit(",", 2))
    return Gpu(name, *(int(size) / 1024 if size.isdecimal() else None for size in mebibytes))


def recommend(gpu: Gpu) -> Recommendation:
    if gpu.free_gib is None:
        raise InputError(f"{gpu.name} does not tell its free memory, so name the model to serve")
    for choice in RECOMMENDED:
        if gpu.free_gib >= choice.needs_gib:
            return choice
    raise InputError(
        f"{gpu.name} has {gpu.free_gib:.1f} GiB free, and the smallest recommended model needs "
        f"{RECOMMENDED[-1].needs_gib}. Free some memory, or name a smaller model."
    )
