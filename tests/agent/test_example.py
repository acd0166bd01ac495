"""The demo's project. `make demo` puts the real model to it."""

import os
import shutil
import subprocess
import sys
from importlib.resources import files

from workup.agent.locate.places import locate


def test_one_test_fails_and_leads_to_the_bug(tmp_path, tree):
    project = shutil.copytree(files("workup") / "example", tmp_path / "example")
    snapshot = tree(
        {path.relative_to(project).as_posix(): path.read_bytes() for path in project.rglob("*.py")}
    )
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=project, env=variables, capture_output=True)
    assert b" 1 failed, 12 passed" in run.stdout
    failing = {"tests/test_stats.py::test_median_of_four": run.stdout.decode()}
    assert locate(snapshot, (project / "ISSUE.md").read_text(), failing).places[0].name == "median"
