"""The clients behind a real nginx."""

import contextlib
import socket
import subprocess

import pytest

import chaintag
from support.programs import ROOT, client, from_jsonl, need_program, write
from support.serving import SENTENCE, SENTENCE_LABELS, request_for, wait_for

# Four of them are past nginx's default limit of a mebibyte.
WIDE = "We" + " " * 300_000 + "left"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, servers, port):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    start = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    config = write(folder / "nginx.conf", f"{start} http {{ access_log off; {paths}\n{servers} }}")
    program = need_program("nginx", "/usr/sbin")
    with subprocess.Popen([program, "-c", config, "-e", folder / "log"]) as proxy:
        try:
            wait_for(lambda: is_listening(port) or proxy.poll() is not None)
            yield
        finally:
            proxy.kill()


def test_a_batch_that_default_nginx_refuses_is_split(tmp_path, entities, serve):
    server, port = serve("--models", entities), free_port()
    passing = f"location / {{ grpc_pass grpc://{server.address}; }}"
    texts = [WIDE] * 9 + [WIDE * 4, SENTENCE]
    with nginx(tmp_path, f"server {{ listen 127.0.0.1:{port} http2; {passing} }}", port):
        with chaintag.Client(f"127.0.0.1:{port}", retry_for=5) as python:
            results = list(python.tag_many(texts))
        flags = ["-s", f"127.0.0.1:{port}", "--format", "text", "--output-format", "jsonl"]
        lines = client("tag", *flags, "--retry-for", 5, stdin="\n".join(texts), status=1).stdout
    expected = [2] * 9 + [0, len(SENTENCE_LABELS)]
    assert [len(result.labels) for result in results] == expected
    assert [len(result.get("labels", [])) for result in from_jsonl(lines)] == expected
    assert "413" in results[9].error


@pytest.fixture
def proxied(tmp_path, entities, serve):
    """A server whose ports are those of the manual's proxy."""
    server = serve("--models", entities, "--allow-host", "tagger.test")
    grpc_port, http_port = free_port(), free_port()
    settings = (ROOT / "deploy/nginx.conf").read_text()
    for written, own in [
        (":50051", f":{server.grpc_port}"),
        (":8080;", f":{server.http_port};"),
        ("listen 9051", f"listen 127.0.0.1:{grpc_port}"),
        ("listen 9080", f"listen 127.0.0.1:{http_port}"),
    ]:
        settings = settings.replace(written, own)
    with nginx(tmp_path, settings, http_port):
        server.channel.close()
        server.connect(grpc_port, http_port)
        yield server


def test_the_manuals_settings_pass_large_calls_streams_and_pages(proxied):
    assert len(proxied.tag(request_for(*[WIDE] * 40)).results) == 40
    assert sum(1 for _ in proxied.stream(request_for(WIDE * 4) for _ in range(60))) == 60
    page = {"host": "tagger.test:9080", "origin": "http://tagger.test:9080"}
    assert proxied.http("/v1/tag", {"sequences": [{"text": WIDE}] * 40}, page)[0] == 200
    assert proxied.http("/v1/models", None, {"host": "page.test"})[0] == 403
