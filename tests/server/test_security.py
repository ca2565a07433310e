import queue
import socket
import ssl
import sys
import time

import grpc
import pytest

import chaintag
from support.programs import BIN, ROOT, client, run, write
from support.serving import SENTENCE, SENTENCE_LABELS, certificate, request_for, wait_for

TAG = {"sequences": [{"text": "We"}]}
GUARDED_PATHS = [
    ("/v1/tag", TAG),
    ("/v1/models", None),
    ("/metrics", None),
    ("/v2", None),
    ("/v2/models/entities", None),
    (
        "/v2/models/entities/infer",
        {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [1], "data": ["We"]}]},
    ),
]
PROBE_PATHS = ["/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/"]
GUARDED_METHODS = [
    "chaintag.v1.Tagger/Tag",
    "chaintag.v1.Tagger/TagStream",
    "chaintag.v1.Tagger/ListModels",
    "inference.GRPCInferenceService/ModelInfer",
    "inference.GRPCInferenceService/ModelMetadata",
    "inference.GRPCInferenceService/ServerMetadata",
]


def trusting(authority, identity=None):
    context = ssl.create_default_context(cafile=authority)
    if identity:
        context.load_cert_chain(*identity)
    return context


def call_over_tls(server, authority, identity=None, status=0):
    flags = ["--tls-cert", identity[0], "--tls-key", identity[1]] if identity else []
    address = f"localhost:{server.grpc_port}"
    return client("models", "-s", address, "--tls-ca", authority, *flags, status=status)


def test_every_route_but_the_probes_needs_the_token(tmp_path, entities, serve):
    tokens = write(tmp_path / "tokens", "\ufeff# ours\r\nfirst\r\nsecond \r\n")
    server = serve("--models", entities, "--token-file", tokens)
    for given in (None, "Bearer", "Bearer firs", "Bearer firstx", "Basic first", "Bearer # ours"):
        headers = {"authorization": given} if given else {}
        for path, body in GUARDED_PATHS:
            assert server.http(path, body, headers)[0] == 401
        for method in GUARDED_METHODS:
            call = server.channel.unary_unary(f"/{method}").future(
                b"", metadata=list(headers.items())
            )
            assert call.exception().code() == grpc.StatusCode.UNAUTHENTICATED
    for path, body in GUARDED_PATHS:
        assert server.http(path, body, {"authorization": "bearer second"})[0] == 200
    assert [server.http(path)[0] for path in PROBE_PATHS] == [200] * 5
    assert server.health() == "SERVING"
    assert "entities" in client("models", "-s", server.address, "--token-file", tokens).stdout
    assert chaintag.Client(server.address, token="first").tag(SENTENCE).labels == SENTENCE_LABELS
    write(tokens, "third\n")
    wait_for(lambda: server.http("/v2", None, {"authorization": "Bearer third"})[0] == 200)
    assert server.http("/v2", None, {"authorization": "Bearer first"})[0] == 401
    assert "first" not in server.log


def status_with(server, token):
    return server.http("/v2", None, {"authorization": f"Bearer {token}"})[0]


def test_a_token_is_revoked_though_the_first_read_fails(tmp_path, entities, serve):
    tokens = write(tmp_path / "tokens", "old\n")
    server = serve("--models", entities, "--token-file", tokens, "--watch-interval", 0.01)
    with server.without_descriptors():
        write(tmp_path / "next", "new\n").replace(tokens)
        wait_for(lambda: "stays in force" in server.log)
    wait_for(lambda: status_with(server, "old") == 401)
    assert status_with(server, "new") == 200
    assert server.log.count("stays in force") == 1


@pytest.mark.parametrize("content", ["", "# old\n", b"# Z\xfcrich\n", None])
def test_a_file_with_no_token_revokes_them_all(tmp_path, entities, serve, content):
    tokens = write(tmp_path / "tokens", "old\n")
    server = serve("--models", entities, "--token-file", tokens, "--unload-delay", 0.5)
    tokens.unlink() if content is None else write(tokens, content)
    wait_for(lambda: "No token is accepted" in server.log)
    assert [status_with(server, token) for token in ("old", "")] == [401, 401]
    write(tokens, "new\n")
    wait_for(lambda: status_with(server, "new") == 200)


def test_a_stream_ends_with_its_token(tmp_path, entities, serve):
    tokens = write(tmp_path / "tokens", "old\n")
    server = serve("--models", entities, "--token-file", tokens)
    requests = queue.Queue()
    stream = server.stream(iter(requests.get, None), metadata=[("authorization", "Bearer old")])
    requests.put(request_for(SENTENCE))
    assert next(stream).results[0].labels == SENTENCE_LABELS
    write(tokens, "new\n")
    wait_for(lambda: status_with(server, "new") == 200)
    requests.put(request_for(SENTENCE))
    requests.put(None)
    with pytest.raises(grpc.RpcError):
        next(stream)
    assert stream.code() == grpc.StatusCode.UNAUTHENTICATED


