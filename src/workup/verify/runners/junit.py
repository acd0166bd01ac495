"""Finding and reading the JUnit XML that a command writes."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from xml.etree import ElementTree

from workup.core.evidence import Outcome
from workup.core.files import Change
from workup.sandbox.protocol import ROOT, Command, Execution
from workup.verify.runners.journal import FOLDER
from workup.verify.runners.results import Results

_REPORTS = f"{FOLDER}/junit"
_SCRIPT = """\
rm -rf {reports}; mkdir -p {reports}; : > {reports}/start; sleep 0.02
(
{line}
)
status=$? number=0
find {top} \\( -name node_modules -o -name .git \\) -prune -o -type f -path {glob} -newer {reports}/start \\
    -exec grep -l '<testsuite' {{}} + 2>/dev/null |
while IFS= read -r file; do cp "$file" {reports}/$((number += 1)).xml; done
exit $status
"""
_OUTCOMES = {"failure": Outcome.FAILED, "error": Outcome.FAILED, "skipped": Outcome.SKIPPED}


def junit_command(line: str, glob: str, files: Change, timeout: float) -> Command:
    """Only what this run writes is read: never a report from the tree, a patch or an earlier run."""
    glob = posixpath.normpath(posixpath.join(ROOT, glob)).replace("**/", "*")
    top = posixpath.dirname(re.split(r"[*?\[]", glob)[0])
    script = _SCRIPT.format(reports=_REPORTS, line=line, top=shlex.quote(top), glob=shlex.quote(glob))
    return Command(script, timeout, files, collect=(f"{_REPORTS}/*.xml",))


def read_junit(execution: Execution, unit_of_class: Callable[[str], str]) -> Results:
    results = Results(execution)
    for content in execution.files.values():
        for owner, case in _cases(content):
            unit, name = unit_of_class(owner), case.get("name", "")
            with suppress(ValueError):
                results.spend(unit, float(case.get("time", "")))
            test = f"{owner}::{name}" if owner else name
            results.add(
                test,
                unit,
                Outcome.SKIPPED if case.get("status") in ("notrun", "disabled") else Outcome.PASSED,
            )
            for part in case:
                if part.tag in _OUTCOMES:
                    results.add(
                        test, unit, _OUTCOMES[part.tag], f"{part.get('message', '')}\n{part.text or ''}"
                    )
    return results


def _cases(content: bytes) -> Iterator[tuple[str, ElementTree.Element]]:
    try:
        root = ElementTree.fromstring(content.lstrip())  # expat refuses entity bombs, and fetches nothing.
    except (ElementTree.ParseError, ValueError, LookupError):
        return
    for suite in root.iter():
        for case in suite.findall("testcase"):
            yield case.get("classname") or suite.get("name", ""), case
