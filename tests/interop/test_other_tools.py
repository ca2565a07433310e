import math
import random

import pytest

from support.programs import (
    EXAMPLES,
    PLAIN,
    chaintag,
    client,
    evaluate,
    from_jsonl,
    need_module,
    read_columns,
    refusal,
    tag,
    tag_json,
    to_jsonl,
    train,
    write,
)

MODELS = [
    "crfpp-chinese/model",
    "crfpp-chinese/model.txt",
    "crfpp-edge/model",
    "crfpp-edge/model.txt",
    "crfpp-nyt-ingredients/model",
    "crfsuite-ingredient/model",
    "crfsuite-thai-ner/model",
    "crfsuite-usaddress/model",
    "wapiti-anystyle/model",
    "wapiti-grobid-date/model",
    "wapiti-regex/model",
]


def assert_same_path(ours, theirs, log_partition):
    if "probability" in theirs:
        assert math.exp(ours["log_probability"]) == pytest.approx(theirs["probability"], abs=1e-4)
    else:
        score = ours["log_probability"] + log_partition
        assert score == pytest.approx(theirs["score"], abs=1e-4, rel=2e-7)


@pytest.mark.parametrize("name", MODELS)
def test_an_imported_model_gives_its_tools_answers(shared, serve, model, name):
    source = shared / "oracles" / name
    chaintag("import", source, "--model", model)
    flags = [next(source.parent.glob("input.*")), "--confidence", "--nbest", 6]
    results = tag(model, *flags)
    expected = from_jsonl((source.parent / "expected.jsonl").read_text())
    for ours, theirs in zip(results, expected, strict=True):
        assert ours["labels"] == theirs["labels"]
        assert_same_path(ours, theirs, ours["log_partition"])
        if "confidence" in theirs:
            assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-4)
        for path, their_path in zip(ours["nbest"], theirs.get("nbest", []), strict=False):
            assert_same_path(path, their_path, ours["log_partition"])
            tied = [
                p["labels"]
                for p in ours["nbest"]
                if abs(p["log_probability"] - path["log_probability"]) < 1e-4
            ]
            assert their_path["labels"] in tied
    server = serve("--models", model)
    assert from_jsonl(client("tag", "--server", server.address, *flags).stdout) == results


@pytest.mark.parametrize("name", [MODELS[i] for i in (2, 3, 7, 9)])
def test_a_cut_or_damaged_model_is_refused_or_harmless(shared, tmp_path, model, name):
    whole = (shared / "oracles" / name).read_bytes()
    rng = random.Random(3)
    for _ in range(12):
        path = write(tmp_path / "theirs", whole[: rng.randrange(9, len(whole))])
        assert f"{path}: read as a" in refusal("import", path, "-m", model)
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[rng.randrange(rng.choice([64, 4000, len(whole)]))] = rng.randrange(256)
        done = chaintag("import", write(path, bytes(damaged)), "-m", model, status=None)
        assert done.returncode == 0 or (done.returncode == 1 and str(path) in done.stderr)


def wapiti_model(kind, pattern, observations, encoding="utf-8"):
    def strings(texts):
        return b"".join(b"%d:%s,\n" % (len(t.encode(encoding)), t.encode(encoding)) for t in texts)

    head = (
        b"#mdl#%d#2\n#rdr#1/0/0\n" % kind + strings([pattern]) + b"#qrk#2\n" + strings(["地", "人"])
    )
    return head + b"#qrk#2\n" + strings(observations) + b"0=0x1p+1\n3=2.0e0\n"


@pytest.mark.parametrize(
    ("pattern", "observations"),
    [("u:%x[0,0]", ["u:北京", "u:老师"]), ('u:%m[0,0,"..$"]', ["u:京", "u:师"])],
)
def test_a_model_in_another_encoding_needs_the_flag(tmp_path, model, pattern, observations):
    source = write(tmp_path / "gbk", wapiti_model(2, pattern, observations, "gbk"))
    assert "--encoding" in refusal("import", source, "-m", model)
    chaintag("import", source, "-m", model, "--encoding", "gbk")
    [result] = tag_json(model, [{"tokens": ["老师", "北京"]}], "--confidence")
    assert result["labels"] == ["人", "地"]
    assert result["confidence"] == pytest.approx([1 / (1 + math.exp(-2))] * 2, abs=1e-6)


def test_a_memm_is_refused_by_name(tmp_path, model):
    source = write(tmp_path / "memm", wapiti_model(1, "u:%x[0,0]", ["u:a", "u:b"]))
    assert "MEMM" in refusal("import", source, "-m", model)


