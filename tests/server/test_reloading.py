import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from chaintag._wire import TagRequest
from support.programs import chaintag, client, write
from support.serving import request_for, wait_for


@pytest.fixture(scope="module")
def saying(tmp_path_factory):
    """For each label, the bytes of a model of a few megabytes that gives only that label."""
    folder = tmp_path_factory.mktemp("saying")
    models = {}
    for label in "ABC":
        states = {f"U:{i}": {label: 1} for i in range(40000)}
        weights = {"labels": [label], "template": ["U:%x[0,0]"], "states": states}
        chaintag("import", write(folder / "w.json", json.dumps(weights)), "-m", folder / "m.ctag")
        models[label] = (folder / "m.ctag").read_bytes()
    return models


def answer(server, version=""):
    reply = server.tag(TagRequest(version=version, sequences=[{"text": "x"}]))
    return reply.results[0].labels[0], reply.version


def test_the_newest_valid_version_is_the_default(tmp_path, serve, saying):
    server = serve("--models", tmp_path, "--watch-interval", 0.02, "--unload-delay", 0)
    assert (server.health(), server.http("/readyz")[0]) == ("NOT_SERVING", 503)
    assert "not ready" in client("health", "-s", server.address, status=1).stderr
    client("health", "--live", "-s", server.address)
    for name, content in (("9", saying["A"]), ("10", saying["B"]), ("11", saying["C"][:-1])):
        write(tmp_path / f"m/{name}.ctag", content)
    write(tmp_path / "m/12.ctag.checkpoint", saying["C"])
    wait_for(lambda: [each["ready"] for each in server.models()] == [False, True, True])
    assert (answer(server), answer(server, "9")) == (("B", "10"), ("A", "9"))
    assert "cut short" in server.models()[0]["error"] and "11.ctag" in server.log
    assert "cut short" in client("models", "-s", server.address).stdout
    assert server.metric('chaintag_model_versions{model="m",state="failing"}') == 1
    assert client("health", "-s", server.address).stdout == "SERVING\n"
    (tmp_path / "m/10.ctag").unlink()
    wait_for(lambda: answer(server) == ("A", "9"))


def test_a_model_outlasts_a_short_absence_and_a_symlink_swap(tmp_path, serve, saying):
    for label in "AB":
        write(tmp_path / f"..{label}/m.ctag", saying[label])
    (tmp_path / "..data").symlink_to("..A")
    (tmp_path / "m.ctag").symlink_to("..data/m.ctag")
    server = serve("--models", tmp_path, "--unload-delay", 1000)
    (tmp_path / "..data").unlink()
    write(tmp_path / "marker.ctag", "no model")
    wait_for(lambda: len(server.models()) == 2)
    assert answer(server) == ("A", "0")
    (tmp_path / "..data").symlink_to("..B")
    wait_for(lambda: answer(server) == ("B", "0"))


@pytest.mark.parametrize("name", ["m.ctag", "m/0.ctag"])
def test_models_outlast_a_lack_of_descriptors_and_then_catch_up(tmp_path, serve, saying, name):
    write(tmp_path / name, saying["A"])
    server = serve("--models", tmp_path, "--watch-interval", 0.01, "--unload-delay", 0)
    answer(server)
    with server.without_descriptors():
        wait_for(lambda: "cannot list" in server.log)
        assert answer(server) == ("A", "0")
        write(tmp_path / name, saying["B"])
    assert server.log.count("cannot list") == 1
    wait_for(lambda: answer(server) == ("B", "0"))
    assert "unloaded" not in server.log


def test_a_folder_that_cannot_be_listed_is_not_empty(tmp_path, serve, saying):
    folder = write(tmp_path / "models/m.ctag", saying["A"]).parent
    server = serve("--models", folder, "--watch-interval", 0.01, "--unload-delay", 0)
    folder.rename(tmp_path / "away")
    wait_for(lambda: "cannot list" in server.log)
    assert answer(server) == ("A", "0")
    write(tmp_path / "away/m.ctag", saying["B"]).parent.rename(folder)
    wait_for(lambda: answer(server) == ("B", "0"))
    assert "unloaded" not in server.log
    (folder / "m.ctag").unlink()
    wait_for(lambda: server.models() == [])


def test_a_read_that_failed_is_tried_again(serve, saying, model):
    server = serve("--models", write(model, saying["A"]), "--watch-interval", 0.01)
    with server.without_descriptors():
        write(model, saying["B"])
        wait_for(lambda: "Too many open files" in server.log)
    wait_for(lambda: answer(server) == ("B", "0"))


def test_no_call_fails_through_200_reloads(serve, saying, model):
    write(model, saying["A"])
    server = serve("--models", model, "--watch-interval", 0)
    finished = threading.Event()

    def call(words):
        seen = set()
        while not finished.is_set():
            reply = server.tag(request_for(*["x " * words] * 4))
            seen |= {(reply.checksum, label) for each in reply.results for label in each.labels}
        return seen

    def reloads():
        series = 'chaintag_reloads_total{model="m",result="%s"}'
        return [server.metric(series % result) for result in ("success", "failure")]

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call, words) for words in (1, 5000)]
        try:
            for turn in range(200):
                good = saying["BCA"[turn // 2 % 3]]
                bad = good[: len(good) // 2] if turn % 4 == 0 else good[:-1] + b"?"
                before = reloads()
                write(model, good if turn % 2 else bad)
                server.process.send_signal(signal.SIGHUP)
                wait_for(lambda n=1 - turn % 2, before=before: reloads()[n] > before[n])
                if turn == 30:
                    early = server.memory()
        finally:
            finished.set()
        seen = set.union(*(caller.result() for caller in callers))
    assert sorted(label for _, label in seen) == ["A", "B", "C"]
    assert server.memory() < early + (30 << 20)
