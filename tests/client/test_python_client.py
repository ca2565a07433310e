import itertools
import os
import shutil
import sys

import numpy
import pytest

import chaintag
from support.programs import (
    BIN,
    EXAMPLES,
    ROOT,
    from_jsonl,
    need_module,
    run,
    tag_json,
    to_jsonl,
    train,
    write,
)
from support.serving import SENTENCE, SENTENCE_LABELS, wait_for

PACKAGE = ROOT / "client/python"


def test_its_descriptor_is_that_of_the_api(tmp_path):
    out = f"--descriptor_set_out={tmp_path}/tagger.desc"
    run("/usr/bin/protoc", "-I", ROOT / "proto", out, "chaintag/v1/tagger.proto")
    stored = PACKAGE / "src/chaintag/tagger.desc"
    assert (tmp_path / "tagger.desc").read_bytes() == stored.read_bytes()


def test_text_tokens_and_vectors(examples, serve):
    server = serve("--models", examples)
    tagger = chaintag.Client(server.address, "entities")
    [offline] = tag_json(examples / "entities.ctag", [{"text": SENTENCE}], "--confidence")
    result = tagger.tag(SENTENCE, confidence=True, nbest=2, explain=True, edge_marginals=True)
    assert result.labels == result.nbest[0].labels == tagger.tag(result.tokens).labels
    assert result.confidence == pytest.approx(offline["confidence"])
    assert [SENTENCE[slice(*span.offsets)] for span in result.spans] == ["Ada Lovelace", "Paris"]
    assert result.edge_marginals[0]["B-PER", "I-PER"] > 0.5 and result.explain[0].features
    assert tagger.tag(tokens=["We"], allowed=[["B-ORG"]]).labels == ["B-ORG"]
    with pytest.raises(chaintag.SequenceError, match="expects text or tokens"):
        tagger.tag([{"w": "we"}])
    day = from_jsonl((EXAMPLES / "photos/test.jsonl").read_text())[0]
    expected = tag_json(examples / "photos.ctag", [day])[0]["labels"]
    photos = chaintag.Client(server.address, "photos")
    assert photos.tag(numpy.array(day["vectors"])).labels == expected
    assert photos.tag(day["vectors"]).labels == expected


def test_predict_is_shaped_as_sklearn_crfsuites(serve, model):
    features = [[{"w": "a", "n": 2.0, "up": False, "x": {"y": ["z"]}}, {"w": "b"}], [["w:b"]], []]
    labelled = [
        {"features": x, "labels": y} for x, y in zip(features, [["A", "B"], ["B"], []], strict=True)
    ]
    train(model, "-", "--format", "jsonl", stdin=to_jsonl(labelled))
    offline = tag_json(model, labelled, "--marginals")
    crf = chaintag.Client(serve("--models", model).address)
    assert crf.predict(features) == [["A", "B"], ["B"], []]
    assert crf.classes_ == ["A", "B"]
    for ours, theirs in zip(crf.predict_marginals(features), offline, strict=True):
        assert ours == [pytest.approx(each) for each in theirs["marginals"]]


def test_tag_many_is_lazy_and_keeps_order_and_errors(entities, serve, model):
    shutil.copy(entities, model)
    server = serve("--models", model, "--max-sequences", 7, "--watch-interval", 0.02)
    tagger = chaintag.Client(server.address)
    endless = ({"id": i, "text": 5 if i == 3 else "We " * (i % 9)} for i in itertools.count())
    results = tagger.tag_many(endless, batch_size=20)
    for index, result in enumerate(itertools.islice(results, 100)):
        assert (result.id, bool(result.error)) == (index, index == 3)
        assert index == 3 or len(result.labels) == index % 9
    train(model, "-", stdin="We NEW\n")
    wait_for(lambda: server.models()[0]["labels"] == ["NEW"])
    with pytest.raises(chaintag.ModelChangedError):
        list(itertools.islice(results, 200))


