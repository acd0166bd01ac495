import subprocess

import pytest

from workup.core.errors import InputError
from workup.core.files import File
from workup.repo.checkout import apply_to_checkout
from workup.repo.diff import write_patch
from workup.repo.snapshot import take_snapshot


def git(repo, *arguments):
    settings = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "protocol.file.allow=always",
    ]
    return subprocess.check_output(["git", "-C", repo, *settings, *arguments], text=True).strip()


def test_holds_edits_and_untracked_files_but_not_ignored_ones_or_credentials(make_repo):
    repo = make_repo({"a.py": "1\n", "gone.py": "", ".gitignore": "*.log\n"})
    for name in ("a.py", "new.py", "debug.log", ".env"):
        (repo / name).write_text("2\n")
    (repo / "gone.py").unlink()
    index = (repo / ".git/index").read_bytes()
    snapshot = take_snapshot(repo)
    assert snapshot.paths == (".gitignore", "a.py", "new.py")
    assert snapshot.read("a.py") == b"2\n"
    assert snapshot.dirty == {"a.py", "new.py", "gone.py"}
    assert ".env" in snapshot.warnings[0]
    assert (repo / ".git/index").read_bytes() == index


def test_its_id_is_the_git_tree(make_repo):
    repo = make_repo({"a/b.py": "1", "a.py": "2", "a0": "3"})
    assert take_snapshot(repo).id == git(repo, "rev-parse", "HEAD^{tree}")


def test_linked_worktrees_and_shallow_clones(make_repo, tmp_path):
    repo = make_repo({"a.py": "1\n"})
    git(repo, "commit", "--allow-empty", "-m", "second")
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{repo}", "shallow")
    assert {take_snapshot(tmp_path / name).id for name in ("linked", "shallow")} == {take_snapshot(repo).id}
    assert git(repo, "rev-parse", "--is-shallow-repository") == "false"


def test_submodules_are_carried_or_named(make_repo, tmp_path):
    repo = make_repo({"a.py": ""})
    git(repo, "submodule", "add", "-q", make_repo({"lib.py": "x = 1\n"}), "vendor")
    git(repo, "commit", "-m", "vendor")
    assert take_snapshot(repo).read("vendor/lib.py") == b"x = 1\n"
    git(tmp_path, "clone", "-q", repo, "clone")
    assert "not checked out: vendor" in take_snapshot(tmp_path / "clone").warnings[0]


def test_lfs_content_is_carried_and_bare_pointers_are_named(make_repo):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n"
    repo = make_repo({"pulled.bin": pointer, "missing.bin": pointer})
    (repo / "pulled.bin").write_bytes(b"real")
    snapshot = take_snapshot(repo)
    assert snapshot.read("pulled.bin") == b"real"
    assert snapshot.warnings[0].endswith("`git lfs pull`): missing.bin")


def test_nothing_is_read_through_a_link(make_repo, tmp_path):
    (tmp_path / "x.txt").write_text("private")
    repo = make_repo({"data/x.txt": "tracked"})
    (repo / "data").rename(repo / "moved")
    (repo / "data").symlink_to(tmp_path)
    snapshot = take_snapshot(repo)
    assert all(b"private" not in snapshot.read(path) for path in snapshot.paths)
    assert "lead outside" in snapshot.warnings[0]


def test_the_users_git_settings_change_nothing(make_repo):
    repo = make_repo({"größe.py": "1\r\n"})
    before = take_snapshot(repo).id
    for key, value in {"color.ui": "always", "core.autocrlf": "true", "diff.noprefix": "true"}.items():
        git(repo, "config", key, value)
    assert take_snapshot(repo).id == before


def test_no_repository_and_no_commits(tmp_path):
    with pytest.raises(InputError, match="not in a git repository"):
        take_snapshot(tmp_path)
    git(tmp_path, "init", "-q")
    with pytest.raises(InputError, match="no commits"):
        take_snapshot(tmp_path)


LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def tested(make_repo):
    repo = make_repo({"a.py": LINES, "b.py": "b\n"})
    (repo / "a.py").write_text(f"{LINES}mine\n")
    snapshot = take_snapshot(repo)
    change = {"a.py": File(snapshot.read("a.py").replace(b"line 2\n", b"fixed\n")), "b.py": None}
    return repo, snapshot, write_patch(snapshot, change)


def test_applying_keeps_uncommitted_and_later_edits_and_the_index(tested):
    repo, snapshot, patch = tested
    (repo / "a.py").write_text(f"{LINES}mine\nlater\n")
    apply_to_checkout(repo, snapshot, patch)
    assert (repo / "a.py").read_text() == LINES.replace("line 2\n", "fixed\n") + "mine\nlater\n"
    assert git(repo, "status", "--porcelain").split() == ["M", "a.py", "D", "b.py"]
    assert not git(repo, "diff", "--cached") + git(repo, "stash", "list")


def test_a_conflict_writes_nothing(tested):
    repo, snapshot, patch = tested
    (repo / "a.py").write_text(LINES.replace("line 2\n", "my own fix\n"))
    before = take_snapshot(repo).id
    with pytest.raises(InputError, match="Nothing was written"):
        apply_to_checkout(repo, snapshot, patch)
    assert take_snapshot(repo).id == before
