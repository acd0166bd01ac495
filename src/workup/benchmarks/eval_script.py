"""A row's eval script: as the harness runs it, and with the work that patches share left out."""

import re
from collections.abc import Callable

from workup.benchmarks.official import END

HEADER = ("#!/bin/bash", "set -uxo pipefail")
PREPARED = "/opt/workup/prepared"
"""Exists in an image where the shared work is done."""
SKIPPED_INSTALL = "workup: the project is already installed in place"

_ACTIVATE = re.compile(r"source /opt/miniconda3/bin/activate|conda activate testbed")
_INSPECT = re.compile(r"git (status|show|-c core\.fileMode=false diff \w+)")
_LOCALE = re.compile(r"sed -i '/en_US\.UTF-8/s/\^# //g' /etc/locale\.gen && locale-gen")
_INSTALL_IN_PLACE = re.compile(
    r"python -m pip install( -v| --verbose| --no-[\w-]+)* -e \.(\[[\w,-]+\])?( -v| --verbose)?"
)
_KEEP = re.compile(
    r"cd /testbed|git config --global --add safe\.directory /testbed"
    r"|export (LANG|LANGUAGE|LC_ALL|PYTHONIOENCODING)=[\w.:-]+"
)
_INSTALL_COPY = re.compile(r"python -m pip install \.|python setup\.py install")
_HIDDEN_TESTS = re.compile(r"git checkout \w+( [\w./ -]*)?|git apply -v - <<'\w+'")
_SHELL_FUNCTION = re.compile(r"(^|[;&|(]|\bthen|\bdo)\s*(conda|deactivate)(\s|$)")
_IS_INSTALLED = (
    """grep -qsE '^/testbed(/src|/lib)?$|"editable": true.*"file:///testbed"' """
    '"$(dirname "$(command -v python)")"/../lib/python*/site-packages/'
    "{*.egg-link,*.dist-info/direct_url.json}"
)
_SHOW_VARIABLES = """
for name in $before; do [ -v "$name" ] || echo "unset $name"; done
export -n HOSTNAME OLDPWD PWD SHLVL
export -p"""


class EvalScript:
    """Understood means that all that comes before the hidden tests is a line known to be safe to share."""

    def __init__(self, text: str, network: bool = False) -> None:
        lines = [line for line in text.strip().split("\n") if line not in HEADER]
        end = next(at for at, line in enumerate(lines) if END in line)
        lines[end : end + 1] = [
            "SWEBENCH_TEST_EXIT_CODE=$?",
            lines[end],
            'echo ">>>>> Test Exit Code: $SWEBENCH_TEST_EXIT_CODE"',
        ]
        self.official = _join(lines)
        known = (_ACTIVATE, _INSPECT, _LOCALE, _INSTALL_IN_PLACE, _INSTALL_COPY, _KEEP)
        split = next(at for at, line in enumerate(lines) if not any(kind.fullmatch(line) for kind in known))
        self._set_up, self._tests, self._network = lines[:split], lines[split:], network
        after = lines[end + 3 :]
        uses_conda = any(_SHELL_FUNCTION.search(line) for line in self._tests)
        self.understood = bool(_HIDDEN_TESTS.fullmatch(lines[split])) and not uses_conda
        if all(_HIDDEN_TESTS.fullmatch(line) for line in after):
            self._tests = lines[split : end + 3]  # The sandbox is thrown away, so nothing needs restoring.

    def render(self, *, install: bool, activation: str = "") -> str:
        """`activation` is what `survey` printed. It stands in for activating the environment."""
        if not self.understood:
            return self.official
        lines = []
        for line in self._set_up:
            if _ACTIVATE.fullmatch(line) and activation:
                lines += [] if activation in lines else ["set +x", activation, "set -x"]
            elif _LOCALE.fullmatch(line):
                lines.append(f"[ -e {PREPARED} ] || {{ {line}; }}")
            elif _INSTALL_IN_PLACE.fullmatch(line) and not install:
                lines.append(f"if {self._installed()}; then echo '{SKIPPED_INSTALL}'; else {line}; fi")
            elif not _INSPECT.fullmatch(line):
                lines.append(line)
        return _join(lines + self._tests)

    def survey(self) -> str:
        """Prints the activated environment. Exits with 0, or with 10 if `shared_work` is worth doing."""
        kept = self._lines(_ACTIVATE.fullmatch)
        ready = self._installed() if self._lines(_INSTALL_IN_PLACE.fullmatch) else "true"
        ready = "false" if self._lines(_LOCALE.fullmatch) else ready
        activate = ["set -u; before=$(compgen -e); { :", *kept, "} >/dev/null 2>&1"]
        return "\n".join([*activate, _SHOW_VARIABLES, f"{ready} || exit 10"])

    def shared_work(self) -> str:
        """The set-up, for the base tree. Like the harness, it goes on after a failure."""
        kept = self._lines(lambda line: not (_INSTALL_COPY.fullmatch(line) or _INSPECT.fullmatch(line)))
        return _join([*kept, "git status >/dev/null", f"mkdir -p /opt/workup && touch {PREPARED}"])

    def _installed(self) -> str:
        # Offline, installing again can only register the project again. Online, it may fetch its extras.
        return f"[ -e {PREPARED} ]" + ("" if self._network else f" || {_IS_INSTALLED}")

    def _lines(self, wanted: Callable[[str], object]) -> list[str]:
        return [line for line in self._set_up if wanted(line)]


def _join(lines: list[str]) -> str:
    return "\n".join([*HEADER, *lines]) + "\n"