def test_the_batch_script(tmp_path, entities, serve):
    flags = ["--server", serve("--models", entities).address]
    env = os.environ | {"PYTHONPATH": str(PACKAGE / "src")}
    corpus = write(tmp_path / "a.jsonl", to_jsonl([{"n": 1, "text": SENTENCE}, {"n": 2}]))
    done = run(sys.executable, PACKAGE / "examples/tag_jsonl.py", corpus, *flags, env=env, status=1)
    good, bad = from_jsonl(done.stdout)
    assert (good["n"], good["labels"], "error" in bad) == (1, SENTENCE_LABELS, True)


def test_it_installs_from_a_wheel_and_from_git(tmp_path, entities, serve):
    repository = tmp_path / "repository"
    shutil.copytree(PACKAGE, repository / "client/python")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Add the client"]):
        run(*git, *command)

    def pip(command, *args):
        run(
            sys.executable,
            "-m",
            "pip",
            command,
            "--no-index",
            "--no-deps",
            "--no-build-isolation",
            *args,
        )

    pip("wheel", "--wheel-dir", tmp_path, repository / "client/python")
    sources = [next(tmp_path.glob("*.whl")), f"git+file://{repository}#subdirectory=client/python"]
    address = serve("--models", entities).address
    for index, source in enumerate(sources):
        target = tmp_path / f"site{index}"
        pip("install", "--target", target, source)
        assert (target / "chaintag/py.typed").exists()
        code = f"import chaintag; print(*chaintag.Client({address!r}).tag({SENTENCE!r}).labels)"
        assert run(sys.executable, "-c", code, cwd=target).stdout.split() == SENTENCE_LABELS


FORKING = """
import multiprocessing, os, sys
import chaintag

def labels(text):
    return [client.tag(text).labels, chaintag.Client(sys.argv[1]).tag(text).labels]

client = chaintag.Client(sys.argv[1])
expected = client.tag(sys.argv[2]).labels
for closed in (False, True):
    if closed:
        client.close()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(labels, [sys.argv[2]] * 4) == [[expected] * 2] * 4
        assert [each.labels for each in pool.map(client.tag, [sys.argv[2]] * 4)] == [expected] * 4
    if os.fork() == 0:
        assert len(list(client.tag_many([sys.argv[2]] * 2000))) == 2000
        client.close()
        sys.exit()
    assert os.wait()[1] == 0
    print(*client.tag(sys.argv[2]).labels)
"""


def test_it_works_in_forked_children_and_pickled(entities, serve):
    server = serve("--models", entities)
    env = {"PYTHONPATH": str(PACKAGE / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = run(sys.executable, "-c", FORKING, server.address, SENTENCE, env=env)
    assert done.stdout.split() == SENTENCE_LABELS * 2


def test_bytes_and_item_sequences_are_read_as_python_crfsuite_reads_them(tmp_path, model, serve):
    crfsuite = need_module("pycrfsuite")
    forms = [
        [{b"w": "né".encode(), b"len": 2}, {"w": b"b", b"in": {b"k": b"v", "l": [b"m"]}}],
        [["w:né".encode(), b"len"], [b"w:b"]],
    ]
    trainer = crfsuite.Trainer(verbose=False)
    trainer.append(forms[0], ["A", "B"])
    trainer.train(str(tmp_path / "theirs"))
    theirs = crfsuite.Tagger()
    theirs.open(str(tmp_path / "theirs"))
    run(BIN / "chaintag", "import", tmp_path / "theirs", "-m", model)
    ours = chaintag.Client(serve("--models", model).address)
    for form in forms:
        theirs.set(form)
        expected = [theirs.marginal("A", position) for position in range(2)]
        items = crfsuite.ItemSequence(form)
        for given in (form, items, {"features": items}):
            found = [each["A"] for each in ours.predict_marginals_single(given)]
            assert found == pytest.approx(expected, abs=1e-4)
    with pytest.raises(chaintag.SequenceError, match="utf-8"):
        ours.tag([{"w": b"\xff"}])


def test_text_and_tokens_may_be_bytes(entities, serve):
    tagger = chaintag.Client(serve("--models", entities).address)
    result = tagger.tag(SENTENCE.encode())
    assert result.labels == SENTENCE_LABELS
    assert tagger.tag([token.encode() for token in result.tokens]).labels == SENTENCE_LABELS
