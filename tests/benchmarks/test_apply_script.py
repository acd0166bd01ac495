"""The apply script leaves out resets, and must still leave the tree that the harness's full sequence does."""

import shutil
import subprocess
from importlib.resources import files

import pytest

from tests.support.benchmark import new_file

EVERY_STEP = """
git apply "$1" && exit
for command in "git apply --3way" "git apply --reject" "patch --batch --forward --fuzz=5 -p1 -i"; do
    git checkout -- .; git clean -fd
    $command "$1" && exit
done
git apply --check --reverse "$1"
"""
OLD = "".join(f"line {number}\n" for number in range(9))
NOW = OLD.replace("line 2", "moved on")


def git(repo, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", repo, *identity, *arguments], text=True)


def diff_to(repo, text):
    (repo / "a.txt").write_text(text)
    patch = git(repo, "diff")
    git(repo, "checkout", "-q", "--", ".")
    return patch


@pytest.mark.parametrize("dirty", [False, True])
def test_the_same_status_and_tree_as_every_step(make_repo, tmp_path, dirty):
    repo = make_repo({"a.txt": OLD, "b.txt": "b\n"})
    merges, conflicts, applied = (
        diff_to(repo, text) for text in (OLD.replace("line 5", "five"), OLD.replace("line 2", "two"), NOW)
    )
    (repo / "a.txt").write_text(NOW)
    git(repo, "commit", "-qam", "later")
    plain, extra = diff_to(repo, NOW + "end\n"), new_file("c.txt", "c\n")
    fuzzy, already = (patch[patch.index("--- a/") :] for patch in (merges, applied))
    if dirty:
        (repo / "b.txt").write_text("set up\n")
        (repo / "untracked.txt").write_text("set up\n")
    ours, statuses = files("workup.benchmarks").joinpath("guest/apply.sh").read_text(), []
    for number, patch in enumerate([plain, merges, extra + fuzzy, already, extra + conflicts, "prose\n"]):
        (tmp_path / "patch").write_text(patch)
        results = []
        for name, script in {"theirs": EVERY_STEP, "ours": ours}.items():
            copy = shutil.copytree(repo, tmp_path / f"{name}-{number}")
            done = subprocess.run(
                ["sh", "-c", script, name, tmp_path / "patch"], cwd=copy, capture_output=True
            )
            results.append(
                (done.returncode == 0, {path.name: path.read_text() for path in copy.glob("*.txt*")})
            )
        assert results[0] == results[1], patch
        assert (b"the reset changed the tree" in done.stdout) == (dirty and patch != plain)
        statuses.append(results[1][0])
    assert statuses == [True, True, True, True, False, False]
