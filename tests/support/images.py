"""Toolchain images made without an image registry, over WORKUP_BASE_IMAGE, and kept by name.

`python -m tests.support.images` makes them all ahead of the tests.
"""

import functools
import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import docker
from filelock import FileLock

from tests.support.parts import require
from workup.core.digest import digest

GO_LIBRARIES = "/usr/share/gocode/src"
"""Holds github.com/google/go-cmp 0.5.9."""
RUST_LIBRARIES = "/usr/share/cargo/registry"
"""A directory source for Cargo that holds itoa 1."""
MAVEN_REPOSITORY = "/usr/share/maven-repo"
"""Holds JUnit 4 (version 4.x) and the plug-ins of MAVEN_PLUGINS."""
MAVEN_PLUGINS = {
    "maven-resources-plugin": "3.3.0",
    "maven-compiler-plugin": "3.10.1",
    "maven-surefire-plugin": "2.22.3",
}

_PACKAGES = (
    "golang-go golang-github-google-go-cmp-dev cargo librust-itoa-dev postgresql default-jdk-headless maven"
    " junit4 libmaven-resources-plugin-java libmaven-compiler-plugin-java libsurefire-java"
)
_UNUSED = (
    *("/usr/share/doc/*", "/usr/share/locale/*", "/usr/share/go-*/test/*", "/usr/share/go-*/*/testdata/*"),
    *("/usr/share/go-*/src/cmd/*", "/usr/share/go-*/*_test.go", "/usr/lib/go-*/pkg/linux_*/cmd/*"),
    *("/usr/lib/jvm/*/jmods/*", "/usr/lib/gcc/*/lto1", "/usr/bin/*lto-dump*", "/usr/lib/gcc/*san.a"),
    *("/usr/lib/postgresql/*/lib/bitcode/*",),
)
"""Docker copies and hashes each byte that is unpacked."""
_INSTALL = f"""
set -e
printf 'path-exclude=%s\\n' {shlex.join(_UNUSED)} > /etc/dpkg/dpkg.cfg.d/lean
echo force-unsafe-io >> /etc/dpkg/dpkg.cfg.d/lean
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends {_PACKAGES}
apt-get clean
rm -r /var/lib/apt/lists/*
mkdir /testbed
"""


def toolchain_image():
    """Debian's Go, Cargo, JDK, Maven and PostgreSQL, with the libraries named above."""

    def make(client, base):
        container = client.containers.create(base, ["sh", "-c", _INSTALL], network_mode="host")
        return container, lambda: _finish(container)

    return _cached("toolchains", _INSTALL, make)


def python_image(version):
    """conda-forge's Python, with pip: "3.6", or "newest"."""
    return _conda_image(f"python-{version}", "python" if version == "newest" else f"python={version}", "pip")


def node_image():
    """conda-forge's Node.js, with npm."""
    return _conda_image("node", "nodejs=22")


def read_folder(image, folder):
    """The files under an image's folder, by relative path: for vendoring a library into a test's project."""
    client = docker.from_env()
    container = client.containers.create(image, ["true"], network_mode="none")
    try:
        with tempfile.TemporaryFile() as file:
            file.writelines(container.get_archive(folder)[0])
            file.seek(0)
            with tarfile.open(fileobj=file) as archive:
                files = [member for member in archive if member.isfile()]
                return {file.name.partition("/")[2]: archive.extractfile(file).read() for file in files}
    finally:
        container.remove()


def _conda_image(name, *packages):
    def make(client, base):
        require(shutil.which("micromamba"), "micromamba")
        container = client.containers.create(base, ["true"], network_mode="none")
        return container, functools.partial(_lay_conda, container, packages)

    return _cached(name, " ".join(packages), make)


def _lay_conda(container, packages):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        prefix = Path(folder, "prefix")
        create = ["create", "-qy", "-c", "conda-forge", "--no-pyc", "--relocate-prefix", "/usr/local"]
        subprocess.run(["micromamba", *create, "-p", prefix, *packages], check=True)
        with tarfile.open(fileobj=file, mode="w") as archive:
            for part in ("bin", "lib", "ssl"):
                archive.add(prefix / part, f"usr/local/{part}")
            archive.add(folder, "testbed", recursive=False)
        file.seek(0)
        container.put_archive("/", file)


def _finish(container):
    container.start()
    assert container.wait()["StatusCode"] == 0, container.logs(tail=30).decode(errors="replace")


def _cached(name, recipe, make):
    base = os.environ.get("WORKUP_BASE_IMAGE")
    require(base, "Docker and WORKUP_BASE_IMAGE: run `make test`")
    client = docker.from_env(timeout=600)
    repository, tag = f"localhost/workup-test-{name}", digest(base, recipe)[:12]
    with FileLock(Path(tempfile.gettempdir(), f"workup-test-{name}.lock")):
        if not client.images.list(f"{repository}:{tag}"):
            container, fill = make(client, base)
            try:
                fill()
                container.commit(repository, tag, changes=['CMD ["sh"]', "ENV LANG=C.UTF-8"])
            finally:
                container.remove(force=True)
    return f"{repository}:{tag}"


if __name__ == "__main__":
    print(python_image("3.6"), python_image("newest"), node_image(), toolchain_image(), sep="\n")
