"""Find a model's files: a folder, the hub's cache, or a download of only what is needed."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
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
    with _explaining_errors(name):
        if folder := _on_disk(name):
            return folder
        files = _needed_files(name)
        size, cache = _uncached_bytes(name, files) / 1e9, hub.constants.HF_HUB_CACHE
        log.info("Downloading %s (%.1f GB) from Hugging Face to %s", name, size, cache)
        # One at a time, as a pool's threads would keep the process alive after Ctrl-C. The weights come
        # last, so that their presence shows a whole download.
        files.sort(key=lambda file: file.path.endswith(".safetensors"))
        return Path([hub.hf_hub_download(name, file.path) for file in files][-1]).parent


def missing_bytes(name: str) -> int:
    """What `fetch` would download."""
    with _explaining_errors(name):
        return 0 if _on_disk(name) else _uncached_bytes(name, _needed_files(name))


def _on_disk(name: str) -> Path | None:
    if (folder := Path(name).expanduser()).is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"The folder {name} holds no model: it has no config.json")
        return folder
    config = hub.try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) and _is_complete(Path(config).parent) else None


def _needed_files(name: str) -> list[hub.RepoFile]:
    files = [entry for entry in hub.HfApi().list_repo_tree(name) if isinstance(entry, hub.RepoFile)]
    files = [file for file in files if any(map(Path(file.path).match, _NEEDED))]
    if not any(file.path.endswith(".safetensors") for file in files):
        raise InputError(f"{name} has no safetensors weights. Serve it yourself and pass --base-url.")
    return files


def _uncached_bytes(name: str, files: list[hub.RepoFile]) -> int:
    return sum(one.size for one in files if not isinstance(hub.try_to_load_from_cache(name, one.path), str))


@contextmanager
def _explaining_errors(name: str) -> Iterator[None]:
    hub.logging.set_verbosity_error()
    try:
        yield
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


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = (
        json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    )
    return all((folder / name).exists() for name in {*weights, "tokenizer_config.json"})
