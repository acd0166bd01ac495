"""A checkout laid over a ready image, and a benchmark's task that is an image alone."""

import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor

import docker
import pytest

from tests.environments.support import image_with, prepared, run
from tests.support.parts import require
from tests.support.releases import DJANGO
from workup.core.errors import InputError
from workup.environments import image_tree, overlay
from workup.repo.snapshot import load_snapshot

FILES = {
    ".gitignore": "*.built\n__pycache__/\n",
    "src/shop/__init__.py": "PRICE = 1\n",
    "src/shop/old/__init__.py": "",
    "was_file": "a file\n",
    "was_folder/inner": "inner\n",
    "unchanged.txt": "same\n",
}
SET_UP = """
git init -q && git config user.name test && git config user.email test@example.com
git add -A && git commit -qm base && git tag v1.2
echo 'PRICE = "the fix"' > src/shop/__init__.py && git commit -qam later && git tag v2 && git branch later
git rev-parse HEAD HEAD:src/shop/__init__.py > /later-objects
git gc -q && git reset -q --hard v1.2
echo '# set up' >> unchanged.txt; echo made > untracked.txt; echo built > cache.built; ln -s was_file link
cp -r src/shop "$(python -c 'import site; print(site.getsitepackages()[0])')"
python -m compileall -q --invalidation-mode unchecked-hash src
mkdir -p /opt/miniconda3/bin /opt/miniconda3/envs/testbed
echo 'conda() { [[ $2 == testbed ]] && export ACTIVE="it'"'"'s $2"; }' > /opt/miniconda3/bin/activate
"""
PRICE = "cd / && python -c 'import shop; print(shop.PRICE)'"


@pytest.fixture(scope="module")
def image(pytest_image):
    return image_with(pytest_image, FILES, SET_UP)


@pytest.fixture(scope="module")
def benchmark(image):
    with prepared(image=image) as workspace:
        yield workspace


def test_a_benchmarks_base_is_the_images_working_tree(benchmark):
    snapshot = benchmark.snapshot
    assert set(snapshot.paths) == {*FILES, "untracked.txt", "link"}
    assert snapshot.read("unchanged.txt") == b"same\n# set up\n"
    assert run(benchmark, "cat cache.built; git status --porcelain") == "built\n"


def test_conda_is_activated_from_the_image_alone(benchmark):
    assert run(benchmark, 'echo "$ACTIVE"') == "it's testbed\n"


def test_no_later_history_is_left_and_git_still_works(benchmark):
    objects = run(benchmark, "git cat-file --batch-check < /later-objects")
    assert [line.split()[1] for line in objects.splitlines()] == ["missing", "missing"]
    assert run(benchmark, "git rev-list --all --reflog --count; git tag; git describe") == "1\nv1.2\nv1.2\n"
    assert run(benchmark, "git diff --name-only", {"was_file": "edited\n"}) == "was_file\n"


def test_a_patch_is_hidden_by_neither_an_installed_copy_nor_byte_code(benchmark):
    assert run(benchmark, PRICE, {"src/shop/__init__.py": "PRICE = 2\n"}) == "2\n"


def test_an_image_is_read_and_built_once(image, benchmark, monkeypatch):
    monkeypatch.delattr(image_tree, "Container")
    monkeypatch.delattr(overlay, "derive_image")

    def identify(_):
        with prepared(image=image) as again:
            return again.snapshot.id, again.environment.id

    with ThreadPoolExecutor() as threads:
        assert set(threads.map(identify, range(3))) == {(benchmark.snapshot.id, benchmark.environment.id)}


def test_old_trees_make_room_and_stay_readable_while_in_use(benchmark, base_image, monkeypatch):
    monkeypatch.setattr(image_tree, "KEPT_BYTES", 0)
    image = image_with(base_image, {"a.txt": secrets.token_hex()}, "true")
    newer = image_tree.read_working_tree(docker.from_env(), image, "an image without git")
    assert list(newer.paths) == ["a.txt"]
    assert load_snapshot(benchmark.snapshot.id) is None
    assert benchmark.snapshot.read("was_file") == b"a file\n"


