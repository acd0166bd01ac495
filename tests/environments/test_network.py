"""A build borrows the user's index, proxy and CA settings, and no image keeps them."""

import base64
import io
import json
import secrets
import ssl
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docker
import pytest

from tests.environments.support import prepared, run
from workup.environments import prepare
from workup.environments.network import network_settings

WHEEL = "in_house-1-py3-none-any.whl"


def wheel():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("in_house.py", "NAME = 'from the private index'\n")
        files.writestr("in_house-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: in-house\nVersion: 1\n")
        files.writestr(
            "in_house-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        files.writestr("in_house-1.dist-info/RECORD", "")
    return archive.getvalue()


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = (
            self.headers["Authorization"] == f"Basic {base64.b64encode(self.server.login.encode()).decode()}"
        )
        body = wheel() if self.path.endswith(".whl") else f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    for name in (
        "PIP_INDEX_URL",
        "PIP_EXTRA_INDEX_URL",
        "PIP_FIND_LINKS",
        "PIP_CERT",
        "NPM_CONFIG_USERCONFIG",
    ):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def private_index(home):
    """An index on loopback, behind a password and a certificate of its own, named in pip's settings."""
    certificate, key = home / "ca.pem", home / "key.pem"
    subject = ["-subj", "/CN=index", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.login = f"user:{secrets.token_hex(12)}"
        server.socket = context.wrap_socket(server.socket, server_side=True)
        address = f"https://{server.login}@127.0.0.1:{server.server_port}/simple"
        (home / "pip.conf").write_text(f"[global]\nindex-url = {address}\ncert = {certificate}\n")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.login.partition(":")[2], certificate.read_text().splitlines()[1]
        server.shutdown()


def test_a_private_index_is_used_and_forgotten(pytest_image, make_repo, private_index, monkeypatch):
    password, certificate = private_index
    monkeypatch.setenv("ALL_PROXY", f"http://user:{password}@proxy.invalid")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    made, overlay = [], prepare.overlay
    monkeypatch.setattr(prepare, "overlay", lambda *arguments: made.append(overlay(*arguments)) or made[0])
    dockerfile = f"FROM {pytest_image}\nARG ALL_PROXY\nENV COPIED=$ALL_PROXY\nRUN echo $no_proxy > /lent\n"
    files = {"requirements.txt": f"in-house # {secrets.token_hex()}\n", "test_it.py": "import in_house\n"}

    with prepared(make_repo(files | {"Dockerfile": dockerfile}), build_network="host") as workspace:
        shown = run(workspace, "cat /lent; python -c 'import in_house; print(in_house.NAME)'")
        environment = run(workspace, "env")

    assert shown == "127.0.0.1\nfrom the private index\n"
    client = docker.from_env()
    stored = json.dumps(
        [environment, client.api.inspect_image(made[0]), client.api.history(made[0])]
    ).encode()
    stored += b"".join(client.api.get_image(made[0]))
    assert b"from the private index" in stored
    assert not any(secret.encode() in stored for secret in (password, certificate, "proxy.invalid"))


def test_only_settings_that_mean_something_in_a_container_are_lent(home, monkeypatch):
    (home / "pip.conf").write_bytes(
        b"\xef\xbb\xbf[global]\r\nextra_index_url =\r\n"
        b"  file:///wheels\r\n  https://a.example/%20\r\ntarget = /x\r\n"
    )
    (home / ".npmrc").write_text(
        "prefix=/x\n@a:registry = https://a.example\n//a.example/:_authToken=${TOKEN}\n"
    )
    monkeypatch.setenv("TOKEN", "t")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    loan = network_settings()
    assert loan.env["PIP_EXTRA_INDEX_URL"] == "https://a.example/%20"
    assert not {"PIP_TARGET", "OPENAI_API_KEY", "TOKEN"} & set(loan.env)
    npmrc = loan.files[loan.env["npm_config_userconfig"]].content
    assert npmrc == b"@a:registry=https://a.example\n//a.example/:_authToken=t\n"
