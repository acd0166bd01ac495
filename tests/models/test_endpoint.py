"""Reaching an endpoint: discovery, retries, and where the key and the prompt may go."""

import asyncio
import base64
import logging
import socket
import time
import traceback
from email.utils import formatdate

import pytest

from tests.models.support import draw, request
from tests.support.scripted_server import Fault, ScriptedServer
from workup.core.errors import InfrastructureError, InputError, WorkupError
from workup.core.settings import Settings
from workup.models.connect import check_model
from workup.models.remote import model, retries

KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF_SECONDS", 0.001)


def check(url, **settings):
    return asyncio.run(check_model(Settings(base_url=url, **settings)))


@pytest.mark.parametrize(("setting", "window"), [(None, "8,000"), (500, "500"), (99_000, "8,000")])
def test_the_only_model_and_its_window_are_found(setting, window):
    with ScriptedServer([], models=["solo"], context=8000) as server:
        assert f"solo at the endpoint, with a window of {window} " in check(
            server.url, context_tokens=setting
        )
    assert not server.requests


@pytest.mark.parametrize(("name", "problem"), [("typo", "no model named 'typo'"), (None, "several models")])
def test_a_wrong_model_is_named_before_any_sample(name, problem):
    with (
        ScriptedServer([], models=["b", "a"]) as server,
        pytest.raises(InputError, match=f"{problem}.*: a, b"),
    ):
        check(server.url, model=name)
    assert not server.requests


def test_a_server_without_a_list_is_asked_for_one_token():
    with ScriptedServer(["ok"], models=None, faults=[Fault(404, "No model typo")]) as server:
        with pytest.raises(InputError, match=r"No model typo.*--model"):
            check(server.url, model="typo")
        assert check(server.url, model="right").startswith("right")
    assert [body["max_tokens"] for body in server.requests] == [1, 1]


def test_a_missing_v1_is_pointed_out():
    with ScriptedServer([]) as server, pytest.raises(InputError, match=f"--base-url {server.url}"):
        check(server.url.removesuffix("/v1"))


def test_a_dead_endpoint():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(InfrastructureError, match=f"{url} cannot be reached.*Is it running"):
            check(url)


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://x/v1", "http://", "http://a b/", "http://x:99999"])
def test_a_malformed_address(url):
    with pytest.raises(InputError, match="must look like"):
        check(url)


def test_retry_after_is_honoured_and_a_refusal_is_no_attempt():
    arrivals = []

    def refuse_first(_):
        arrivals.append(time.monotonic())
        return len(arrivals) == 1 and Fault(429, "Slow down", {"Retry-After": 1})

    with ScriptedServer(["ok"], faults=refuse_first) as server:
        assert [one.text for one in draw(server.url, request(n=2))] == ["ok", "ok"]
    assert arrivals[1] - arrivals[0] >= 1


def test_retry_after_in_all_its_forms():
    assert 900 < retries.retry_after(formatdate(time.time() + 1000, usegmt=True)) <= 1000
    assert list(map(retries.retry_after, ["20", "0.5", "-3", "soon", "", "nan"])) == [20, 0.5, 0, 0, 0, 0]


def test_faults_and_garbage_are_retried():
    faults = [Fault(500), Fault(503, b"<html>"), Fault(200, b"{cut"), Fault(200, {"choices": []})]
    with ScriptedServer(["ok"], faults=faults) as server:
        assert draw(server.url, request())[0].text == "ok"


@pytest.mark.parametrize(
    ("fault", "tries", "words"),
    [(Fault(429), retries.TRIES, "429"), (Fault(429, headers={"Retry-After": 86400}), 1, "86400 s")],
)
def test_retries_are_capped(fault, tries, words):
    with (
        ScriptedServer([], faults=lambda _: fault) as server,
        pytest.raises(InfrastructureError, match=words),
    ):
        draw(server.url, request())
    assert len(server.requests) == tries


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(model, "STALL_SECONDS", 0)
    with (
        ScriptedServer([], faults=lambda _: Fault(stall=True)) as server,
        pytest.raises(InfrastructureError, match="no answer"),
    ):
        draw(server.url, request(max_tokens=1))
    assert len(server.requests) <= retries.TRIES_WHEN_SILENT


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_the_key_is_in_no_error_or_log_even_when_the_server_repeats_it(status, caplog):
    caplog.set_level(logging.DEBUG)
    echo = Fault(status, f"You sent {KEY}")
    with ScriptedServer([], key=KEY, faults=lambda _: echo) as server, pytest.raises(WorkupError) as error:
        draw(server.url, request(), api_key=KEY)
    assert server.requests
    assert KEY not in caplog.text + "".join(traceback.format_exception(error.value))


def test_a_password_in_the_address_is_sent_but_not_shown():
    with ScriptedServer([], faults=[Fault(400, "No")]) as server, pytest.raises(InputError) as error:
        draw(server.url.replace("//", f"//me:{KEY}@"), request())
    assert server.headers[0]["authorization"] == "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
    assert KEY not in str(error.value)


def test_a_short_key_does_not_garble_messages():
    with ScriptedServer([], faults=[Fault(400, "context length is 512")]) as server:  # noqa: SIM117
        with pytest.raises(InputError, match="window of 512"):
            draw(server.url, request(), api_key="x")


def test_nothing_is_taken_from_the_environment(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {KEY}")
    with ScriptedServer(["ok"]) as server:
        draw(server.url, request())
    assert KEY not in str(server.headers)


def test_a_redirect_is_named_and_not_followed():
    with ScriptedServer(["ok"]) as elsewhere:
        moved = Fault(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        with ScriptedServer([], faults=[moved]) as server, pytest.raises(InputError, match=elsewhere.url):
            draw(server.url, request())
    assert not elsewhere.headers


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_bypasses_the_proxy(host, monkeypatch):
    with ScriptedServer([]) as proxy, ScriptedServer(["ok"]) as server:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert draw(server.url.replace("127.0.0.1", host), request())[0].text == "ok"
    assert not proxy.headers
