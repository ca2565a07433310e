import json
import queue
import socket

import grpc
import pytest

from chaintag._wire import TagRequest, TagResponse
from support.programs import (
    BIN,
    EXAMPLES,
    chaintag,
    client,
    need_module,
    need_program,
    run,
    tag_json,
    to_jsonl,
    train,
    write,
)
from support.serving import SENTENCE, SENTENCE_LABELS, request_for

EVERYTHING = {
    "confidence": True,
    "marginals": True,
    "edge_marginals": True,
    "explain": True,
    "coverage": True,
    "score": True,
    "nbest": 3,
    "edge_top_k": 2,
    "bias": {"O": -0.5},
}
AS_FLAGS = [f"--{key.replace('_', '-')}" for key, value in EVERYTHING.items() if value is True]
AS_FLAGS += ["--nbest", 3, "--edge-top-k", 2, "--bias", "O=-0.5"]


def failure(call, *args, **settings):
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **settings)
    return caught.value


def test_offline_and_served_labels_are_identical(shared, workload, serve):
    path, _ = workload("chunk")
    test = shared / "workloads/chunk/test.txt"
    server = serve("--models", path)
    for flags in ([], ["--confidence"]):
        offline = chaintag("tag", "-m", path, test, "--threads", 1, *flags).stdout
        assert offline.count("\n") == test.read_text().count("\n")
        assert chaintag("tag", "-m", path, test, "--threads", 3, *flags).stdout == offline
        for size in (1, 500):
            remote = client("tag", "-s", server.address, test, "--batch-size", size, *flags)
            assert remote.stdout == offline


def test_every_answer_is_the_same_through_every_interface(entities, serve):
    server = serve("--models", entities)
    sequences = [
        {"id": 1, "text": "Zoë saw Rome", "labels": ["I-PER", "O", "O"]},
        {"tokens": ["a", "Bc"], "labels": ["O", "B-ORG"], "allowed": [None, ["B-ORG", "O"]]},
        {"tokens": []},
        {"id": "bad", "tokens": ["a"], "columns": [["b"]]},
    ]
    offline = tag_json(entities, sequences, *AS_FLAGS, status=1)
    assert offline[0]["score"] is None and "further column" in offline[3]["error"]
    status, reply, _ = server.http("/v1/tag", {"sequences": sequences, "options": EVERYTHING})
    assert (status, reply["results"]) == (200, offline)
    flags = ["--format", "jsonl", *AS_FLAGS]
    remote = client("tag", "-s", server.address, *flags, stdin=to_jsonl(sequences), status=1)
    assert [json.loads(line) for line in remote.stdout.splitlines()] == offline
    assert "standard input:4: the model expects" in remote.stderr


def test_a_stream_answers_in_order(entities, serve):
    server = serve("--models", entities)
    requests = [request_for("We " * (1 + 3000 * (i % 5 == 0) + i), nbest=2) for i in range(40)]
    assert list(server.stream(iter(requests))) == [server.tag(each) for each in requests]


@pytest.mark.parametrize("burst", [1, 2, 7, 8, 9, 100])
def test_a_stream_holds_no_reply_back(entities, serve, burst):
    server = serve("--models", entities)
    requests = queue.SimpleQueue()
    replies = server.stream(iter(requests.get, None), timeout=60)
    for last in ([], [request_for("We", model="missing"), None]):
        for request in [request_for("We " * (1 + i)) for i in range(burst)] + last:
            requests.put(request)
        lengths = [len(next(replies).results[0].labels) for _ in range(burst)]
        assert lengths == list(range(1, burst + 1))
    assert failure(next, replies).code() == grpc.StatusCode.NOT_FOUND


