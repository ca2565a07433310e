"""Web pages cannot use the server unless its operator lets them."""

import pytest

TAG = {"sequences": [{"text": "We"}]}


@pytest.mark.parametrize("path", ["/v1/tag", "/v1/models", "/metrics", "/", "/healthz"])
def test_on_loopback_a_foreign_host_is_refused(entities, serve, path):
    server = serve("--models", entities, "--allow-host", "tagger.test")
    body = TAG if path == "/v1/tag" else None
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8080", "Tagger.test:443"):
        assert server.http(path, body, {"host": host})[0] == 200
    for host in ("page.test", "localhost.page.test", "127.0.0.1.page.test:80", "a.tagger.test"):
        status, reply, _ = server.http(path, body, {"host": host})
        assert status == 403 and "--allow-host" in reply["error"]


def test_a_foreign_origin_is_refused(entities, serve):
    server = serve("--models", entities)
    for host, origin in [
        ("localhost:8080", "http://localhost:8080"),
        ("localhost", "https://localhost"),
        ("localhost:80", "http://localhost"),
    ]:
        assert server.http("/v1/tag", TAG, {"host": host, "origin": origin})[0] == 200
    for origin in ("http://page.test", "null", "http://localhost", "http://localhost:80801"):
        headers = {"host": "localhost:8080", "origin": origin}
        status, reply, _ = server.http("/v1/tag", TAG, headers)
        assert status == 403 and "--allow-origin" in reply["error"]
    assert server.metric('chaintag_sequences_total{model="entities"}') == 3


def test_an_allowed_origin_can_read_its_replies(tmp_path, entities, serve):
    (tmp_path / "tokens").write_text("secret")
    flags = ["--allow-origin", "https://App.test/", "--token-file", tmp_path / "tokens"]
    server = serve("--models", entities, *flags)
    origin = {"origin": "https://app.test"}
    status, _, headers = server.http("/v1/tag", None, origin, method="OPTIONS")
    assert (status, headers["access-control-allow-origin"]) == (200, "https://app.test")
    assert "authorization" in headers["access-control-allow-headers"]
    assert server.http("/v1/tag", TAG, origin)[0] == 401
    status, _, headers = server.http("/v1/tag", TAG, origin | {"authorization": "Bearer secret"})
    assert (status, headers["access-control-allow-origin"]) == (200, "https://app.test")
    assert server.http("/v1/tag", None, {"origin": "http://app.test"}, method="OPTIONS")[0] == 403
