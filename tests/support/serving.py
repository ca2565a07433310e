"""A real server on loopback, and plain ways to call it."""

import contextlib
import http.client
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import grpc

from chaintag._wire import TagRequest, TagResponse
from support.programs import BIN, SANITIZED, chaintag, need_program, run

SENTENCE = "Ada Lovelace visited Paris in May."
SENTENCE_LABELS = ["B-PER", "I-PER", "O", "B-LOC", "O", "O", "O"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def certificate(folder, name):
    """A certificate for localhost that is its own authority."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost"]
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run(need_program("openssl"), "req", "-x509", *kind, *subject, "-out", cert, "-keyout", key)
    return cert, key


def request_for(*texts, model="", **options):
    return TagRequest(model=model, sequences=[{"text": text} for text in texts], options=options)


def with_labels(path, count):
    """Writes a model of that many labels, which gives x the first."""
    labels = [f"L{i}" for i in range(count)]
    weights = {"labels": labels, "template": ["U:%x[0,0]", "B"], "states": {"U:x": {"L0": 1}}}
    weights["input"] = {"columns": 1, "tokenizer": "words"}
    chaintag("import", "-", "-m", path, stdin=json.dumps(weights))
    return path


class Server:
    def __init__(self, *args, port=0, http_port=0, env=None):
        descriptor, name = tempfile.mkstemp()
        self._log = Path(name)
        command = [BIN / "chaintag-server", "--grpc-port", port, "--http-port", http_port, *args]
        self.process = subprocess.Popen(map(str, command), stderr=descriptor, env=env)
        os.close(descriptor)
        pattern = r"gRPC on 127.0.0.1:(\d+) and HTTP on \w+://127.0.0.1:(\d+)"
        found = wait_for(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.connect(*map(int, found.groups()))

    def connect(self, grpc_port, http_port):
        self.grpc_port, self.http_port = grpc_port, http_port
        self.address = f"127.0.0.1:{self.grpc_port}"
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.channel = self.new_channel()
        codec = (TagRequest.SerializeToString, TagResponse.FromString)
        self.tag = self.channel.unary_unary("/chaintag.v1.Tagger/Tag", *codec)
        self.stream = self.channel.stream_stream("/chaintag.v1.Tagger/TagStream", *codec)

    def new_channel(self):
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_retries", 0),
        ]
        return grpc.insecure_channel(self.address, options)

    @property
    def log(self):
        return self._log.read_text()

    def http(self, path, body=None, headers=None, method=None, tls=None):
        """Returns the status, the body (parsed if it is JSON) and the headers."""
        if tls:
            connection = http.client.HTTPSConnection("localhost", self.http_port, context=tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=120)
        data = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request(method or ("POST" if data else "GET"), path, data, headers or {})
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        is_json = reply.headers["content-type"] == "application/json"
        return reply.status, json.loads(text) if is_json else text, reply.headers

    def models(self):
        return self.http("/v1/models")[1]["models"]

    def metric(self, series):
        found = re.search(f"^{re.escape(series)} (.*)$", self.http("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else None

    def health(self):
        # The reply is field 1, a number: 1 for SERVING and 2 for NOT_SERVING.
        reply = self.channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)
        return {b"\x08\x01": "SERVING", b"\x08\x02": "NOT_SERVING"}[reply]

    def memory(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 0 if SANITIZED else int(re.search(rf"{field}:\s+(\d+)", status)[1]) << 10

    @contextlib.contextmanager
    def without_descriptors(self):
        limits = resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            yield
        finally:
            resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE, limits)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Whatever a test did, the server must not have crashed, and must stop cleanly."""
        self.channel.close()
        self.process.terminate()
        try:
            assert self.process.wait(60) in (0, -9), self.log[-6000:]
        finally:
            self.kill()
            self._log.unlink()
