import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import pytest
from docker.errors import NotFound
from docker.types import Mount

from tests.support.images import toolchain_image
from workup.core.errors import InfrastructureError, InputError
from workup.core.files import File
from workup.core.settings import Settings
from workup.sandbox import leftovers
from workup.sandbox.container import Container
from workup.sandbox.daemon import connect
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.images import derive_image
from workup.sandbox.protocol import ROOT, Command
from workup.sandbox.session import Session

LONG_RUN = """
import sys
from contextlib import closing
from workup.core.settings import Settings
from workup.sandbox.daemon import connect
from workup.sandbox.docker import DockerEnvironment
from workup.sandbox.protocol import Command

with closing(DockerEnvironment(connect(), sys.argv[1], Settings())) as made:
    with made.sandbox() as sandbox, made.sandbox():
        made._ready[0].result()
        print(flush=True)
        sandbox.run(Command("setsid sleep 600 & sleep 600", 600))
"""


def containers_of(client, pid):
    return client.api.containers(all=True, filters={"name": f"workup-{leftovers._machine()}-{pid}-"})


@contextmanager
def one_sandbox(client, image, activate="", **settings):
    made = DockerEnvironment(client, image, Settings(**settings), activate=activate, spares=0)
    with closing(made), made.sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def variant(client, tree_image):
    """Makes images that differ from the tree's in their configuration."""
    container, made = client.containers.create(tree_image, network_mode="none"), []

    def make(**config):
        made.append(container.commit(conf=config).id)
        return made[-1]

    yield make
    container.remove()
    for image in made:
        client.images.remove(image, noprune=True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_container_outlives_workup(client, tree_image, ending):
    interruptible = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen(
        [sys.executable, "-c", interruptible + LONG_RUN, tree_image], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        running = containers_of(client, process.pid)
        process.send_signal(ending)
    assert len(running) == 3
    if ending == signal.SIGKILL:
        for container in running:
            with suppress(NotFound):
                client.api.wait(container["Id"], timeout=60, condition="removed")
    assert containers_of(client, process.pid) == []


def test_only_the_leftovers_of_dead_workups_are_removed(client, tree_image):
    with subprocess.Popen(["true"]) as dead:
        pass
    ours = leftovers.container_name()
    names = {
        "alive": ours,
        "dead": ours.replace(f"-{os.getpid()}-", f"-{dead.pid}-"),
        "another machine's": f"workup-{'0' * 12}-{dead.pid}-{ours[-12:]}",
        "the user's, from our image": f"mine-{ours[-12:]}",
    }
    for name in names.values():
        client.containers.create(tree_image, name=name, network_mode="none")
    leftovers.remove_leftovers(client)
    kept = [what for what, name in names.items() if client.api.containers(all=True, filters={"name": name})]
    for what in kept:
        client.api.remove_container(names[what])
    assert kept == [what for what in names if what != "dead"]


def test_has_no_mounts_and_no_proxy_settings(tree_image, tmp_path, monkeypatch):
    proxies = {"proxies": {"default": {"httpProxy": "http://user:hunter2@proxy.invalid"}}}
    (tmp_path / "config.json").write_text(json.dumps(proxies))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    client = connect()
    with one_sandbox(client, tree_image) as sandbox:
        assert b"hunter2" not in sandbox.run(Command("env", 60)).output
        assert [container["Mounts"] for container in containers_of(client, os.getpid())] == [[]]


def test_ignores_the_images_entrypoint_and_user_but_not_its_variables(client, variant):
    image = variant(
        Entrypoint=["false"], User="nobody", WorkingDir="/", Env=["FROM_IMAGE=1", "PATH=/usr/bin"]
    )
    with one_sandbox(client, image, "export A=active B=active; cd /", test_env={"B": "settings"}) as sandbox:
        result = sandbox.run(Command("echo $FROM_IMAGE $A $B; cat kept.txt", 60, {"kept.txt": File(b"new")}))
    assert result.output == b"1 active settings\nnew"


def test_patches_a_tree_that_belongs_to_another_user(client, tree_image):
    image = derive_image(client, tree_image, key="", script="chown -R nobody .")
    with one_sandbox(client, image) as sandbox:
        assert sandbox.run(Command("cat pkg/mod.py", 60, {"pkg/mod.py": File(b"new")})).output == b"new"


@pytest.mark.parametrize(("gone", "named"), [("/usr/bin/tar", "no tar"), ("/bin/sh", "no usable /bin/sh")])
def test_names_the_tool_that_an_image_lacks(client, tree_image, gone, named):
    image = derive_image(client, tree_image, key="", script=f"rm {gone}")
    with pytest.raises(InputError, match=named), one_sandbox(client, image):
        pass
    assert containers_of(client, os.getpid()) == []


def test_postgresql_starts_as_its_own_user(client):
    start = "service postgresql start && su postgres -c 'createuser -s root && createdb root'"
    with one_sandbox(client, toolchain_image(), start=start) as sandbox:
        assert sandbox.run(Command("psql -c 'create table t as select 6 * 7'", 60)).exit_status == 0
        assert sandbox.run(Command("psql -Atc 'select * from t'", 60)).output == b"42\n"


def test_a_container_removed_from_outside_is_a_fault_of_the_host(client, tree_image):
    with one_sandbox(client, tree_image) as sandbox:
        (container,) = containers_of(client, os.getpid())
        client.api.kill(container["Id"])
        with pytest.raises(InfrastructureError, match="ended unexpectedly"):
            sandbox.run(Command("true", 60))


def test_a_full_disk_is_a_fault_of_the_host(client, tree_image):
    small_disk = Mount(ROOT, None, "tmpfs", tmpfs_size=20_000_000)
    container = Container(client, tree_image, network="none", disk=2**32, mounts=[small_disk])
    try:
        with pytest.raises(InfrastructureError, match=r"disk .* is full"):
            Session(container).run(Command("head -c 30000000 /dev/zero >file", 60))
    finally:
        container.destroy()


def test_says_how_to_mend_a_missing_daemon(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with pytest.raises(InfrastructureError, match=r"No Docker daemon answers at unix://.*Start Docker"):
        connect()
