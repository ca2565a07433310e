"""chaintag.load and chaintag.train, held to the server and the command."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import chaintag
from support.programs import BIN, EXAMPLES, ROOT, from_jsonl, run, train
from support.serving import SENTENCE, SENTENCE_LABELS

pytestmark = pytest.mark.usefixtures("engine")
ENTITIES = EXAMPLES / "entities/train.txt"
ENV = os.environ | {
    "PYTHONPATH": f"{ROOT}/client/python/src:{BIN.parent}/python",
    "PYTHONDONTWRITEBYTECODE": "1",
}
EVERYTHING = {"confidence": True, "marginals": True, "explain": True, "utf16_offsets": True}


@pytest.mark.parametrize(
    "options",
    [
        {},
        EVERYTHING | {"edge_marginals": True, "edge_top_k": 2, "nbest": 3, "coverage": True},
        EVERYTHING | {"sentences": True, "decoding": "posterior", "bias": {"O": -1}},
        {"score": True, "spans": False},
    ],
)
def test_it_answers_as_a_client_does(entities, serve, options):
    sequences = [
        f"\U0001f600 {SENTENCE} We left.",
        "",
        SENTENCE.encode(),
        ["We", "saw", "Paris"],
        {"id": 7, "tokens": ["Bath"], "allowed": [["B-PER"]], "labels": ["B-PER"]},
        {"tokens": ["Bath"], "allowed": [["nothing"]]},
        [{"a": 1}],
        5,
    ]
    remote = chaintag.Client(serve("--models", entities).address)
    found = list(chaintag.load(entities).tag_many(sequences, **options))
    assert found == list(remote.tag_many(sequences, **options))
    assert any(result.labels for result in found)


def test_expanded_words_are_the_servers_too(spanish, serve):
    text = "Vengo del mercado."
    found = chaintag.load(spanish).tag(text)
    assert found.multiword_tokens
    assert found == chaintag.Client(serve("--models", spanish).address).tag(text)
    assert found._repr_html_().count("<mark") == len(found.labels)


def test_errors_have_the_librarys_messages(entities, tmp_path):
    model = chaintag.load(entities)
    with pytest.raises(chaintag.SequenceError, match="expects text or tokens"):
        model.tag([{"a": 1}])
    with pytest.raises(chaintag.ChaintagError, match="has no label"):
        model.tag("a", bias={"nothing": 1})
    with pytest.raises(chaintag.ChaintagError, match="missing") as raised:
        chaintag.load(tmp_path / "missing")
    assert raised.value.code == "NOT_FOUND"
    assert [bool(each.error) for each in model.tag_many(["a", "\ud800", b"a", [b"\xff"]])] == [
        False,
        True,
        False,
        True,
    ]
    (precious := tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(chaintag.ChaintagError, match="would destroy it"):
        model.save(precious)


def test_it_opens_crfsuites_models(shared):
    folder = shared / "oracles/crfsuite-usaddress"
    inputs, expected = (
        from_jsonl((folder / f"{n}.jsonl").read_text()) for n in ("input", "expected")
    )
    model = pickle.loads(pickle.dumps(chaintag.load(folder / "model")))
    assert model.predict(each["features"] for each in inputs) == [
        each["labels"] for each in expected
    ]


def test_train_writes_the_bytes_that_the_command_does(tmp_path, model, capsys):
    dev = EXAMPLES / "entities/test.txt"
    flags = ["--l2", 0.3, "--no-sentences", "--bias", "O=-1", "--threads", 2, "--dev", dev]
    report = train(model, ENTITIES, *flags)
    keywords = {"l2": 0.3, "sentences": False, "bias": {"O": -1}, "threads": 2, "dev": dev}
    trained = chaintag.train(ENTITIES, model=tmp_path / "p.ctag", verbose=True, **keywords)
    assert (tmp_path / "p.ctag").read_bytes() == model.read_bytes() == trained.to_bytes()
    assert trained.report["objective"] == report["objective"]
    assert "iteration 10: objective" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="tokeniser: whitespace"):
        chaintag.train([ENTITIES], tokenizer="whitespace")


def labels_of(model):
    return model.predict([SENTENCE] * 2000)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_threads_and_forks_share_a_model(entities):
    model = chaintag.load(entities)
    expected = [[SENTENCE_LABELS] * 2000] * 4
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(labels_of, [model] * 4)) == expected
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(labels_of(model) != expected[0])
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_worker_compiles_a_pickled_model_once(entities):
    sent = pickle.dumps(chaintag.load(entities))
    assert pickle.loads(sent)._compiled is pickle.loads(sent)._compiled


def test_ctrl_c_stops_training_and_leaves_a_checkpoint(shared, model):
    keywords = "model=sys.argv[2], tolerance=0, verbose=True"
    # A job in the background would ignore it.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += f"import chaintag, sys; chaintag.train(sys.argv[1], {keywords})"
    command = [sys.executable, "-c", code, shared / "workloads/chunk/train.txt", model]
    with subprocess.Popen(command, env=ENV, stdout=-1, stderr=-1, text=True) as job:
        assert any(line.startswith("iteration") for line in job.stdout)
        job.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in job.communicate(timeout=60)[1]
    assert not model.exists()
    assert "B-NP" in chaintag.load(f"{model}.checkpoint").classes_


def test_it_imports_neither_grpc_nor_scikit_learn(entities):
    code = "import chaintag, sys; chaintag.load(sys.argv[1]).tag('a'); print(*sys.modules)"
    modules = run(sys.executable, "-c", code, entities, env=ENV).stdout.split()
    assert {"chaintag_engine", "grpc", "google", "sklearn"} & set(modules) == {"chaintag_engine"}


def test_a_drawn_result_keeps_users_text_as_text():
    model = chaintag.train([["<script>", "a"]], [["<img>", "O"]], tokenizer="whitespace")
    for given in ("<script> a <b>&", ["<script>", "a", "<b>&"]):
        html = model.tag(given)._repr_html_()
        assert "<bdi>&lt;script&gt;</bdi>" in html and "&lt;img&gt;" in html
        assert "&lt;b&gt;&amp;" in html and "<b>" not in html
