"""Resident memory stays within the budget, and calls wait or are refused in the right way."""

import contextlib
import http.client
import json
import queue
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from chaintag._wire import TagRequest
from support.programs import ROOT, SANITIZED, write
from support.serving import SENTENCE, SENTENCE_LABELS, request_for, wait_for, with_labels

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory is outside the budget")

MANIFEST = (ROOT / "deploy/kubernetes/deployment.yaml").read_text()
FLAGS = re.findall(r"- (--max-[\w=-]+)", MANIFEST)
# What the server takes by default in the manifest's container.
POD_BUDGET = (int(re.search(r"limits:.*memory: (\d+)Gi", MANIFEST)[1]) << 30) * 4 // 5
SMALL_BUDGET = 256 << 20


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return with_labels(tmp_path_factory.mktemp("wide") / "wide.ctag", 217)


def outcome(call):
    if call.exception() is None:
        assert not any(result.error for result in call.result().results)
        return "answered"
    assert call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED, call.details()
    return "overload" if "grpc-retry-pushback-ms" in dict(call.trailing_metadata()) else "too large"


def at_once(server, request, count):
    def call(_):
        with server.new_channel() as channel:
            tag = channel.unary_unary("/chaintag.v1.Tagger/Tag")
            future = tag.future(message)
            return "answered" if future.exception() is None else outcome(future)

    message = request.SerializeToString()
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


@pytest.mark.parametrize("budget", [POD_BUDGET, SMALL_BUDGET])
def test_small_calls_with_large_replies(wide, serve, budget):
    server = serve("--models", wide, *FLAGS, "--max-memory", budget, "--threads", 2)
    request = request_for(*["x " * 100] * 80, marginals=True)
    outcomes = at_once(server, request, 80)
    assert outcomes.count("answered") > 10 and "too large" not in outcomes
    # The reply is 17 MB, so 128M holds a few. All 80 took 1,659 MiB.
    assert server.memory("VmHWM") < min(budget, 600 << 20)


def test_calls_that_outgrow_their_estimates_pass_when_tried_again(wide, serve):
    server = serve("--models", wide, "--max-memory", SMALL_BUDGET, "--threads", 2)
    # A position for every byte.
    request = request_for(*["!" * 100] * 30, marginals=True)
    at_once(server, request, 20)
    assert at_once(server, request, 20) == ["answered"] * 20


def test_two_of_the_longest_sequences_take_turns(wide, serve):
    server = serve("--models", wide, *FLAGS, "--max-memory", POD_BUDGET, "--threads", 2)
    request = TagRequest(sequences=[{"tokens": ["x"] * 290_000}], options={"confidence": True})
    calls = [server.tag.future(request) for _ in range(2)]
    wait_for(lambda: server.metric("chaintag_memory_reserved_bytes") > POD_BUDGET / 2)
    assert server.tag(request_for("x x")).results[0].labels == ["L0", "L0"]
    assert [outcome(call) for call in calls] == ["answered"] * 2
    assert server.memory("VmHWM") < POD_BUDGET


def test_what_could_never_fit_is_too_large(wide, serve):
    server = serve("--models", wide, "--max-memory", SMALL_BUDGET)
    call = server.tag.future(request_for("x " * 290_000, confidence=True))
    assert outcome(call) == "too large" and "--max-memory" in call.details()
    assert server.http("/v1/tag", {"sequences": [{"text": "x " * 290_000}]})[0] == 413
    assert server.memory("VmHWM") < SMALL_BUDGET
    # Its text could have had five times the words, but it is judged by those that it has.
    assert outcome(server.tag.future(request_for("xxxxxxxxx " * 60_000))) == "answered"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"confidence": True, "decoding": "POSTERIOR"},
        {"marginals": True},
        {"edge_marginals": True},
        {"nbest": 20},
        {"explain": True},
        {"coverage": True},
    ],
    ids=lambda options: next(iter(options), "plain"),
)
def test_no_option_takes_it_past_the_budget(entities, serve, options):
    server = serve("--models", entities, "--max-memory", SMALL_BUDGET, "--threads", 4)
    outcomes = set()
    for words in (10_000, 40_000, 160_000, 640_000):
        text = " ".join(f"Name{i}" for i in range(words))
        outcomes.update(at_once(server, request_for(text, **options), 4))
        lower = {
            key: value.lower() if value == "POSTERIOR" else value for key, value in options.items()
        }
        body = {"sequences": [{"tokens": text.split()}], "options": lower}
        assert server.http("/v1/tag", body)[0] in (200, 413)
    assert "answered" in outcomes
    assert server.memory("VmHWM") < SMALL_BUDGET


