"""Starting and stopping vLLM, with stand-ins for it and for the driver."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.models.support import free_port
from workup.core.errors import InfrastructureError, InputError
from workup.models import serve as serving
from workup.models.gpu import Gpu, find_gpu, recommend

VLLM = """
import http.server, json, os, pathlib, signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The worker inherits this.
worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
signal.signal(signal.SIGTERM, signal.SIG_DFL)
pids = [os.getpid(), worker.pid]
seen = {"arguments": sys.argv[1:], "quiet": os.environ["VLLM_NO_USAGE_STATS"], "pids": pids}
pathlib.Path(__file__).with_name("seen.json").write_text(json.dumps(seen))
if "--fail" in sys.argv:
    sys.exit(int(sys.argv[-1]))
statuses = iter([503, 200])

class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(next(statuses))
        self.end_headers()

port = next(int(word[7:]) for word in sys.argv if word.startswith("--port="))
http.server.HTTPServer(("127.0.0.1", port), Health).serve_forever()
"""
SERVE = """
import logging, signal, sys, sysconfig
from workup.models.serve import serve
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
sysconfig.get_path = lambda _: ""
logging.basicConfig(level="INFO")
sys.exit(serve(None, int(sys.argv[1]), ["--seed", "1"]))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Programs that the test installs are the only ones to be found."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(serving.sysconfig, "get_path", lambda _: str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(name, source):
        (tmp_path / name).write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / name).chmod(0o755)

    return install


@pytest.fixture
def seen(install, tmp_path):
    install("nvidia-smi", "print('NVIDIA H100 80GB HBM3, 81000, 81559')")
    install("vllm", VLLM)
    return lambda: json.loads((tmp_path / "seen.json").read_text())


def ends(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def start_until_ready():
    process = subprocess.Popen(
        [sys.executable, "-c", SERVE, str(free_port())], stderr=subprocess.PIPE, text=True
    )
    log = ""
    while "Ready" not in log:
        log += (line := process.stderr.readline())
        assert line, log
    assert '" 200' in log
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_serves_until_told_to_stop_and_leaves_no_worker(seen, stop):
    with start_until_ready() as process:
        process.send_signal(stop)
        assert process.wait() == 0
    assert all(map(ends, seen()["pids"]))
    arguments = seen()["arguments"]
    assert arguments[:2] + arguments[-2:] == ["serve", "Qwen/Qwen3.8-27B-FP8", "--seed", "1"]
    assert {"--host=127.0.0.1", "--enable-prefix-caching"} <= set(arguments)
    assert seen()["quiet"] == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="vLLM runs on Linux")
def test_vllm_is_told_when_we_are_killed(seen):
    with start_until_ready() as process:
        process.kill()
    leader, worker = seen()["pids"]
    os.kill(worker, signal.SIGKILL)  # A real vLLM stops its workers when it is told to end.
    assert ends(leader)


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [(1, InfrastructureError, "before it was ready"), (2, InputError, "arguments")],
)
def test_a_failed_start_is_reported_and_leaves_no_worker(seen, status, error, words):
    with pytest.raises(error, match=words):
        serving.serve("some/model", free_port(), ["--fail", str(status)])
    assert all(map(ends, seen()["pids"]))


def test_no_gpu_no_driver_and_no_vllm(install):
    with pytest.raises(InfrastructureError, match=r"none was found.*--base-url"):
        serving.serve(None, free_port(), [])
    install("nvidia-smi", "print('No devices were found'); exit(6)")
    with pytest.raises(InfrastructureError, match="No devices were found"):
        serving.serve(None, free_port(), [])
    install("nvidia-smi", "print('NVIDIA L4, 22000, 23034')")
    with pytest.raises(InfrastructureError, match="vLLM is not installed"):
        serving.serve(None, free_port(), [])


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        serving.serve(None, taken.getsockname()[1], [])


def test_the_first_visible_gpu_is_asked_for(install, monkeypatch):
    install("nvidia-smi", "import sys; print(sys.argv[1] + ', 2048, [N/A]')")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1")
    assert find_gpu() == Gpu("--id=3", 2, None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InfrastructureError, match="hides"):
        find_gpu()


@pytest.mark.parametrize(
    ("free", "name"), [(139, "27B-FP8"), (44.5, "27B-FP8"), (23.5, "27B-INT4"), (15, "9B"), (7.5, "4B")]
)
def test_the_model_suits_the_free_memory(free, name):
    assert name in recommend(Gpu("card", free, 141)).name


@pytest.mark.parametrize("free", [3.5, None])
def test_where_nothing_can_be_recommended_a_named_model_is_still_served(free):
    with pytest.raises(InputError, match="name"):
        serving.vllm_arguments(None, 8000, Gpu("card", free, 4))
    assert serving.vllm_arguments("my/model", 8000, Gpu("card", free, 4))[0] == "my/model"