def test_mutual_tls_on_both_ports(tmp_path, entities, serve):
    own, known, stranger = (certificate(tmp_path, name) for name in ("own", "known", "stranger"))
    flags = ["--tls-cert", own[0], "--tls-key", own[1], "--tls-client-ca", known[0]]
    server = serve("--models", entities, *flags)
    call_over_tls(server, own[0], known)
    for identity in (None, stranger):
        call_over_tls(server, own[0], identity, status=1)
    assert server.tag.future(request_for("We")).exception().code() == grpc.StatusCode.UNAVAILABLE
    secured = chaintag.Client(f"localhost:{server.grpc_port}", tls=chaintag.Tls(own[0], *known))
    assert secured.tag(SENTENCE).labels == SENTENCE_LABELS
    for path, body in GUARDED_PATHS:
        assert server.http(path, body, tls=trusting(own[0], known))[0] == 200
        assert server.http(path, body, tls=trusting(own[0]))[0] == 401
    assert server.http("/readyz", tls=trusting(own[0]))[0] == 200
    for tls in (None, trusting(own[0], stranger)):
        with pytest.raises(OSError):
            server.http("/v1/tag", TAG, tls=tls)


def test_certificates_rotate_without_a_restart(tmp_path, entities, serve):
    cert, key = certificate(tmp_path, "own")
    write(cert, b"friendlyName: Z\xfcrich\n" + cert.read_bytes())
    flags = ["--tls-cert", cert, "--tls-key", key, "--watch-interval", 3600]
    server = serve("--models", entities, *flags)
    old = write(tmp_path / "old.crt", cert.read_bytes())
    call_over_tls(server, old)
    for new, path in zip(certificate(tmp_path, "next"), (cert, key), strict=True):
        new.replace(path)
    wait_for(lambda: call_over_tls(server, cert, status=None).returncode == 0)
    wait_for(lambda: server.log.count("read the TLS") >= 2)
    assert server.http("/v1/tag", TAG, tls=trusting(cert))[0] == 200
    call_over_tls(server, old, status=1)


def test_a_half_given_setting_stops_the_start(tmp_path, entities):
    (cert, key), (_, other_key) = certificate(tmp_path, "a"), certificate(tmp_path, "b")
    cases = [
        (["--tls-cert", cert], {}, "requires --tls-key"),
        (["--tls-client-ca", cert], {}, "requires --tls-cert"),
        ([], {"CHAINTAG_TLS_KEY": str(key)}, "requires --tls-cert"),
        (["--tls-cert", cert, "--tls-key", other_key], {}, "b.key: cannot be used"),
        (["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", key], {}, "cannot be used"),
        (["--token-file", tmp_path / "none"], {}, "cannot open"),
        (["--token-file", write(tmp_path / "empty", "\n")], {}, "no token"),
        (["--token-file", ""], {}, "--token-file"),
        ([], {"CHAINTAG_TOKEN_FILE": ""}, "set but empty"),
    ]
    for flags, env, cause in cases:
        done = run(BIN / "chaintag-server", "--models", entities, *flags, env=env, status=None)
        assert done.returncode in (1, 2) and cause in done.stderr, done.stderr


def test_a_key_that_does_not_fit_leaves_the_old_pair_in_force(tmp_path, entities, serve):
    cert, key = certificate(tmp_path, "own")
    server = serve("--models", entities, "--tls-cert", cert, "--tls-key", key)
    certificate(tmp_path, "next")[1].replace(key)
    wait_for(lambda: "stays in force" in server.log)
    time.sleep(2.5)  # gRPC looks at its files every second, and says nothing.
    call_over_tls(server, cert)
    assert server.http("/v1/tag", TAG, tls=trusting(cert))[0] == 200


def test_the_client_reads_an_authority_from_a_pipe(tmp_path, entities, serve):
    cert, key = certificate(tmp_path, "own")
    server = serve("--models", entities, "--tls-cert", cert, "--tls-key", key)
    flags = ["-s", f"localhost:{server.grpc_port}", "--tls-ca", "/dev/stdin"]
    assert "entities" in client("models", *flags, stdin=cert.read_bytes()).stdout


def test_clients_send_nothing_to_a_proxy(entities, serve):
    server = serve("--models", entities)
    script = f"import chaintag; chaintag.Client('{server.address}', retry_for=0).tag('We')"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {
            "http_proxy": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "PYTHONPATH": str(ROOT / "client/python/src"),
        }
        assert "entities" in client("models", "-s", server.address, env=env).stdout
        run(sys.executable, "-B", "-c", script, env=env)
