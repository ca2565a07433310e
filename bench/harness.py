"""What the sections share: data, models, timing and the table."""

import json
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parents[1] / "build/bin"
PLAIN = ["--no-start-stop", "--scheme", "none"]
TAG = [BIN / "chaintag", "tag", "--threads", 1, "--model"]
Rows = list[list[str]]
# For the chart: names and ratios to python-crfsuite.
HEADLINES: list[tuple[str, float]] = []


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return done.stdout


def seconds_for(work: Callable[[], object], tries: int = 3) -> float:
    """The least of several runs, since noise only ever adds."""
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*measures: Callable[[], float], rounds: int = 5) -> list[float]:
    """The median of each. They take turns, so that a drift in the machine's speed meets all."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*results, strict=True)]


def read_columns(path: Path) -> list[Rows]:
    blocks = re.split(r"\n\s*\n", path.read_text().strip())
    return [[row.split() for row in block.split("\n")] for block in blocks]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def compare(what: str, ours: float, theirs: float, unit: str, headline: str = "") -> None:
    """A unit that ends in /s is a rate; for any other, less is better."""
    ratio = ours / theirs if unit.endswith("/s") else theirs / ours
    figures = [f"{x:,.0f} {unit}" if x >= 100 else f"{x:.3g} {unit}" for x in (ours, theirs)]
    print_row(what, *figures, f"{ratio:.3g}x")
    if headline:
        HEADLINES.append((headline, ratio))


COMPARISON = ("Measure", "chaintag", "Beside it", "Ratio")


@dataclass
class Bench:
    shared: Path
    scratch: Path
    workloads: list[str]
    word_vectors: Path | None

    def file(self, workload: str, name: str) -> Path:
        return self.shared / "workloads" / workload / name

    def train(self, name: str, *flags: object) -> dict[str, Any]:
        """Writes NAME.ctag. Gives the report, with wall time and peak memory added."""
        report, memory = self.scratch / "report.json", self.scratch / "memory"
        timed = ["/usr/bin/time", "-f", "%M", "-o", memory, BIN / "chaintag", "train"]
        output = ["--model", self.scratch / f"{name}.ctag", "--report", report]
        wall = seconds_for(lambda: run(*timed, *flags, *output), tries=1)
        found: dict[str, Any] = json.loads(report.read_text())
        return found | {"wall": wall, "megabytes": int(memory.read_text()) * 1024 / 1e6}

    def train_workload(self, workload: str, *flags: object, name: str = "") -> dict[str, Any]:
        template = ["--template", self.file(workload, "template"), *PLAIN]
        # The peer learns no tokeniser, so neither do we.
        if len(self.file(workload, "train.txt").read_text().partition("\n")[0].split()) == 2:
            template += ["--tokenizer", "whitespace"]
        return self.train(name or workload, self.file(workload, "train.txt"), *template, *flags)

    def quickest(self, workload: str, tries: int, *flags: object, name: str = "") -> dict[str, Any]:
        reports = (self.train_workload(workload, *flags, name=name) for _ in range(tries))
        return min(reports, key=lambda report: report["wall"])

    def model(self, workload: str) -> Path:
        path = self.scratch / f"{workload}.ctag"
        if not path.exists():
            self.train_workload(workload)
        return path

    def peer_model(self, workload: str) -> Path:
        """The one that it trained, or if that section has not run, ours in its format."""
        path = self.scratch / f"{workload}.crfsuite"
        export = ["export", self.model(workload), path, "--to", "crfsuite", "--without-template"]
        if not path.exists():
            run(BIN / "chaintag", *export)
        return path

    def evaluate(self, name: str, data: Path) -> Any:
        model = self.scratch / f"{name}.ctag"
        return json.loads(run(BIN / "chaintag", "eval", "--json", "--model", model, data))

    def repeated(self, data: Path, copies: int) -> Path:
        path = self.scratch / f"repeated{data.suffix}"
        path.write_bytes(data.read_bytes() * copies)
        return path

    def copies_a_second(self, command: list[object], data: Path, least: float = 0.7) -> float:
        """Runs a tagging command from file to file, on enough copies of the data."""

        def timed(copies: int, tries: int) -> float:
            words = [str(part) for part in (*command, self.repeated(data, copies))]
            with open(self.scratch / "out", "w") as out:

                def once() -> None:
                    out.seek(0)
                    out.truncate()
                    subprocess.run(words, stdout=out, check=True)

                return seconds_for(once, tries)

        copies = 1
        while (seconds := timed(copies, 1)) < least:
            copies = int(copies * 1.2 * least / seconds) + 1
        return copies / min(seconds, timed(copies, 2))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def listening(port: int, *command: object) -> Iterator[str]:
    """Runs a server on core 0, and gives its address."""
    words = [str(part) for part in ("taskset", "-c", 0, *command)]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as server:
        try:
            run(BIN / "chaintag-client", "models", "-s", f"127.0.0.1:{port}", "--retry-for", 30)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@contextmanager
def our_server(model: Path) -> Iterator[tuple[str, str]]:
    """Gives its gRPC address, and its URL for tagging."""
    grpc, http = free_port(), free_port()
    flags = ["--models", model, "--grpc-port", grpc, "--http-port", http]
    with listening(grpc, BIN / "chaintag-server", *flags) as address:
        yield address, f"http://127.0.0.1:{http}/v1/tag"


def grpc_load(address: str, data: Path, *flags: object, seconds: float = 3) -> Any:
    """From core 1."""
    command = [BIN / "chaintag-client", "bench", "-s", address, data, "--json"]
    timing = ["--seconds", seconds, "--warm-up", seconds / 6]
    return json.loads(run("taskset", "-c", 1, *command, *timing, *flags))


def http_load(url: str, bodies: list[Any], scratch: Path, seconds: int = 3) -> float:
    """Calls a second, from core 1."""
    (scratch / "bodies").write_text("".join(json.dumps(body) + "\n" for body in bodies))
    script = Path(__file__).with_name("post.lua")
    flags = ["-t1", "-c8", f"-d{seconds}s", "-s", script]
    report = run("taskset", "-c", 1, "wrk", *flags, url, "--", scratch / "bodies")
    if "Non-2xx" in report:
        raise SystemExit(report)
    return float(report.split("Requests/sec:")[1].split()[0])
