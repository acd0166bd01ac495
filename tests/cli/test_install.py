"""An installed Workup, away from the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import shop
from tests.support.scripted_server import ScriptedServer

PROJECT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_fixes_a_repository(source, make_repo, pytest_image, tmp_path):
    pip, target = (sys.executable, "-m", "pip"), tmp_path / "site"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT)
    package = next(tmp_path.glob("*.whl"), f"git+{PROJECT.as_uri()}")
    run(*pip, "install", "--no-deps", "--target", target, package)
    # -S leaves out the editable install, while the dependencies come from this environment.
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("purelib")])}
    with ScriptedServer([shop.reply(shop.RIGHT)]) as server:
        options = "--image", pytest_image, "--base-url", server.url, "-n", "1"
        command = sys.executable, "-S", target / "bin/workup", "fix", *options
        assert f"+    return {shop.RIGHT}" in run(*command, cwd=make_repo(shop.FILES), env=variables)
    assert (target / "workup/example/ISSUE.md").is_file()


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "workup", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"docker", "numpy", "openai", "pydantic", "git"}
