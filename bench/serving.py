"""The sections that time the server, pinned to one core with the load on another."""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import grpc

import chaintag
from harness import (
    BIN,
    COMPARISON,
    Bench,
    compare,
    free_port,
    grpc_load,
    http_load,
    in_turns,
    listening,
    our_server,
    print_heading,
    print_row,
    read_columns,
    seconds_for,
)

BATCH = ["--batch-size", 64, "--concurrency", 4]


def json_sequences(data: Path) -> list[dict[str, Any]]:
    tables = [list(zip(*rows, strict=True))[:-1] for rows in read_columns(data)]
    return [{"tokens": tokens, "columns": columns} for tokens, *columns in tables]


def batches_of(sequences: list[Any], size: int, **options: Any) -> list[Any]:
    starts = range(0, len(sequences) - size + 1, size)
    return [{"sequences": sequences[at : at + size], "options": options} for at in starts]


def after_idle(address: str, sequence: dict[str, Any]) -> float:
    client, times = chaintag.Client(address), []
    client.tag(sequence)
    for _ in range(3):
        time.sleep(2)
        times.append(seconds_for(lambda: client.tag(sequence), tries=1))
    return statistics.median(times)


def serving(bench: Bench) -> None:
    """Calls a second and latency on chunk, beside grpcio around python-crfsuite."""
    print_heading("Serving", *COMPARISON)
    test, listing = bench.file("chunk", "test.txt"), bench.scratch / "listing"
    sequences = json_sequences(test)

    with ExitStack() as servers:
        ours, url = servers.enter_context(our_server(bench.model("chunk")))
        list_models = grpc.insecure_channel(ours).unary_unary("/chaintag.v1.Tagger/ListModels")
        listing.write_bytes(list_models(b""))

        def start(program: list[object], *files: Path) -> str:
            port = free_port()
            command = [*program, f"127.0.0.1:{port}", listing, *files]
            return servers.enter_context(listening(port, *command))

        null = start([BIN / "null-server"])
        script = [sys.executable, Path(__file__).with_name("peer.py")]
        theirs = start(script, bench.peer_model("chunk"), bench.file("chunk", "template"))

        def load(measure: str, address: str, *flags: object) -> Callable[[], float]:
            return lambda: float(grpc_load(address, test, *flags, seconds=1.5)[measure])

        rate = partial(load, "calls_per_second")
        nothing, single, stream, their_single, their_batch, batch, http = in_turns(
            rate(null),
            rate(ours),
            rate(ours, "--stream"),
            rate(theirs),
            rate(theirs, *BATCH),
            rate(ours, *BATCH),
            lambda: http_load(url, batches_of(sequences, 64), bench.scratch, seconds=2),
        )
        p99, null_p99, their_p50 = in_turns(
            load("p99_ms", ours, "--rate", single / 2),
            load("p99_ms", null, "--rate", single / 2),
            load("p50_ms", theirs, "--concurrency", 1),
        )
        idle = after_idle(ours, sequences[0])
    compare(
        "1 sentence a call, beside the peer",
        single,
        their_single,
        "calls/s",
        "serving 1 sentence a call",
    )
    compare("the same, beside a handler that does nothing", single, nothing, "calls/s")
    compare(
        "64 sentences a call, beside the peer",
        batch,
        their_batch,
        "calls/s",
        "serving 64 sentences a call",
    )
    compare("a stream, beside our calls", stream, single, "messages/s")
    compare("HTTP with 64 sentences, beside our gRPC", http, batch, "calls/s")
    compare("p99 at half load, beside the idle peer's p50", p99, their_p50, "ms")
    compare("the same, beside p99 of the handler that does nothing", p99, null_p99, "ms")
    print_row("first call after 2 s idle, from Python", f"{1e3 * idle:.2f} ms", "", "")
