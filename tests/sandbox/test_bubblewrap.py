import os
import shutil
import subprocess
import sys
import time
import venv
from contextlib import closing

import psutil
import pytest

from tests.support.parts import require
from workup.core.errors import InfrastructureError
from workup.core.files import File
from workup.core.settings import Settings
from workup.repo.snapshot import take_snapshot
from workup.sandbox.bubblewrap import BubblewrapEnvironment
from workup.sandbox.protocol import Command

LONG_RUN = """
import pathlib, sys
from workup.core.settings import Settings
from workup.repo.snapshot import take_snapshot
from workup.sandbox.bubblewrap import BubblewrapEnvironment
from workup.sandbox.protocol import Command

with BubblewrapEnvironment(take_snapshot(pathlib.Path(sys.argv[1])), Settings()).sandbox() as sandbox:
    sandbox.run(Command("setsid sleep 600 & sleep 600", 600))
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    require(shutil.which("bwrap"), "bubblewrap")


@pytest.fixture
def activate(monkeypatch):
    def make(folder):
        venv.create(folder, symlinks=True)
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
        return next(folder.glob("lib/*/site-packages"))

    return make


def run_in(repo, script, files=None):
    made = BubblewrapEnvironment(take_snapshot(repo), Settings(), checkout=repo)
    with closing(made), made.sandbox() as sandbox:
        return sandbox.run(Command(script, 60, files or {})).output.decode()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("venv_in_checkout", [False, True])
def test_an_editable_install_imports_the_patched_tree(make_repo, activate, tmp_path, venv_in_checkout):
    repo = make_repo({"code/app/__init__.py": "NAME = 'base'", ".gitignore": ".venv\n_version.py\n"})
    site = activate(repo / ".venv" if venv_in_checkout else tmp_path / "venv")
    write(site / "app.pth", f"{repo}/code\n")
    write(site / "library.py", "NAME = 'library'")
    write(repo / "code/app/_version.py", "NAME = 'built'")
    code = "import app._version, library; print(app.NAME, app._version.NAME, library.NAME)"
    script = f"touch code/app/_version.py; python -c '{code}'"
    assert (
        run_in(repo, script, {"code/app/__init__.py": File(b"NAME = 'patched'")}) == "patched built library\n"
    )


def test_the_tree_wins_over_an_installed_copy(make_repo, activate, tmp_path):
    write(activate(tmp_path / "venv") / "app.py", "print('installed')")
    assert run_in(make_repo({"src/app.py": "print('tree')"}), "python -c 'import app'") == "tree\n"


def test_hides_the_rest_of_home_and_ignored_files(make_repo, tmp_path, monkeypatch):
    repo = make_repo({"a.py": "", ".gitignore": ".env\nlink.so\n"})
    hidden = (
        ".ssh/id",
        ".cargo/credentials.toml",
        ".local/share/keyrings/key",
        "lib/notes",
        ".m2/settings.xml",
    )
    for path in (*(tmp_path / name for name in hidden), repo / ".env", repo / ".git/token"):
        write(path, "hunter2\n")
    (repo / "link.so").symlink_to(tmp_path / ".ssh/id")
    folders = [tmp_path / name for name in (".cargo/bin", ".local/bin", "bin")]
    for folder in folders:
        write(folder / "tool", "a tool\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", ":".join(map(str, [*folders, tmp_path, repo, "/", "."])), prepend=":")
    assert run_in(repo, f"grep -Rsh 'hunter2\\|a tool' ~ {repo} .; cat /etc/shadow 2>&-") == "a tool\n" * 3


def test_cannot_write_to_the_host(make_repo, activate, tmp_path):
    repo, site = make_repo({"a.py": "base"}), activate(tmp_path / "venv")
    output = run_in(repo, f"echo x >{site}/x; echo x >{repo}/new; echo x >{repo}/a.py; cat a.py")
    assert output.count("Read-only file system") == 2
    assert output.endswith("x\n")
    assert (list(site.iterdir()), (repo / "a.py").read_text()) == ([], "base")


def test_installing_a_package_changes_the_id(tree_snapshot, activate, tmp_path):
    site = activate(tmp_path / "venv")
    with closing(BubblewrapEnvironment(tree_snapshot, Settings())) as before:
        os.utime(site, (0, 0))
    with closing(BubblewrapEnvironment(tree_snapshot, Settings())) as after:
        assert before.id != after.id


def test_nothing_outlives_a_killed_workup(make_repo):
    with psutil.Popen(
        [sys.executable, "-c", LONG_RUN, make_repo({"a": ""})], stdin=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and len(sleepers := _sleepers(process)) < 2:
            time.sleep(0.1)
        process.kill()
    assert psutil.wait_procs(sleepers, timeout=60)[1] == []
    assert len(sleepers) == 2


def _sleepers(process):
    try:
        return [child for child in process.children(recursive=True) if child.name() == "sleep"]
    except psutil.NoSuchProcess:
        return []


@pytest.mark.parametrize(
    ("program", "message"), [(None, "not installed"), ("echo no namespaces >&2; exit 1", "no namespaces")]
)
def test_never_runs_unconfined(tree_snapshot, tmp_path, monkeypatch, program, message):
    if program:
        write(tmp_path / "bwrap", f"#!/bin/sh\n{program}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfrastructureError, match=message):
        BubblewrapEnvironment(tree_snapshot, Settings())