def test_one_bad_sequence_fails_alone(examples, serve):
    server = serve("--models", examples)
    request = request_for("We", "bad!", "We", model="entities").SerializeToString()
    raw = server.channel.unary_unary("/chaintag.v1.Tagger/Tag")(
        request.replace(b"bad!", b"bad\xff")
    )
    results = TagResponse.FromString(raw).results
    assert [list(each.labels) for each in results] == [["O"], [], ["O"]]
    assert "UTF-8" in results[1].error
    sequences = [
        {"vectors": [1, 2, 3], "dimension": 3},
        {"vectors": [1, 2, 3, float("nan")], "dimension": 4},
        {"vectors": [1, 2, 3, 4, 5], "dimension": 4},
        {"text": "hello"},
    ]
    errors = [r.error for r in server.tag(TagRequest(model="photos", sequences=sequences)).results]
    for error, cause in zip(
        errors, ["dimension 4", "nan", "whole vectors", "raw text"], strict=True
    ):
        assert cause in error


def test_odd_labels_come_back_unchanged(serve, model):
    labels = [":", "nmod:poss", "名词", "@", '"\\']
    train(model, "-", stdin="".join(f"w{i} {label}\n" for i, label in enumerate(labels)))
    server = serve("--models", model)
    assert server.tag(request_for("w0 w1 w2 w3 w4")).results[0].labels == labels
    reply = server.http("/v1/tag", {"sequences": [{"text": "w0 w1 w2 w3 w4"}]})[1]
    assert reply["results"][0]["labels"] == labels


def test_grpc_errors_have_the_right_codes(examples, serve):
    server = serve("--models", examples, "--max-sequences", 2, "--max-message-bytes", "4K")
    cases = [
        (request_for("a"), "INVALID_ARGUMENT", "name a model"),
        (request_for("a", model="../entities.ctag"), "NOT_FOUND", '"photos"'),
        (request_for("a", model="words", nbest=1001), "INVALID_ARGUMENT", "limit of 1000"),
        (request_for("a", model="words", bias={"X": 1}), "INVALID_ARGUMENT", "no label"),
        (request_for("a", "b", "c", model="words"), "RESOURCE_EXHAUSTED", "limit of 2"),
        (request_for("a" * 5000, model="words"), "RESOURCE_EXHAUSTED", "larger than max"),
    ]
    for request, code, cause in cases:
        error = failure(server.tag, request)
        assert (error.code().name, cause in error.details()) == (code, True)
        assert "grpc-retry-pushback-ms" not in dict(error.trailing_metadata())
    compressed = failure(server.tag, request_for("a" * 10**6), compression=grpc.Compression.Gzip)
    assert compressed.code() == grpc.StatusCode.UNIMPLEMENTED


def test_http_errors_are_json_under_the_right_status(entities, serve):
    limits = ["--max-message-bytes", "4K", "--max-reply-bytes", "4K", "--max-json-depth", 5]
    server = serve("--models", entities, *limits)
    one = [{"text": "a"}]
    cases = [
        ("/v1/tag", "{", 400, "not valid JSON"),
        ("/v1/tag", {"sequences": one, "optons": {}}, 400, '"optons"'),
        ("/v1/tag", {"sequences": [{"txt": "a"}]}, 400, '"txt"'),
        ("/v1/tag", {"sequences": one, "options": {"nbest": "3"}}, 400, "nbest: expected"),
        ("/v1/tag", {"sequences": one, "model": "other"}, 404, "no model"),
        ("/v1/tag", {"sequences": [{"id": [[[1]]]}]}, 413, "limit of 5"),
        ("/v1/tag", {"sequences": one * 99}, 413, "reply would be past"),
        ("/v1/tag", " " * 10**6, 413, "limit of 4096 bytes"),
        ("/v1/tag", iter([b" " * 1000] * 9), 413, "limit of 4096 bytes"),
        ("/v1/tag", None, 405, "POST"),
        ("/../etc/passwd", None, 404, "no such path"),
    ]
    for path, body, status, cause in cases:
        found, reply, _ = server.http(path, body)
        assert (found, cause in reply["error"]) == (status, True), reply
    assert server.http("/v1/tag", "x", {"content-encoding": "gzip"})[0] == 415
    assert server.http("/healthz", headers={"x": "y" * 20000})[0] == 431
    assert server.http("/v1/tag", {"sequences": [{"id": [[1]], "text": "a"}]})[0] == 200


