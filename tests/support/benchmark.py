"""A tiny benchmark task, with an image laid out like an official one."""

import json
import shlex

from workup.sandbox.images import derive_image

SOURCE = "".join(f"# line {number}\n" for number in range(8)) + "def double(x):\n    return x + 2\n"
HIDDEN = "from calc import double\n\ndef test_three():\n    assert double(3) == 6\n"
OLD_TEST = "from calc import double\n\ndef test_two():\n    assert double(2) == 4\n"
INSTALL = "python -m pip install --no-index --no-deps --no-build-isolation -e ."

# `python -m pip` finds pip.py in the tree. It stands in for a slow install, and builds `table.py` from C.
_PIP = """
print("installing")
open("table.py", "w").write(open("table.c").read())
"""
_BUILD = f"""set -e
mkdir -p /opt/miniconda3/bin tests
echo 'conda() {{ export ACTIVE="two words"; }}' >/opt/miniconda3/bin/activate
printf %s {shlex.quote(SOURCE)} >calc.py
printf %s {shlex.quote(OLD_TEST)} >tests/test_old.py
printf %s {shlex.quote(_PIP)} >pip.py
echo 'SIX = 5' >table.c
printf '%s\\n' table.py __pycache__ >.gitignore
git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm base
"""
_REGISTER = "echo /testbed >$(echo /venv/lib/python*/site-packages)/calc.egg-link"


def task_image(client, base, installed=True):
    return derive_image(client, base, key="grading tests", script=_BUILD + (_REGISTER if installed else ""))


def new_file(path, text):
    lines = text.splitlines(keepends=True)
    header = f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
    return header + f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}" for line in lines)


def returning(expression, context=("# line 7", "def double(x):")):
    """A patch that makes `double` return this."""
    size = len(context) + 1
    place = f"{11 - size},{size}"
    header = f"diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py\n@@ -{place} +{place} @@\n"
    return (
        header + "".join(f" {line}\n" for line in context) + f"-    return x + 2\n+    return {expression}\n"
    )


def eval_script(hidden=HIDDEN, set_up=(), command="python -m pytest -rA tests"):
    activate = ["source /opt/miniconda3/bin/activate", "conda activate testbed"]
    lines = ["#!/bin/bash", "set -uxo pipefail", *activate, "cd /testbed", *set_up, "git status", INSTALL]
    lines += ["git checkout HEAD tests/test_old.py", "git apply -v - <<'EOF_1'"]
    lines += [new_file("tests/test_new.py", hidden), "EOF_1"]
    return "\n".join([*lines, ": '>>>>> Start Test Output'", command, ": '>>>>> End Test Output'", ""])


def task_row(instance_id="calc-1", image="localhost/calc:1", **columns):
    return {
        "instance_id": instance_id,
        "repo": "example/calc",
        "version": "1.0",
        "problem_statement": "double(3) is 5",
        "image": image,
        "patch": returning("x * 2"),
        "eval_script": eval_script(),
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        "FAIL_TO_PASS": ["tests/test_new.py::test_three"],
        "PASS_TO_PASS": ["tests/test_old.py::test_two"],
    } | columns


def write_lines(path, rows):
    """A row that is text is written as it is."""
    path.write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
    return str(path)
