import contextlib
import json
import random
import resource
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from chaintag._wire import TagRequest
from support.programs import EXAMPLES, client
from support.serving import SENTENCE, SENTENCE_LABELS, request_for, wait_for, with_labels

LONG = "We flew to Tokyo . " * 2000
# Options that make much work and a small reply.
ENDLESS = {"coverage": True, "spans": False}


def endless():
    return request_for(*[LONG] * 1200, **ENDLESS)


def assert_answers(server):
    assert server.tag(request_for(SENTENCE), timeout=60).results[0].labels == SENTENCE_LABELS


def queued(server):
    return server.metric("chaintag_queued_calls")


def post(server, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.http_port), timeout=60)
    head = (
        f"POST /v1/tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n\r\n"
    )
    connection.sendall((head + body).encode())
    return connection


def test_overload_is_refused_and_marked_while_probes_answer(entities, serve):
    server = serve("--models", entities, "--threads", 1, "--max-queue", 1)
    call = server.tag.future(endless())
    wait_for(lambda: queued(server) == 1)
    error = server.tag.future(request_for(LONG * 9)).exception()
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "grpc-retry-pushback-ms" in dict(error.trailing_metadata())
    status, _, headers = server.http("/v1/tag", {"sequences": [{"text": LONG * 9}]})
    assert (status, headers["retry-after"]) == (429, "1")
    assert (server.health(), server.http("/readyz")[0]) == ("SERVING", 200)
    call.cancel()


def test_far_more_calls_than_the_queue_holds_leave_memory_bounded(entities, serve):
    server = serve("--models", entities, "--threads", 1, "--max-queue", 16)

    def bench(*flags):
        data = [EXAMPLES / "entities/train.txt", "--batch-size", 200, "--coverage"]
        return json.loads(client("bench", "-s", server.address, *data, "--json", *flags).stdout)

    assert bench("--seconds", 0.5, "--concurrency", 4)["errors"] == {}
    before = server.memory("VmHWM")
    with ThreadPoolExecutor() as pool:
        load = pool.submit(bench, "--seconds", 2, "--concurrency", 200)
        while not load.done():
            assert (server.health(), server.http("/healthz")[0]) == ("SERVING", 200)
    assert list(load.result()["errors"]) == ["RESOURCE_EXHAUSTED"]
    assert load.result()["p50_ms"] <= load.result()["p99_ms"] <= load.result()["p99.9_ms"]
    assert server.memory("VmHWM") < before + (100 << 20)
    assert bench("--seconds", 0.2, "--stream")["errors"] == {}


def test_bytes_in_flight_are_bounded(entities, serve):
    server = serve("--models", entities, "--max-bytes-in-flight", "1M")
    with post(server, " " * 900_000, length=10**6):
        wait_for(lambda: server.metric("chaintag_bytes_in_flight") == 900_000)
        assert (
            "bytes are in flight" in server.tag.future(request_for(LONG * 9)).exception().details()
        )
        assert_answers(server)
    wait_for(lambda: server.metric("chaintag_bytes_in_flight") == 0)


def test_a_huge_call_starves_nobody_and_stops_when_given_up(entities, serve):
    server = serve("--models", entities, "--threads", 1)
    call = server.tag.future(endless())
    wait_for(lambda: queued(server) == 1)
    assert_answers(server)
    assert len(server.tag(request_for(LONG * 9)).results[0].labels) == 90_000
    assert call.cancel()
    assert server.tag.future(endless(), timeout=1).exception().code().name == "DEADLINE_EXCEEDED"
    wait_for(lambda: queued(server) == 0)
    with post(server, json.dumps({"sequences": [{"text": LONG}] * 200, "options": ENDLESS})):
        wait_for(lambda: queued(server) == 1)
    wait_for(lambda: queued(server) == 0)
    assert server.metric('chaintag_calls_total{model="entities",status="OK"}') == 2
    assert server.metric('chaintag_sequences_total{model="entities"}') < 1200


def test_a_short_call_on_many_labels_does_not_wait_behind_long_ones(tmp_path, serve):
    server = serve("--models", with_labels(tmp_path / "m.ctag", 4000), "--threads", 1)
    calls = [server.tag.future(request_for("x " * 15_000, confidence=True)) for _ in range(2)]
    wait_for(lambda: queued(server) == 2)
    assert server.tag(request_for("x " * 20)).results[0].labels == ["L0"] * 20
    assert [call.cancel() for call in calls] == [True, True]


