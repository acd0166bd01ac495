"""`workup fix` on Django and sympy, with a scripted server that replays real systems' patches."""

import subprocess

import pytest

from tests.support.command import workup_json
from tests.support.releases import DJANGO, SYMPY, check_out, rows_of
from tests.support.scripted_server import ScriptedServer


@pytest.mark.parametrize(
    ("release", "task_id"), [(DJANGO, "django__django-14140"), (SYMPY, "sympy__sympy-19495")]
)
def test_picks_a_right_patch(release, task_id, shared_data, release_image, tmp_path):
    image, (task,) = release_image(release), rows_of(shared_data, "tasks", task_id)
    repo = check_out(image, tmp_path)
    subprocess.run(["git", "apply"], cwd=repo, input=task["test_patch"], text=True, check=True)
    # Wrong patches come first, so that neither the order nor luck can explain the pick.
    rows = sorted(rows_of(shared_data, "predictions", task_id), key=lambda row: row["resolved_here"])
    rows = rows[:3] + rows[-2:]
    assert [row["resolved_here"] for row in rows] == [False] * 3 + [True] * 2
    with ScriptedServer([f"```diff\n{row['model_patch']}\n```" for row in rows]) as server:
        options = "--image", image, "--base-url", server.url, "-n", len(rows), "--set", "test_budget=3"
        result = workup_json("fix", "-", "--repo", repo, *options, stdin=task["problem_statement"])
    assert (result["status"], result["basis"]) == ("selected", "own_tests")
    assert rows[result["chosen"]]["resolved_here"]
