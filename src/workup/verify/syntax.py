"""Syntax errors in Python files. Only the project's own interpreter can be sure of one."""

import re
import shlex
import warnings

from workup.core.files import SYMLINK, Change, File
from workup.repo.snapshot import Snapshot
from workup.sandbox.protocol import SCRATCH, Command
from workup.verify.trials import Trials

_FILE_NAME = "<workup.verify.syntax>"
_REFUSED = 42
_CHECK = f"""
import sys
def error(copy, name):
    try:
        compile(open(copy, "rb").read(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as found:
        return "%s, line %s: %s" % (name, getattr(found, "lineno", 1), getattr(found, "msg", found))
for number, name in enumerate(sys.argv[1:]):
    new, old = (error("{SCRATCH}/%s-%d" % (side, number), name) for side in ("new", "old"))
    if new and not old:
        print(ascii(new)[1:-1])
        sys.exit({_REFUSED})
"""


def python_files(change: Change) -> dict[str, File]:
    return {
        path: file for path, file in change.items() if file and path.endswith(".py") and file.mode != SYMLINK
    }


def doubtful_files(change: Change) -> dict[str, File]:
    """Those that this interpreter refuses. It may be older than the project's."""
    # `catch_warnings` is not thread-safe. This filter concerns only our own compiling.
    warnings.filterwarnings("ignore", module=re.escape(_FILE_NAME))
    doubtful = {}
    for path, file in python_files(change).items():
        try:
            compile(file.content, _FILE_NAME, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            doubtful[path] = file
    return doubtful


def syntax_error(files: dict[str, File], snapshot: Snapshot, trials: Trials, test_line: str) -> str:
    """The first error that the project's interpreter finds in a file that had none."""
    if not files:
        return ""
    copies = {}
    for number, (path, file) in enumerate(files.items()):
        copies[f"{SCRATCH}/new-{number}"] = file
        copies[f"{SCRATCH}/old-{number}"] = File(snapshot.read(path) if path in snapshot else b"")
    named = re.match(r"(?:\w+=\S*\s+)*((?:(?:uv|poetry) run )?[\w./-]*python[\d.]*)\s", test_line)
    python = named[1] if named else '"$(command -v python || command -v python3)"'
    script = f"{python} -I -S -W ignore -c {shlex.join([_CHECK, *files])}"
    trial = trials.check(Command(script, 60, copies))
    return f"syntax error in {trial.report.log.strip()}" if trial.exit_status == _REFUSED else ""
