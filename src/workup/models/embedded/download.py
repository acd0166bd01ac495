"""Find a model's files: a folder, the hub's cache, or a download of only what is needed."""

import json
import logging
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from workup.core.errors import InfrastructureError, InputError

log = logging.getLogger(__name__)

_NEEDED = (
    "*config.json",
    "*token*.json",
    "vocab.json",
    "merges.txt",
    "*.model",
    "chat_template.*",
    "model*.safetensors*",
)


def fetch(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        return _download(name)
    except HFValidationError:
        raise InputError(f"The model {name!r} is neither a folder nor a Hugging Face name") from None
    except InputError:
        raise
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(refusal, HfHubHTTPError) and refusal.response.status_code in (401, 403, 404):
            raise InputError(
                f"Hugging Face has no model {name!r} that you may download. "
                "Pass --model with another name or a folder, or set HF_TOKEN if it is gated."
            ) from None
        reason = str(error).strip().partition("\n")[0]
        raise InfrastructureError(f"Cannot download {name}: {reason}") from None


def _download(name: str) -> Path:
    entries = hub.HfApi().list_repo_tree(name)
    files = [
        one for one in entries if isinstance(one, hub.RepoFile) and any(map(Path(one.path).match, _NEEDED))
    ]
    if not any(file.path.endswith(".safetensors") for file in files):
        raise InputError(
            f"{name} has no safetensors weights. Serve other formats yourself and pass --base-url."
        )
    missing = [file for file in files if not isinstance(hub.try_to_load_from_cache(name, file.path), str)]
    size = sum(file.size for file in missing) / 1e9
    log.info("Downloading %s (%.1f GB) from Hugging Face to %s", name, size, hub.constants.HF_HUB_CACHE)
    # One at a time, as a pool's threads would keep the process alive after Ctrl-C. The weights come last,
    # so that their presence shows a whole download.
    files.sort(key=lambda file: file.path.endswith(".safetensors"))
    return Path([hub.hf_hub_download(name, file.path) for file in files][-1]).parent


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = (
        json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    )
    return all((folder / name).exists() for name in {*weights, "tokenizer_config.json"})