def test_grpcurl_works_by_reflection(entities, serve):
    server = serve("--models", entities)

    def call(*args):
        return run(need_program("grpcurl"), "-plaintext", *args).stdout

    assert {"chaintag.v1.Tagger", "grpc.health.v1.Health"} <= set(
        call(server.address, "list").split()
    )
    assert "SERVING" in call(server.address, "grpc.health.v1.Health/Check")
    request = json.dumps({"sequences": [{"text": SENTENCE}]})
    reply = json.loads(call("-d", request, server.address, "chaintag.v1.Tagger/Tag"))
    assert reply["results"][0]["labels"] == SENTENCE_LABELS


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_tritons_client_works(entities, serve, protocol):
    triton, numpy = need_module(f"tritonclient.{protocol}"), need_module("numpy")
    server = serve("--models", entities)
    caller = triton.InferenceServerClient(f"127.0.0.1:{getattr(server, f'{protocol}_port')}")
    assert (
        caller.is_server_live() and caller.is_server_ready() and caller.is_model_ready("entities")
    )
    assert not caller.is_model_ready("other")
    as_json = {"as_json": True} if protocol == "grpc" else {}
    assert caller.get_server_metadata(**as_json)["name"] == "chaintag"
    described = caller.get_model_metadata("entities", **as_json)["inputs"]
    assert "text" in [each["name"] for each in described]

    def tensor(name, values, kind=object):
        array = numpy.array(values, dtype=kind)
        made = triton.InferInput(name, array.shape, "BYTES" if kind is object else "INT32")
        made.set_data_from_numpy(array)
        return made

    [offline] = tag_json(entities, [{"text": SENTENCE}], "--confidence")
    reply = caller.infer("entities", [tensor("text", [SENTENCE, "We"])])
    assert [label.decode() for label in reply.as_numpy("labels")] == [*SENTENCE_LABELS, "O"]
    assert reply.as_numpy("lengths").tolist() == [7, 1]
    inputs = [tensor("tokens", ["We", *offline["tokens"]]), tensor("lengths", [1, 7], numpy.int32)]
    reply = caller.infer("entities", inputs, outputs=[triton.InferRequestedOutput("confidence")])
    assert reply.as_numpy("confidence")[1:].tolist() == pytest.approx(offline["confidence"])
    assert reply.as_numpy("labels") is None
    with pytest.raises(triton.InferenceServerException, match="lengths must sum"):
        caller.infer("entities", [inputs[0], tensor("lengths", [9, -1], numpy.int32)])


def test_binary_tensors_mix_with_json_and_must_add_up(entities, serve):
    server = serve("--models", entities)
    raw = b"\x02\0\0\0We\x02\0\0\0go"

    def infer(size, json_size=None):
        tokens = {"name": "tokens", "datatype": "BYTES", "shape": [2]}
        lengths = {"name": "lengths", "datatype": "INT32", "shape": [2], "data": [1, 1]}
        inputs = [lengths, tokens | {"parameters": {"binary_data_size": size}}]
        outputs = [{"name": "lengths"}, {"name": "tokens", "parameters": {"binary_data": True}}]
        head = json.dumps({"inputs": inputs, "outputs": outputs}).encode()
        sizes = {"Inference-Header-Content-Length": json_size or len(head)}
        return server.http("/v2/models/entities/infer", head + raw, sizes)

    _, body, headers = infer(len(raw))
    json_size = int(headers["inference-header-content-length"])
    lengths, tokens = json.loads(body[:json_size])["outputs"]
    assert (lengths["data"], tokens["parameters"]) == ([1, 1], {"binary_data_size": len(raw)})
    assert body[json_size:].encode() == raw
    for wrong in [(len(raw) + 1,), (len(raw) - 1,), (6,), (-1,), (len(raw), 9999), (len(raw), "x")]:
        assert infer(*wrong)[0] == 400


