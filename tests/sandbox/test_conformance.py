"""What every kind of sandbox must do."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from workup.core.errors import InfrastructureError, InputError
from workup.core.files import EXECUTABLE, SYMLINK, File
from workup.sandbox.protocol import ROOT, SCRATCH, Command
from workup.sandbox.request import NOT_WRITTEN

SLEEPERS = "cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^sleep$'"
SERVICE = "mkfifo /tmp/in /tmp/out; while :; do read word </tmp/in; echo $word$GREETING >/tmp/out; done &"
ASK_SERVICE = "echo hello >/tmp/in; cat /tmp/out"


def run(sandbox, script, timeout=60, **more):
    return sandbox.run(Command(script, timeout, **more))


def test_gives_status_and_interleaved_output(sandbox):
    result = run(sandbox, r"pwd; echo two >/dev/stderr; cat; printf 'thr\377ee'; exit 3")
    assert (result.exit_status, result.exceeded) == (3, None)
    assert result.output == f"{ROOT}\ntwo\n".encode() + b"thr\xffee"
    assert run(sandbox, "if then").exit_status == 2


def test_carries_files_both_ways_as_bytes(sandbox):
    odd, noise = "a dir/größe $(touch ran) '*\n.bin", random.Random(0).randbytes(3_000_000)
    files = {
        odd: File(noise),
        "-tool": File(b"#!/bin/sh\necho tool\r\n", EXECUTABLE),
        "link": File(b"-tool", SYMLINK),
        "pkg/mod.py": None,
        "pkg": File(b"was a folder"),
        "kept.txt": None,
        "kept.txt/deep/r.xml": File(b""),
        f"{SCRATCH}/note": File(b"scratch"),
    }
    collect = ("a dir/*", "pkg", "**/*.xml", f"{SCRATCH}/*", "absent*", "$(touch ran)")
    result = run(sandbox, "./link", files=files, collect=collect)
    assert result.output == b"tool\r\n"
    assert result.files == {
        odd: noise,
        "pkg": b"was a folder",
        "kept.txt/deep/r.xml": b"",
        f"{SCRATCH}/note": b"scratch",
    }
    assert run(sandbox, "test -e ran").exit_status == 1


def test_runs_nothing_when_a_file_cannot_be_written(sandbox):
    result = run(sandbox, "echo tested", files={"kept.txt/under": File(b"")})
    assert result.exit_status == NOT_WRITTEN
    assert b"tested" not in result.output


def test_a_quick_edit_of_the_same_size_is_imported(sandbox):
    for value in (b"2", b"3", b"4"):
        files = {"pkg/mod.py": File(b"VALUE = %b\n" % value)}
        assert (
            run(sandbox, "python3 -Sc 'import pkg.mod as m; print(m.VALUE)'", files=files).output[:1] == value
        )


def test_files_stay_for_the_next_command_and_reach_no_other_sandbox(environment):
    made, look = environment(), "cat kept.txt /tmp/left ~/left /dev/shm/left 2>/dev/null; echo $STATE"
    with made.sandbox() as first:
        run(first, "export STATE=1; echo x | tee kept.txt /tmp/left ~/left /dev/shm/left; cd /")
        assert run(first, look).output == b"x\nx\nx\nx\n\n"
    with made.sandbox() as second:
        assert run(second, look).output == b"base\n\n"


def test_sees_nothing_of_the_host(environment, monkeypatch, tmp_path):
    monkeypatch.setenv("HOST_SECRET", "hunter2")
    (tmp_path / "secret").write_text("hunter2")
    with socket.create_server(("127.0.0.1", 0)) as server, environment().sandbox() as sandbox:
        assert b"hunter2" not in run(sandbox, f"env; cat /proc/*/environ {tmp_path}/secret").output
        dial = f'import socket; socket.create_connection(("127.0.0.1", {server.getsockname()[1]}))'
        assert b"ConnectionRefusedError" in run(sandbox, f"python3 -c '{dial}'").output
        assert (
            run(sandbox, "tail -n +3 /proc/net/route /proc/net/dev -q | grep -c 'eth\\|en'").output == b"0\n"
        )
        status = run(sandbox, "cat /proc/self/status").output
    for line in (b"CapEff:\t0000000000000000", b"CapBnd:\t0000000000000000", b"NoNewPrivs:\t1"):
        assert line in status


def test_tests_can_use_localhost_and_signals(sandbox):
    script = b"""
import os, signal, socket, time
server = socket.create_server(("localhost", 0))
socket.create_connection((socket.gethostname(), server.getsockname()[1]))
try:
    os.killpg(0, signal.SIGINT)
    time.sleep(30)
except KeyboardInterrupt:
    print("interrupted")
