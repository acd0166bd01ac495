"""How early the ranking puts the test file that a real fix came with."""

import pytest

from tests.support.releases import DJANGO, PYTEST, SYMPY, read_rows
from workup.core.settings import Settings
from workup.environments.image_tree import read_working_tree
from workup.repo.parse import parse_patch
from workup.sandbox.daemon import connect
from workup.verify.ranking import Ranker
from workup.verify.runners.detect import choose_runner
from workup.verify.source import enclosing


def focus_of_fix(snapshot, patch):
    """The fix is for another release, so each hunk is placed by a line of it that the file has once."""
    focus = {}
    for section in (section for section in parse_patch(patch.encode()) if section.path in snapshot):
        lines = snapshot.read(section.path).splitlines(keepends=True)
        middle_first = (hunk.old[3:] + hunk.old[:3] for hunk in section.hunks)
        anchors = (next((line for line in old if lines.count(line) == 1), None) for old in middle_first)
        focus[section.path] = [
            each for line in anchors if line for each in enclosing(lines, lines.index(line))
        ]
    return focus


@pytest.mark.parametrize(
    ("repo", "release"), [("django/django", DJANGO), ("sympy/sympy", SYMPY), ("pytest-dev/pytest", PYTEST)]
)
def test_the_tests_of_a_real_fix_come_early(shared_data, release_image, repo, release):
    """Run with -s for the figures. The issue's text is not used."""
    client, name = connect(), release_image(release)
    snapshot = read_working_tree(client, client.images.get(name).id, name)
    ranker = Ranker(snapshot, choose_runner(snapshot, Settings()), issue="")
    shares = []
    for task in read_rows(shared_data / "swebench/verified.jsonl"):
        wanted = {section.path for section in parse_patch(task["test_patch"].encode())} & ranker.sizes.keys()
        if task["repo"] == repo and wanted and (focus := focus_of_fix(snapshot, task["patch"])):
            order = ranker.ranked(focus)
            ahead = order[: min(map(order.index, wanted))]
            shares.append(sum(map(ranker.sizes.get, ahead)) / sum(ranker.sizes.values()))
    within = {limit: sum(share <= limit for share in shares) / len(shares) for limit in (0.02, 0.1, 0.35)}
    print(release, len(shares), "fixes;", {limit: f"{share:.0%}" for limit, share in within.items()})
    assert within[0.02] >= 0.65
    assert within[0.35] >= 0.85