def test_the_inference_protocol_over_rest(serve, model):
    train(model, "-", stdin="x p A\nx q B\n\nx q B\nx p A\n\n" * 3)
    server = serve("--models", model)
    tokens = {
        "name": "tokens",
        "datatype": "BYTES",
        "shape": [2, 2],
        "data": [["x", "q"], ["x", "p"]],
    }
    body = {"id": "r1", "inputs": [tokens], "outputs": [{"name": "labels"}]}
    assert server.http("/v2/models/m/versions/0/infer", body)[1] == {
        "model_name": "m",
        "model_version": "0",
        "id": "r1",
        "outputs": [{"name": "labels", "datatype": "BYTES", "shape": [2], "data": ["B", "A"]}],
    }
    assert server.http("/v2/models/m")[1]["inputs"][0]["shape"] == [-1, 2]
    assert server.http("/v2/models/m/infer", {"inputs": [tokens | {"shape": [4]}]})[0] == 400
    assert server.http("/v2/models/m/infer", body | {"model_name": "m"})[0] == 200
    assert server.http("/v2/models/m/ready")[1] == {"name": "m", "ready": True}
    assert server.http("/v2/models/%ff%22/ready")[1]["ready"] is False
    for path in ("/v2", "/v2/", "/v2/health/live", "/v2/health/ready"):
        assert server.http(path)[0] == 200


def test_a_batch_of_single_tokens_is_not_one_sequence(entities, serve):
    tokens = {"name": "tokens", "datatype": "BYTES", "shape": [3, 1, 1], "data": ["a", "b", "c"]}
    body = {"inputs": [tokens], "outputs": [{"name": "lengths"}]}
    reply = serve("--models", entities).http("/v2/models/entities/infer", body)[1]
    assert reply["outputs"][0]["data"] == [1, 1, 1]


def test_metrics_and_logs_hold_nothing_of_a_clients(entities, serve):
    env = {"CHAINTAG_MODELS": str(entities), "CHAINTAG_LOG_FORMAT": "json"}
    server = serve("--log-level", "debug", env=env)
    server.tag(request_for(SENTENCE, "Secret", confidence=True), metadata=[("x-request-id", "r-1")])
    failure(server.tag, request_for("Secret", model="Secret"))
    headers = server.http("/v1/tag", '{"Secret": 1}', {"x-request-id": 'Secret"'})[2]
    assert server.metric('chaintag_calls_total{model="entities",status="OK"}') == 1
    assert server.metric('chaintag_calls_total{model="",status="NOT_FOUND"}') == 1
    assert server.metric('chaintag_positions_total{model="entities"}') == 8
    assert server.metric('chaintag_confidence_count{model="entities"}') == 8
    assert "Secret" not in server.log + server.http("/metrics")[1]
    calls = [line for line in map(json.loads, server.log.splitlines()) if line["message"] == "call"]
    assert [calls[0]["request_id"], calls[2]["request_id"]] == ["r-1", headers["x-request-id"]]


def test_a_server_that_cannot_start_says_why(tmp_path, entities):
    def refused(*args):
        ports = ["--no-http"] if "--grpc-port" in args else ["--no-http", "--grpc-port", 0]
        return run(BIN / "chaintag-server", *ports, *args, status=1).stderr

    assert "missing.ctag: cannot open" in refused("--models", tmp_path / "missing.ctag")
    assert "not a chaintag model" in refused("--models", EXAMPLES / "entities/train.txt")
    assert "cut short" in refused(
        "--models", write(tmp_path / "a.ctag", entities.read_bytes()[:99])
    )
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "already in use" in refused(
            "--models", entities, "--grpc-port", taken.getsockname()[1]
        )


def test_a_sequence_that_cannot_be_read_keeps_its_id(entities, serve):
    uneven = {"features": [{"names": ["a"], "values": [1, 2]}], "id": "mine"}
    [result] = serve("--models", entities).tag(TagRequest(sequences=[uneven])).results
    assert (result.id, result.error) == ("mine", "position 0 has 1 feature name but 2 values")
