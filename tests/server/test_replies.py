"""A call that the server has accepted gets its whole reply, however its connection ends."""

import collections
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support.programs import SANITIZED
from support.serving import SENTENCE, Server, request_for, wait_for
from support.slow_readers import Http2Call, read_slowly

TEXT = "We flew to Tokyo . " * 3000
SLOW = {"sequences": [{"text": TEXT}] * 4, "options": {"coverage": True}}
AT_ONCE = 2 if SANITIZED else 10


def arrived(server):
    return server.metric("chaintag_queue_length_count")


def head(body, *headers):
    lines = ["POST /v1/tag HTTP/1.1", "Host: localhost", f"Content-Length: {len(body)}", *headers]
    return ("\r\n".join([*lines, "", body])).encode()


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http_port), timeout=60)


def results_of(reply):
    start, _, body = reply.partition(b"\r\n\r\n")
    assert start.startswith(b"HTTP/1.1 200 OK\r\n")
    return json.JSONDecoder().raw_decode(body.decode())[0]["results"]


def test_slow_readers_lose_nothing_through_50_shutdowns(entities):
    def shut_down(turn):
        server = Server("--models", entities, "--threads", 1, "--shutdown-delay", 0)
        try:
            server.channel.close()
            # The reply is made after the signal in some turns, and before it in others.
            call = Http2Call(server, request_for(TEXT, marginals=True, nbest=turn % 3 * 2))
            wait_for(lambda: arrived(server))
            server.process.terminate()
            return len(call.result().results[0].marginals), server.process.wait(60)
        finally:
            server.stop()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert list(pool.map(shut_down, range(50))) == [(15_000, 0)] * 50


def test_slow_readers_lose_nothing_through_50_connection_ages(entities, serve):
    server = serve("--models", entities, "--max-connection-age", 0.05, "--threads", 1)

    def call(_):
        request = request_for(TEXT, marginals=True, explain=True)
        return len(Http2Call(server, request).result().results[0].marginals)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert list(pool.map(call, range(50))) == [15_000] * 50


@pytest.mark.parametrize("extra", [b"\r\n", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"])
@pytest.mark.parametrize("ending", ["shutdown", "age", "asked"])
def test_what_follows_the_last_request_does_not_cut_its_reply(entities, serve, ending, extra):
    server = serve("--models", entities, "--max-connection-age", 0.001 * (ending == "age"))
    with connect(server) as connection:
        connection.sendall(head(json.dumps(SLOW), *["Connection: close"] * (ending == "asked")))
        wait_for(lambda: arrived(server))
        if ending == "shutdown":
            server.process.terminate()
        reply = b""
        connection.sendall(extra)
        for data in read_slowly(connection):
            if not reply:
                connection.sendall(extra)
            reply += data
    assert len(results_of(reply)) == 4


def test_an_empty_line_between_requests_is_ignored(entities, serve):
    body = json.dumps({"sequences": [{"text": SENTENCE}]})
    with connect(serve("--models", entities)) as connection:
        connection.sendall(head(body) + b"\r\n" + head(body, "Connection: close"))
        assert b"".join(read_slowly(connection)).count(b"HTTP/1.1 200 OK") == 2


def test_a_client_that_half_closes_gets_its_reply(entities, serve):
    with connect(serve("--models", entities, "--threads", 1)) as connection:
        # It takes long enough for the server to look at the connection.
        body = {"sequences": [{"tokens": TEXT.split()}] * 40, "options": {"coverage": True}}
        connection.sendall(head(json.dumps(body)))
        connection.shutdown(socket.SHUT_WR)
        assert len(results_of(b"".join(iter(lambda: connection.recv(1 << 20), b"")))) == 40


def test_a_call_that_races_a_shutdown_is_answered_or_unavailable(entities, serve):
    codes = collections.Counter()

    def call_until_refused(server):
        with server.new_channel() as channel:
            tag = channel.unary_unary("/chaintag.v1.Tagger/Tag")
            request = request_for(SENTENCE).SerializeToString()
            while True:
                calls = [tag.future(request, timeout=60) for _ in range(8)]
                if failed := {call.code().name for call in calls} - {"OK"}:
                    return codes.update(failed)

    for _ in range(8):
        server = serve("--models", entities)
        callers = [threading.Thread(target=call_until_refused, args=[server]) for _ in range(4)]
        for caller in callers:
            caller.start()
        wait_for(lambda server=server: arrived(server) > 200)
        server.process.terminate()
        for caller in callers:
            caller.join()
    assert codes == {"UNAVAILABLE": 32}


def test_a_health_watch_lasts_through_the_shutdown_delay(entities, serve):
    server = serve("--models", entities, "--shutdown-delay", 600)
    watch = server.channel.unary_stream("/grpc.health.v1.Health/Watch")
    early = watch(b"")
    assert next(early) == b"\x08\x01"
    server.process.terminate()
    assert next(early) == b"\x08\x02"
    late = watch(b"", timeout=1)
    assert next(late) == b"\x08\x02"
    assert late.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert not early.done()
    server.kill()


def test_pings_on_an_idle_connection_are_answered(entities, serve):
    call = Http2Call(serve("--models", entities), request_for(SENTENCE))
    received = b""
    with call.socket:
        for turn in range(20):
            call.http2.ping(b"ping %3d" % turn)
            call.socket.sendall(call.http2.data_to_send())
            while b"ping %3d" % turn not in received:
                data = call.socket.recv(4096)
                assert data, received
                call.http2.receive_data(data)
                received += data
            time.sleep(0.01)
    assert b"too_many_pings" not in received


def test_the_idle_timeout_can_be_set(entities, serve):
    with connect(serve("--models", entities, "--idle-timeout", 0.1)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"keep-alive" in b"".join(read_slowly(connection))