@pytest.mark.parametrize("budget", [POD_BUDGET, SMALL_BUDGET])
def test_a_huge_token_leaves_nothing_behind(entities, serve, budget):
    server = serve("--models", entities, *FLAGS, "--max-memory", budget)
    request = TagRequest(sequences=[{"tokens": ["Ab" * 5_000_000]}])
    assert "answered" in at_once(server, request, 4)
    assert server.memory("VmHWM") < budget
    wait_for(lambda: server.memory() < 80 << 20)


def test_the_word_caches_of_many_models_share_the_budget(tmp_path, entities, serve):
    for version in range(12):
        write(tmp_path / f"m/{version}.ctag", entities.read_bytes())
    server = serve("--models", tmp_path, "--max-memory", SMALL_BUDGET, "--threads", 4)
    texts = [" ".join(f"w{line}x{i}" for i in range(100)) for line in range(3000)]
    request = request_for(SENTENCE, *texts)
    for version in range(12):
        request.version = str(version)
        assert server.tag(request).results[0].labels == SENTENCE_LABELS
    assert server.memory("VmHWM") < SMALL_BUDGET


def test_requests_that_grpc_is_still_receiving_are_bounded(entities, serve):
    server = serve("--models", entities, "--max-memory", 2 * SMALL_BUDGET)
    request = TagRequest(sequences=[{"text": "We", "id": "x" * (1 << 20)}] * 30)
    requests = queue.Queue()
    bystander = server.stream(iter(requests.get, None))
    requests.put(request_for("We"))
    next(bystander)
    assert "too large" not in at_once(server, request, 40)
    requests.put(request_for("We"))
    requests.put(None)
    assert len(list(bystander)) == 1
    assert server.memory("VmHWM") < 2 * SMALL_BUDGET
    assert at_once(server, request, 1) == ["answered"]


def test_a_model_that_cannot_fit_is_refused_and_the_rest_serve(tmp_path, entities, serve):
    write(tmp_path / "a.ctag", entities.read_bytes())
    server = serve("--models", tmp_path, "--max-memory", "100M")
    with_labels(tmp_path / "b.ctag", 3000)
    wait_for(lambda: "--max-memory" in json.dumps(server.models()))
    assert server.tag(request_for(SENTENCE)).results[0].labels == SENTENCE_LABELS
    assert server.memory("VmHWM") < 100 << 20


def test_a_damaged_model_takes_no_room_from_calls(tmp_path, entities, serve):
    write(tmp_path / "a.ctag", entities.read_bytes())
    size = 50 << 20
    header = entities.read_bytes()[:16] + size.to_bytes(8, "little")
    write(tmp_path / "b.ctag", header.ljust(size, b"x"))
    server = serve("--models", tmp_path, "--max-memory", SMALL_BUDGET, "--watch-interval", 0)
    for _ in range(10):
        server.process.send_signal(signal.SIGHUP)
        assert at_once(server, request_for("We go . " * 20_000), 2) == ["answered"] * 2


def test_a_large_call_gets_its_turn_among_medium_ones(wide, serve):
    server = serve("--models", wide, "--max-memory", SMALL_BUDGET, "--threads", 2)
    finished = threading.Event()

    def keep_busy():
        while not finished.is_set():
            server.tag.future(request_for("x " * 8000, confidence=True)).exception()

    with ThreadPoolExecutor() as pool:
        for _ in range(3):
            pool.submit(keep_busy)
        try:
            wait_for(lambda: server.metric("chaintag_queued_calls") >= 2)
            call = server.tag.future(request_for("x " * 29_000, confidence=True))
            assert outcome(call) == "answered"
        finally:
            finished.set()


def test_idle_http_connections_hold_little(entities, serve):
    server = serve("--models", entities)
    body = json.dumps({"sequences": [{"text": "We" + " " * 70_000}]})
    with contextlib.ExitStack() as stack:
        for turn in range(600):
            connection = http.client.HTTPConnection("127.0.0.1", server.http_port)
            stack.callback(connection.close)
            connection.request("POST", "/v1/tag", body)
            connection.getresponse().read()
            if turn == 99:
                before = server.memory()
        assert server.memory() - before < 500 * (16 << 10)
