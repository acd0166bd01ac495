"""Environments from a project's own Dockerfile or devcontainer."""

import json

import pytest

from tests.environments.support import git, prepared, run
from workup.core.errors import InputError
from workup.environments.blueprint import blueprints
from workup.environments.dockerfile import Dockerfile, Unusable

SHOP = {"shop.py": "PRICE = 1\n", "old.py": "", "test_shop.py": "import shop\n\n\ndef test_it(): ...\n"}


def test_a_dockerfiles_tree_moves_to_the_testbed_with_what_it_built(pytest_image, make_repo):
    dockerfile = f"""# syntax=docker/dockerfile:1
ARG BASE={pytest_image}
FROM ${{BASE}} AS build
WORKDIR /app
VOLUME /testbed
COPY . .
RUN --mount=type=cache,target=/root/.cache ls > /seen \\
    # a comment
    && cat /proc/sys/kernel/random/uuid > stamp
ENV PYTHONPATH=/app
ENTRYPOINT ["false"]
FROM scratch
COPY --from=build /app /app
"""
    repo = make_repo(SHOP | {"Dockerfile": dockerfile, ".dockerignore": "test_*\nDockerfile\n"})
    (repo / "untracked").write_text("")
    price = "cd /; python -c 'import shop; print(shop.PRICE)'"
    with prepared(repo, build_network="none") as workspace:
        assert run(workspace, "cat /seen").split() == ["old.py", "shop.py"]
        assert "1 passed" in run(workspace, "pytest")
        stamp = run(workspace, "cat stamp")
        assert run(workspace, price, {"shop.py": "PRICE = 2\n"}) == "2\n"
    (repo / "shop.py").write_text("PRICE = 3\n")
    git(repo, "rm", "old.py")
    with prepared(repo, build_network="none") as workspace:
        assert run(workspace, f"test ! -e old.py; cat stamp; {price}") == f"{stamp}3\n"


def test_a_devcontainer_does_nothing_on_the_host(pytest_image, make_repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "private")
    (tmp_path / "mounted").write_text("")
    config = {
        "build": {"dockerfile": "Dockerfile", "context": "..", "args": {"W": "argument"}},
        "initializeCommand": f"touch {tmp_path}/ran",
        "mounts": [f"source={tmp_path},target=/mnt,type=bind"],
        "runArgs": ["-v", f"{tmp_path}:/mnt"],
        "containerEnv": {"MODE": "it's dev", "LEAK": "${localEnv:HOST_SECRET}"},
        "postCreateCommand": {"one": ["touch", "/made here"], "two": "no-such-editor --install"},
    }
    files = {
        ".devcontainer/devcontainer.json": f"// With comments.\n{json.dumps(config)[:-1]},}}",
        ".devcontainer/Dockerfile": f"FROM {pytest_image}\nARG W\nCOPY shop.py /\nRUN echo $W > /word\n",
    }
    with prepared(make_repo(SHOP | files), build_network="none") as workspace:
        seen = run(workspace, 'cat /word "/made here"; echo "$MODE|${LEAK-}|$(ls /mnt)"')
    assert seen == "argument\nit's dev||\n"
    assert not (tmp_path / "ran").exists()


def test_what_a_dockerfile_leaves_out_for_tests_is_installed(pytest_image, make_repo, online):
    files = {"Dockerfile": f"FROM {pytest_image}\n", "requirements.txt": "six\n", "shop.py": "import six\n"}
    with prepared(make_repo(SHOP | files), **online) as workspace:
        assert "1 passed" in run(workspace, "pytest")


def test_a_dockerfile_is_used_as_it_is_when_nothing_more_can_be_installed(pytest_image, make_repo, caplog):
    files = {"Dockerfile": f"FROM {pytest_image}\n", "requirements.txt": "./not-there.whl\n"}
    with prepared(make_repo(SHOP | files), build_network="none", test="python -m unittest") as workspace:
        assert run(workspace, "python -c 'import shop; print(shop.PRICE)'") == "1\n"
    assert "Using Dockerfile as it is" in caplog.text


def test_a_failing_dockerfile_shows_its_output(base_image, make_repo):
    repo = make_repo({"Dockerfile": f"FROM {base_image}\nRUN expr 6 '*' 7; exit 3\n"})
    with pytest.raises(InputError, match=r"(?s)\n42\n.*code: 3"), prepared(repo, build_network="none"):
        pass


def test_a_devcontainer_that_cannot_be_used_gives_way(base_image, make_repo, caplog):
    files = {
        ".devcontainer.json": '{"dockerComposeFile": "a.yml"}',
        "Dockerfile": f"FROM {base_image}\nENV A=b",
    }
    with prepared(make_repo(files), build_network="none") as workspace:
        assert run(workspace, "echo $A") == "b\n"
    assert "Not using .devcontainer.json" in caplog.text


@pytest.mark.parametrize(
    ("text", "target", "image"),
    [
        ("FROM golang:1 AS a\nFROM alpine\n", "", "golang:1"),
        ("from debian as a\nfrom scratch\n", "", "debian"),
        ("FROM golang:1 AS a\nFROM debian AS b\nFROM b AS Test\nFROM golang:2\n", "", "debian"),
        ("FROM debian AS chosen\nFROM golang:1 AS test\n", "chosen", "debian"),
        ('ARG V="1.2"\nFROM --platform=$BUILDPLATFORM\tgolang:${V}-${OS:-slim}\n', "", "golang:1.2-slim"),
    ],
)
def test_the_stage_with_the_toolchain_is_chosen(text, target, image):
    assert Dockerfile(text, {}).stage_for_tests(target, "golang").image == image


@pytest.mark.parametrize(
    "line",
    [
        "RUN --mount=type=secret,id=a true",
        "RUN <<END\ntrue\nEND",
        "ADD https://example.com/a /a",
        'add\t"ht"tp:\\\n//example.com/a /a',
        "ONBUILD ADD $ADDRESS /a",
    ],
)
def test_what_the_builder_lacks_or_would_fetch_on_the_host_is_refused(line):
    dockerfile = Dockerfile(f"FROM a\n{line}\n", {})
    with pytest.raises(Unusable):
        dockerfile.up_to(dockerfile.stages[0], host_network=False)


def test_files_as_windows_saves_them_read_the_same(project_of):
    files = {".devcontainer.json": '{\n"image": "a" // b\n}\n', "Dockerfile": "FROM a\nRUN b \\\n  c\n"}
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    assert list(blueprints(project_of(saved))) == list(blueprints(project_of(files)))