"""
    result = run(sandbox, "exec python3 t.py", files={"t.py": File(script)})
    assert (result.output, result.exit_status) == (b"interrupted\n", 0)


def test_variables_stay_text(environment):
    text = "$(echo x) 'a' \"b\"\n`c`"
    with environment(test_env={"ONE": text, "TWO": "settings"}).sandbox() as sandbox:
        assert run(sandbox, 'printf %s "$ONE$TWO"', env={"TWO": "!"}).output == f"{text}!".encode()
        with pytest.raises(InputError, match="cannot name"):
            run(sandbox, "true", env={"A;B": ""})


def test_the_time_limit_ends_all_that_the_command_started(sandbox):
    result = run(
        sandbox, "echo so far | tee r; setsid sleep 600 & trap '' TERM; sleep 600", 2, collect=("r",)
    )
    assert (result.exceeded, result.output, result.files) == ("time", b"so far\n", {"r": b"so far\n"})
    assert run(sandbox, SLEEPERS).output == b"0\n"


def test_a_child_left_running_holds_nothing_up(sandbox):
    result = run(sandbox, "setsid sleep 600 & sleep 600 &")
    assert (result.exit_status, result.exceeded) == (0, None)
    assert run(sandbox, SLEEPERS).output == b"0\n"


@pytest.mark.parametrize(
    ("limit", "settings", "script"),
    [
        ("memory", {"memory_mb": 100}, "python3 -c 'import time; x = b\"x\" * 300_000_000; time.sleep(50)'"),
        ("output", {}, "yes"),
        ("disk", {"disk_mb": 20}, "head -c 60000000 /dev/zero >big; sleep 0.3"),
        (
            "disk",
            {"disk_mb": 20},
            "for n in 1 2 3 4 5 6; do head -c 9000000 /dev/zero >/tmp/$n; done; sleep 50",
        ),
        ("processes", {}, "n=0; while [ $((n += 1)) -lt 2200 ]; do read _ <>/tmp/fifo & done; sleep 50"),
    ],
)
def test_passing_a_limit_costs_that_sandbox_alone(environment, limit, settings, script):
    made = environment(**settings)
    with made.sandbox() as greedy, made.sandbox() as neighbour:
        result = run(greedy, f"mkfifo /tmp/fifo; {script}")
        assert result.exceeded == limit
        assert len(result.output) < 1_000_000
        assert run(greedy, "true").exceeded in (None, limit)
        assert run(neighbour, "cat kept.txt").output == b"base\n"


def test_an_oversized_report_is_not_brought_back(sandbox):
    result = run(sandbox, "head -c 70000000 /dev/zero >report", collect=("report",))
    assert (result.exceeded, result.files) == ("output", {})
    assert run(sandbox, "true").exceeded == "output"


def test_a_command_that_kills_its_shell_fails_and_is_no_fault_of_the_host(sandbox):
    for script in ("kill -9 $PPID $$", "kill 0; sleep 5"):
        result = run(sandbox, script)
        assert (result.exit_status > 128, result.exceeded) == (True, None)
    assert run(sandbox, "true").exit_status == 0


def test_a_service_lasts_across_commands(environment):
    with environment(start=SERVICE, test_env={"GREETING": "!"}).sandbox() as sandbox:
        assert [run(sandbox, f"sleep 600 & {ASK_SERVICE}").output for _ in range(2)] == [b"hello!\n"] * 2
        assert run(sandbox, "sleep 600", 0.2).exceeded == "time"
        assert run(sandbox, ASK_SERVICE).output == b"hello!\n"


def test_a_failing_start_command_is_shown(environment):
    made = environment(start="echo no such database; exit 1")
    with pytest.raises(InputError, match=r"(?s)start command failed.*no such database"), made.sandbox():
        pass


def test_closing_cuts_a_run_short(environment):
    made = environment()
    with made.sandbox() as sandbox, ThreadPoolExecutor() as threads:
        running = threads.submit(run, sandbox, "sleep 600", 600)
        with pytest.raises(TimeoutError):
            running.result(0.3)
        made.close()
        with pytest.raises(InfrastructureError, match="closed"):
            running.result(60)
    with pytest.raises(InfrastructureError, match="closed"), made.sandbox():
        pass


def test_serves_several_threads(environment):
    made = environment()

    def echo(number):
        with made.sandbox() as sandbox:
            return int(run(sandbox, "cat n", files={"n": File(b"%d" % number)}).output)

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(echo, range(4))) == list(range(4))


def test_the_id_follows_what_decides_an_outcome(environment):
    assert environment().id == environment(jobs=3).id
    assert len({environment(**each).id for each in ({}, {"start": "x"}, {"test_env": {"A": "b"}})}) == 3
