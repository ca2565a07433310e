"""Runs the real binaries."""

import importlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("CHAINTAG_TEST_BIN", ROOT / "build/bin"))
SHARED = ROOT.parent / "shared"
EXAMPLES = ROOT / "examples"
# A sanitizer holds on to freed memory, so sizes mean nothing under one.
SANITIZED = "ASAN_OPTIONS" in os.environ
# With these, the model is the one that the other tools train.
PLAIN = ["--no-start-stop", "--scheme", "none"]


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        lacking(name)


def need_program(name, usual_folder=None):
    return shutil.which(name) or shutil.which(name, path=usual_folder) or lacking(name)


def run(program, *args, stdin="", status=0, **settings):
    """Checks the exit status, and returns the process with its output as text."""
    data = stdin if isinstance(stdin, bytes) else stdin.encode()
    command = [str(part) for part in (program, *args)]
    done = subprocess.run(command, input=data, capture_output=True, timeout=600, **settings)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert status in (done.returncode, None), done.stdout[-2000:] + done.stderr[-4000:]
    return done


def chaintag(*args, **settings):
    return run(BIN / "chaintag", *args, **settings)


def client(*args, **settings):
    return run(BIN / "chaintag-client", *args, **settings)


def refusal(*args, status=1, **settings):
    return chaintag(*args, status=status, **settings).stderr


def train(model, *args, **settings):
    """Returns the report, with the log in it."""
    report = model.with_suffix(".report")
    log = chaintag("train", *args, "--model", model, "--report", report, **settings).stderr
    return json.loads(report.read_text()) | {"log": log}


def evaluate(model, *args):
    return json.loads(chaintag("eval", "--json", "--model", model, *args).stdout)


def to_jsonl(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def from_jsonl(text):
    return [json.loads(line) for line in text.split("\n") if line]


def tag(model, *args, **settings):
    done = chaintag("tag", "--model", model, "--output-format", "jsonl", *args, **settings)
    return from_jsonl(done.stdout)


def tag_json(model, sequences, *args, **settings):
    return tag(model, "--format", "jsonl", *args, stdin=to_jsonl(sequences), **settings)


def weights_of(model):
    return json.loads(chaintag("export", "--model", model, "--to", "json").stdout)


def read_columns(text):
    return [[row.split() for row in block.split("\n")] for block in text.strip().split("\n\n")]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