def test_idle_connections_make_room_for_new_ones_and_busy_ones_stay(entities, serve):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    count = min(4100, most // 2 - 100)
    server = serve("--models", entities, "--max-connections", count - 4, "--io-timeout", 600)
    watch = server.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
    next(watch)
    body = '{"sequences": []}'
    with post(server, body[0], len(body)) as busy, contextlib.ExitStack() as idle:
        for port in [server.http_port, server.grpc_port] * count:
            idle.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert server.http("/healthz")[0] == 200
        assert client("health", "-s", server.address).stdout == "SERVING\n"
        busy.sendall(body[1:].encode())
        assert busy.recv(100).startswith(b"HTTP/1.1 200")
        assert watch.cancel()


def test_a_stream_that_is_not_read_is_held_and_then_dropped(entities, serve):
    server = serve("--models", entities, "--io-timeout", 0.5)
    stream = server.stream(request_for(LONG, marginals=True) for _ in range(5000))
    wait_for(lambda: server.metric("chaintag_bytes_in_flight") > 500_000)
    wait_for(lambda: server.metric("chaintag_bytes_in_flight") == 0 and queued(server) == 0)
    assert server.metric('chaintag_sequences_total{model="entities"}') < 200
    stream.cancel()


def test_slow_and_surplus_connections_are_closed(entities, serve):
    server = serve("--models", entities, "--max-connections", 2, "--io-timeout", 1000)
    with post(server, "{", 9), post(server, "{", 9), contextlib.suppress(ConnectionResetError):
        assert socket.create_connection(("127.0.0.1", server.http_port), 60).recv(1) == b""
    impatient = serve("--models", entities, "--io-timeout", 0.1)
    with post(impatient, "{", 9) as slow:
        assert slow.recv(1) == b""
    assert server.metric("chaintag_refused_connections_total") >= 1


def test_no_accepted_call_is_lost_at_sigterm(entities, serve):
    server = serve("--models", entities, "--shutdown-delay", 0.5, "--grace-period", 600)
    watch = server.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
    assert next(watch) == b"\x08\x01"
    body = {"sequences": [{"text": LONG}] * 40, "options": ENDLESS}
    with ThreadPoolExecutor() as pool:
        calls = [server.tag.future(request_for(*[LONG] * 40, **ENDLESS)) for _ in range(3)]
        over_http = pool.submit(server.http, "/v1/tag", body)
        wait_for(lambda: queued(server) + sum(each.done() for each in [*calls, over_http]) >= 4)
        server.process.terminate()
        assert list(watch) == [b"\x08\x02"]
        assert [len(call.result().results) for call in calls] == [40] * 3
        assert len(over_http.result()[1]["results"]) == 40
    server.channel.close()
    assert server.process.wait(60) == 0


def test_calls_past_the_grace_period_are_cancelled(entities, serve):
    server = serve("--models", entities, "--grace-period", 0.1, "--threads", 1)
    call = server.tag.future(endless())
    with post(server, "{", 9):
        wait_for(lambda: queued(server) == 1)
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert call.exception().code().name == "UNAVAILABLE"


def test_a_storm_of_cancellations_and_dropped_connections(entities, serve):
    server = serve("--models", entities)

    def misbehave(seed):
        rng = random.Random(seed)
        for _ in range(150):
            text = LONG[: rng.choice([10, 3000, len(LONG)])]
            request = request_for(*[text] * rng.randint(1, 9), nbest=rng.randrange(3))
            body = json.dumps({"sequences": [{"text": text}] * 5})
            with (
                server.new_channel() as channel,
                post(server, body[: rng.choice([20, None])], len(body)),
            ):
                raw = channel.stream_stream("/chaintag.v1.Tagger/TagStream")
                calls = [
                    server.tag.future(request),
                    server.tag.future(request, timeout=rng.uniform(0, 0.004)),
                    server.stream(iter([request] * 3)),
                    raw(iter([request.SerializeToString(), rng.randbytes(30)])),
                    channel.unary_stream("/grpc.health.v1.Health/Watch")(b""),
                ]
                time.sleep(rng.uniform(0, 0.005))
                for call in calls[:3]:
                    call.cancel()

    storms = [threading.Thread(target=misbehave, args=[seed]) for seed in range(3)]
    for storm in storms:
        storm.start()
    for storm in storms:
        storm.join()
    wait_for(lambda: queued(server) == 0 and server.metric("chaintag_bytes_in_flight") == 0)
    assert_answers(server)


def test_a_silent_connection_does_not_hold_up_a_shutdown(entities, serve):
    server = serve("--models", entities, "--grace-period", 600, "--io-timeout", 600)
    with socket.create_connection(("127.0.0.1", server.http_port)):
        server.http("/healthz")
        server.process.terminate()
        assert server.process.wait(60) == 0


def test_a_sequence_past_a_limit_fails_alone(entities, serve):
    server = serve("--models", entities, "--max-positions", 5, "--max-lattice-cells", 21)
    sequences = [{"features": [{}] * 99}, {"text": "a b c d"}, {"text": "a b c"}]
    results = server.tag(TagRequest(sequences=sequences)).results
    assert "limit of 5 positions" in results[0].error and "limit of 21" in results[1].error
    assert len(results[2].labels) == 3


def reply_to(server, pieces):
    """Sends pieces one by one, until the server answers."""
    with socket.create_connection(("127.0.0.1", server.http_port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            connection.sendall(piece.encode())
            if select.select([connection], [], [], 0.005)[0]:
                break
        return connection.recv(4096).decode()


def test_no_part_of_an_http_request_is_unbounded(entities, serve):
    server = serve("--models", entities, "--io-timeout", 600)
    start = "POST /v1/tag HTTP/1.1\r\nHost: localhost\r\n"
    chunked = start + "Transfer-Encoding: chunked\r\n\r\n"
    body = '{"sequences": [{"text": "We"}]}'
    assert " 200 " in reply_to(server, [*chunked, f"{len(body):x}\r\n{body}\r\n", "0\r\n\r\n"])
    assert " 400 " in reply_to(server, [chunked + "1;", *["a" * 8000] * 20])
    # Newer versions of Beast count trailers as headers.
    trailers = [chunked + "0\r\n", *["A: " + "a" * 8000 + "\r\n"] * 20]
    assert reply_to(server, trailers).split()[1] in ("400", "431")
    field = "A: " + "a" * 10_000 + "\r\n"
    assert " 431 " in reply_to(server, [start + field + "B", field + "\r\n"])
    assert " 431 " in reply_to(server, [start + "A", *[": " + "a" * 8000 + "\r\nA"] * 20])