def test_wapiti_patterns_train(shared, model):
    folder = shared / "oracles/wapiti-regex"
    train(model, folder / "train.txt", "-t", folder / "template", "--template-dialect", "wapiti")
    assert evaluate(model, folder / "train.txt")["accuracy"] > 0.95


def test_an_imported_model_gains_spans_only_on_request(shared, model):
    folder = shared / "oracles/crfpp-chinese"
    chaintag("import", folder / "model", "-m", model)
    plain = tag(model, folder / "input.txt")
    assert list(plain[0]) == ["labels"]
    flags = ["--scheme", "auto", "--tokenizer", "characters"]
    chaintag("import", folder / "model", "-m", model, *flags)
    assert [r["labels"] for r in tag(model, folder / "input.txt")] == [r["labels"] for r in plain]
    text = "".join(row[0] for row in read_columns((folder / "input.txt").read_text())[0])
    [result] = tag_json(model, [{"text": text}])
    assert [len(span["text"]) for span in result["spans"]] == [2, 1, 2, 1, 2, 1, 2, 1, 2, 2, 1]
    # Staying where it is costs less than CRF++'s objective, which counts the weights' own size.
    report = train(model, folder / "train.txt", "--init", model, "--l2", 0.125, *PLAIN)
    assert report["objective"] < 563.93399


@pytest.fixture
def featured():
    """The English example, through a feature function with every kind of value."""

    def features(word):
        parts = {"end": word[-2:], "letters": sorted(set(word))}
        return {"w": word.lower(), "len": len(word) / 4, "cap": word.istitle(), "parts": parts}

    return [
        {"features": [features(row[0]) for row in rows], "labels": [row[1] for row in rows]}
        for rows in read_columns((EXAMPLES / "entities/train.txt").read_text())
    ]


def train_crfsuite(sequences, path, **params):
    trainer = need_module("pycrfsuite").Trainer(verbose=False, params=params)
    for each in sequences:
        trainer.append(each["features"], each["labels"])
    trainer.train(str(path))
    return trainer.logparser.last_iteration["loss"]


def assert_crfsuite_agrees(path, sequences, results):
    tagger = need_module("pycrfsuite").Tagger()
    tagger.open(str(path))
    assert tagger.info().transitions
    for each, result in zip(sequences, results, strict=True):
        assert tagger.tag(each["features"]) == result["labels"]
        assert tagger.probability(result["labels"]) == pytest.approx(
            math.exp(result["log_probability"]), abs=1e-4
        )


def test_a_crfsuite_model_survives_import_and_export(tmp_path, model, featured):
    train_crfsuite(featured, tmp_path / "first", c2=1)
    chaintag("import", tmp_path / "first", "-m", model)
    chaintag("export", "-m", model, "--to", "crfsuite", "-o", tmp_path / "second")
    for name in ("first", "second"):
        assert_crfsuite_agrees(tmp_path / name, featured, tag_json(model, featured, "--confidence"))


@pytest.mark.parametrize(("l1", "l2", "within"), [(0, 1, 1e-4), (0.5, 0.1, 1e-3)])
def test_supplied_features_train_to_crfsuites_objective(tmp_path, model, featured, l1, l2, within):
    settings = {"feature.possible_transitions": True, "delta": 1e-8}
    theirs = train_crfsuite(featured, tmp_path / "theirs", c1=l1, c2=l2, **settings)
    report = train(
        model, write(tmp_path / "a.jsonl", to_jsonl(featured)), "--l1", l1, "--l2", l2, *PLAIN
    )
    assert report["objective"] == pytest.approx(theirs, rel=within)
    assert l1 == 0 or report["stored_weights"] < report["weights"] / 2


def test_export_says_what_crfsuite_cannot_carry(entities):
    message = refusal("export", "-m", entities, "--to", "crfsuite")
    assert all(part in message for part in ("template", "start and stop", "scheme"))


@pytest.mark.parametrize(
    ("name", "data"),
    [("entities", "entities/test.txt"), ("photos", "photos/test.jsonl"), ("words", None)],
)
def test_a_round_trip_through_json_changes_no_answer(tmp_path, examples, model, name, data):
    original = examples / f"{name}.ctag"
    chaintag("export", "-m", original, "--to", "json", "-o", tmp_path / "weights.json")
    chaintag("import", tmp_path / "weights.json", "-m", model)
    source = (
        [EXAMPLES / data] if data else [EXAMPLES / "chinese-words/test.txt", "--format", "text"]
    )
    flags = [*source, "--confidence", "--marginals", "--nbest", 3]
    assert tag(model, *flags) == tag(original, *flags)
