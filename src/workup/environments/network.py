"""The user's index, proxy and CA settings, lent to a build. They may hold secrets, so no image keeps them."""

import configparser
import os
import re
import ssl
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import certifi
import platformdirs

from workup.core.errors import InputError
from workup.core.files import File

_FOLDER = "/tmp/workup-build"
FORGET = f"rm -rf {_FOLDER}"
"""A build's last command."""

_PROXIES = re.compile(r"(http|https|all|no)_proxy", re.IGNORECASE)
_INDEXES = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX|INDEX_\w+|EXTRA_INDEX_URL|INSECURE_HOST|HTTP_TIMEOUT)|POETRY_HTTP_BASIC_\w+"
    r"|(?i:npm_config_registry)|COREPACK_NPM_\w+|YARN_NPM_(REGISTRY_SERVER|AUTH_TOKEN)"
    r"|GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB)|CARGO_REGISTRIES_\w+|CARGO_HTTP_PROXY"
)
_PIP_OPTIONS = ("index-url", "extra-index-url", "find-links", "trusted-host", "proxy", "default-timeout")
_PIP_LOCATIONS = ("index-url", "extra-index-url", "find-links")
_NPM_OPTIONS = re.compile(r"(@.+:)?registry|//.+|_auth\w*|(https-|no)?proxy|strict-ssl")
_CA_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_NO_CACHES = {
    # They would hold the index's address, and take up room.
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_NO_CACHE": "1",
    "POETRY_CACHE_DIR": f"{_FOLDER}/poetry",
    "npm_config_cache": f"{_FOLDER}/npm",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True, slots=True)
class Loan:
    env: Mapping[str, str]
    files: Mapping[str, File]


def proxies() -> dict[str, str]:
    return _variables(_PROXIES)


def network_settings() -> Loan:
    pip, npm = _pip_options(), _npm_options()
    named = [*(os.environ.get(name) for name in _CA_VARIABLES), pip.get("cert"), npm.get("cafile")]
    bundles = dict.fromkeys(filter(None, [*named, ssl.get_default_verify_paths().cafile, certifi.where()]))
    npmrc = "".join(f"{name}={value}\n" for name, value in npm.items() if _NPM_OPTIONS.fullmatch(name))
    files = {"ca.pem": b"\n".join(_read(Path(bundle)) for bundle in bundles), "npmrc": npmrc.encode()}
    env = dict.fromkeys(_CA_VARIABLES, f"{_FOLDER}/ca.pem") | {"npm_config_userconfig": f"{_FOLDER}/npmrc"}
    if maven := _read(Path("~/.m2/settings.xml")):
        files["maven.xml"], env["MAVEN_SETTINGS"] = maven, f"{_FOLDER}/maven.xml"
    env |= _NO_CACHES | _pip_variables(pip) | _variables(_INDEXES) | proxies()
    return Loan(env, {f"{_FOLDER}/{name}": File(content) for name, content in files.items()})


def _variables(names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if value and names.fullmatch(name)}


def _pip_options() -> dict[str, str]:
    """In pip's own order: the system's files, the user's, then the environment."""
    folders = ["/etc/xdg/pip", "/etc", "~/.pip", platformdirs.user_config_dir("pip")]
    paths = [*(f"{folder}/pip.conf" for folder in folders), os.environ.get("PIP_CONFIG_FILE", os.devnull)]
    parser = configparser.RawConfigParser(strict=False)
    for path in [] if os.environ.get("PIP_CONFIG_FILE") == os.devnull else paths:
        try:
            parser.read_string(_text(Path(path)), path)
        except configparser.Error as error:
            raise InputError(f"pip's settings in {path} cannot be read ({type(error).__name__}).") from None
    pairs = [pair for section in ("global", "install") if section in parser for pair in parser.items(section)]
    pairs += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.replace("_", "-"): value for name, value in pairs}


def _pip_variables(options: Mapping[str, str]) -> dict[str, str]:
    env = {}
    for name in _PIP_OPTIONS:
        words = options.get(name, "").split()
        if value := " ".join(_remote(words) if name in _PIP_LOCATIONS else words):
            env[f"PIP_{name.upper().replace('-', '_')}"] = value
    return env


def _remote(locations: Iterable[str]) -> list[str]:
    """A build cannot see the host's folders."""
    return [location for location in locations if location.startswith(("http://", "https://"))]


def _npm_options() -> dict[str, str]:
    path = os.environ.get("NPM_CONFIG_USERCONFIG") or os.environ.get("npm_config_userconfig") or "~/.npmrc"  # noqa: SIM112
    lines = (line.partition("=") for line in os.path.expandvars(_text(Path(path))).splitlines())
    return {name.strip(): value.strip() for name, _, value in lines}


def _text(path: Path) -> str:
    return _read(path).decode("utf-8-sig", "replace")


def _read(path: Path) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError:
        return b""