def test_a_checkout_is_laid_over_the_image(image, make_repo, monkeypatch, caplog):
    kept = {path: FILES[path] for path in (".gitignore", "unchanged.txt")}
    changed = {"src/shop/__init__.py": "PRICE = 3\n", "was_file/now": "", "was_folder": "", "-a b\nü": ""}
    repo = make_repo(kept | changed)
    (repo / "new.txt").write_text("untracked\n")
    (repo / ".env").write_text("TOKEN=1\n")
    sent, pack = [], overlay.parcel
    monkeypatch.setattr(
        overlay, "parcel", lambda snapshot, **parts: sent.extend(parts["send"]) or pack(snapshot, **parts)
    )

    with prepared(repo, image) as workspace:
        assert "untracked credential files: .env" in caplog.text
        assert run(workspace, PRICE) == "3\n"
        listing = run(workspace, "find . -name .git -prune -o -name __pycache__ -prune -o ! -type d -print0")
        assert run(workspace, "ls src/shop; cat unchanged.txt") == "__init__.py\n__pycache__\nsame\n"

    left_by_set_up = {"cache.built", "untracked.txt", "link"}
    assert {path[2:] for path in listing.split("\0")[:-1]} == {*kept, *changed, "new.txt", *left_by_set_up}
    assert set(sent) == {*changed, "new.txt", "unchanged.txt"}


def test_in_an_image_without_git_what_is_ignored_stays(base_image, make_repo):
    files = {".gitignore": "*.built\n", "a/.gitignore": "out/\n!old.built\n", "kept.txt": ""}
    stale = "mkdir a/out; touch gone.txt x.built a/out/y a/old.built; useradd -m app; chown -R app ."
    image = image_with(base_image, files, stale, "USER app")
    with prepared(make_repo(files), image) as workspace:
        assert run(workspace, "ls . a; echo $HOME", {"kept.txt": "written"}).split() == [
            *(".:", "a", "kept.txt", "x.built"),
            *("a:", "out", "/home/app"),
        ]


def test_a_copy_goes_from_the_environment_that_the_test_command_names(base_image, make_repo):
    copy = "python3 -m venv --without-pip /opt/env; cp -r src/shop /opt/env/lib/python3*/site-packages"
    image = image_with(base_image, FILES, copy)
    with prepared(make_repo(FILES), image, test=". /opt/env/bin/activate && python -m unittest") as workspace:
        patched = {"src/shop/__init__.py": "PRICE = 2\n"}
        assert run(workspace, f". /opt/env/bin/activate; {PRICE}", patched) == "2\n"


def test_a_library_with_the_name_of_a_package_in_the_tree_stays(pytest_image, make_repo):
    repo = make_repo({"src/pluggy/__init__.py": "", "src/app.py": ""})
    with prepared(repo, pytest_image) as workspace:
        assert (
            run(workspace, "python -c 'import pluggy; print(pluggy.HookspecMarker.__name__)'")
            == "HookspecMarker\n"
        )


def test_an_image_without_a_project_is_refused(base_image):
    with pytest.raises(InputError, match="holds no project at /testbed"), prepared(image=base_image):
        pass


def test_a_release_image_runs_its_tests(release_image):
    with prepared(image=release_image(DJANGO)) as workspace:
        assert len(workspace.snapshot.paths) > 6000
        assert "OK" in run(workspace, "python tests/runtests.py --parallel=1 utils_tests.test_text")
        assert run(workspace, "git status --porcelain") == ""


def test_bubblewrap_imports_the_patched_tree(make_repo):
    require(shutil.which("bwrap"), "bubblewrap")
    repo = make_repo(FILES)
    with prepared(repo, sandbox="bubblewrap") as workspace:
        assert (
            run(workspace, PRICE.replace("python", "python3"), {"src/shop/__init__.py": "PRICE = 4\n"})
            == "4\n"
        )
    with (
        pytest.raises(InputError, match="needs --sandbox docker"),
        prepared(repo, "any", sandbox="bubblewrap"),
    ):
        pass
