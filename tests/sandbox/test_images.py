import hashlib
import io
import json
import secrets
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from workup.core.errors import InfrastructureError, InputError
from workup.core.files import File
from workup.sandbox.images import BuildError, derive_image, ensure_image


def archive_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_derives_once_for_each_key_and_keeps_no_secret(client, base_image):
    recipe = {
        "key": secrets.token_hex(),
        "archive": io.BytesIO(archive_of({"a": b"archive "})),
        "files": {"b": File(b"file ")},
        "script": 'cat a b >c; printf %s "$TOKEN" | wc -c >>c',
        "env": {"TOKEN": "hunter2"},
    }
    image = derive_image(client, base_image, **recipe)
    try:
        assert derive_image(client, base_image, **recipe) == image
        assert "hunter2" not in json.dumps([client.api.inspect_image(image), client.api.history(image)])
        look = "cat c; grep -rs hunter2 /tmp /dev/.workup /root /testbed; true"
        shown = client.containers.run(image, ["sh", "-c", look], remove=True, network_disabled=True)
        assert shown == b"archive file 7\n"
    finally:
        client.images.remove(image)


def test_a_failed_build_shows_its_output_without_secrets(client, base_image):
    env = {"PIP_INDEX_URL": "https://me:hunter2@index.invalid/simple", "NPM_TOKEN": "hunter3"}
    with pytest.raises(BuildError, match=r"cannot reach https://\*\*\*@index.invalid/simple \*\*\*"):
        derive_image(
            client, base_image, key="", script="echo cannot reach $PIP_INDEX_URL $NPM_TOKEN; false", env=env
        )


def test_a_build_has_a_time_limit(client, base_image):
    with pytest.raises(BuildError, match="time limit"):
        derive_image(client, base_image, key="", script="sleep 600", timeout=0.2)


def test_explains_an_image_for_another_processor(client):
    name = f"localhost/workup-test-foreign:{secrets.token_hex(4)}"
    config = {"architecture": "sparc64", "os": "linux", "rootfs": {"type": "layers"}}
    layer = archive_of({"bin/sh": b"\x7fELF for another processor"})
    config["rootfs"]["diff_ids"] = [f"sha256:{hashlib.sha256(layer).hexdigest()}"]
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    parts = {
        "layer.tar": layer,
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    client.images.load(archive_of(parts))
    try:
        with pytest.raises(InputError, match="made for sparc64, and the Docker daemon runs on"):
            ensure_image(client, name)
    finally:
        client.images.remove(name)


@pytest.mark.parametrize(
    ("status", "code", "error", "message"),
    [
        (404, "MANIFEST_UNKNOWN", InputError, "There is no image"),
        (500, "UNKNOWN", InfrastructureError, "Could not pull"),
    ],
)
def test_tells_a_missing_image_from_a_failing_registry(client, status, code, error, message):
    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/v2/" else status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"errors": [{"code": code}]}).encode())

        do_HEAD = do_GET

        def handle(self):
            if self.connection.recv(1, socket.MSG_PEEK).isalpha():
                super().handle()
            else:  # The daemon tries TLS first.
                self.wfile.write(b"HTTP/1.0 400 Not TLS\r\n\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with pytest.raises(error, match=message):
                ensure_image(client, f"127.0.0.1:{server.server_port}/absent")
        finally:
            server.shutdown()


def test_refuses_what_is_not_an_image_name(client):
    with pytest.raises(InputError, match="Not A Name"):
        ensure_image(client, "localhost/Not A Name")
