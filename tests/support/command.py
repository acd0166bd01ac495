"""The `workup` command, run as a user runs it."""

import json
import os
import subprocess
import sys


def start(*arguments, env=None, **options):
    command = [sys.executable, "-m", "workup", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | (env or {}), text=True, **pipes, **options)


def workup(*arguments, status=0, stdin="", **options):
    with start(*arguments, **options) as process:
        output, errors = process.communicate(stdin)
    assert "Traceback" not in errors, errors
    assert process.returncode == status, errors
    return subprocess.CompletedProcess(arguments, status, output, errors)


def workup_json(*arguments, **options):
    return json.loads(workup(*arguments, "--json", **options).stdout)
