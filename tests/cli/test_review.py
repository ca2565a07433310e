"""Mistakes, comparisons, audits and suggestions, on faults that are planted."""

import json
import random

import pytest

from support import treebanks
from support.programs import (
    chaintag,
    evaluate,
    from_jsonl,
    need_module,
    refusal,
    tag,
    tag_json,
    train,
    write,
)


def model_of(path, states):
    """Each word's label depends on it alone."""
    weights = {"labels": ["A", "B"], "template": ["U%x[0,0]"], "states": states}
    chaintag("import", write(path.with_suffix(".json"), json.dumps(weights)), "-m", path)
    return path


@pytest.fixture
def good(tmp_path):
    return model_of(tmp_path / "good.ctag", {"Ua": {"A": 3}, "Ub": {"B": 1}, "Uc": {"A": 2}})


@pytest.fixture
def bad(tmp_path):
    return model_of(tmp_path / "bad.ctag", {"Ua": {"A": 3}, "Ub": {"A": 1}, "Uc": {"B": 2}})


def test_mistakes_have_their_lines_and_the_surest_come_first(tmp_path, good):
    data = write(
        tmp_path / "data.txt", "a\tA\nb\tA\n\n" + "a\tA\n\n" * 30_000 + "b\tB\na\tB\nb\tB\n"
    )
    first, second = evaluate(good, data, "--mistakes", "--threads", 3)["mistakes"]
    assert first.pop("confidence") == pytest.approx(0.952574, abs=1e-5)
    assert first == {
        "file": str(data),
        "line": 60_005,
        "sequence": 30_001,
        "position": 1,
        "before": "b ",
        "token": "a",
        "after": " b",
        "known": "B",
        "predicted": "A",
    }
    assert (second["line"], second["confidence"]) == (2, pytest.approx(0.731059, abs=1e-5))
    assert (
        f"{data}:2: a [b]  should be A, not B (0.7311)"
        in chaintag("eval", "-m", good, data, "--mistakes").stdout
    )


def test_precision_against_coverage(tmp_path, good):
    thresholds = evaluate(good, write(tmp_path / "data.txt", "a\tA\nb\tA\nc\tA\nc\tB\n"))[
        "thresholds"
    ]
    found = {each["confidence"]: (each["precision"], each["coverage"]) for each in thresholds}
    assert (found[0], found[0.8], found[0.9], max(found)) == (
        (0.5, 1),
        (2 / 3, 0.75),
        (1, 0.25),
        0.95,
    )


@pytest.mark.parametrize(
    ("fixed", "broken", "p_value", "verdict"),
    [
        (5, 0, 2 / 32, "unclear"),
        (8, 1, 20 / 512, "better"),
        (60, 40, 0.0569, "unclear"),
        (10, 40, 0, "worse"),
    ],
)
def test_a_comparison_of_single_words_is_the_sign_test(
    tmp_path, good, bad, fixed, broken, p_value, verdict
):
    data = write(tmp_path / "data.txt", "b\tB\n\n" * fixed + "c\tB\n\n" * broken + "a\tA\n\n" * 9)
    done = chaintag(
        "eval", "--json", "-m", good, "--against", bad, data, status=3 if verdict == "worse" else 0
    )
    found = json.loads(done.stdout)["against"]
    assert (len(found["fixed"]), len(found["broken"]), found["verdict"]) == (fixed, broken, verdict)
    assert found["p_value"] == pytest.approx(p_value, abs=0.005 if fixed + broken > 16 else 1e-9)


def test_one_long_sequence_is_one_piece_of_evidence(tmp_path, good, bad):
    data = write(tmp_path / "data.txt", "b\tB\n" * 500)
    assert (
        "may be chance (p = 1.0000)" in chaintag("eval", "-m", bad, "--against", good, data).stdout
    )
    assert "twice" in refusal("eval", "-m", bad, "--against", good, "-", stdin="b\tB\n")
    assert "destroy" in refusal("eval", "-m", bad, data, "--html", data)


def test_an_audit_finds_planted_errors_as_well_as_five_folds(shared, tmp_path, model):
    text = (shared / "data/ud-en-ewt/en_ewt-ud-dev.conllu").read_text()
    known = [treebanks.words_of(rows) for _, rows in treebanks.read(text)]
    chance, labels, planted = random.Random(1), sorted({y for s in known for _, y in s}), set()
    for index, sequence in enumerate(known):
        for position, (word, label) in enumerate(sequence):
            if chance.random() < 0.02:
                sequence[position] = (word, chance.choice([y for y in labels if y != label]))
                planted.add((index, position))

    def columns(sequences):
        return "".join("".join(f"{w}\t{y}\n" for w, y in each) + "\n" for each in sequences)

    by_folds = []
    for fold in range(5):
        train(
            model,
            "-",
            "--tokenizer",
            "none",
            stdin=columns(s for i, s in enumerate(known) if i % 5 != fold),
        )
        results = tag(model, "--marginals", stdin=columns(known[fold::5]))
        for index, result in zip(range(fold, len(known), 5), results, strict=True):
            by_folds += [
                (p[known[index][at][1]], index, at) for at, p in enumerate(result["marginals"])
            ]
    data = write(tmp_path / "data.txt", columns(known))
    suspects = from_jsonl(chaintag("audit", data, "--json", "--top", len(planted)).stdout)
    ours = len(planted & {(each["sequence"], each["position"]) for each in suspects})
    assert ours >= len(planted & {each[1:] for each in sorted(by_folds)[: len(planted)]}) > 300
    lines = data.read_text().split("\n")
    for each in suspects:
        assert lines[each["line"] - 1] == "\t".join(known[each["sequence"]][each["position"]])


def test_an_audit_names_the_same_words_with_another_label(tmp_path):
    rows = "".join(f"w{i}\tX\nthe\tD\nold\tJ\ncat\t{'V' if i == 7 else 'N'}\n\n" for i in range(20))
    first = chaintag("audit", write(tmp_path / "data.txt", rows)).stdout.splitlines()[0]
    assert first.startswith(f"{tmp_path}/data.txt:39: w7 the old [cat]  is V (")
    assert "may be N (" in first and f"the same words have N at {tmp_path}/data.txt:4" in first


def test_the_least_certain_are_suggested_without_near_copies(tmp_path, good):
    doubtful = "🙂 " + " ".join(f"x{i}" for i in range(9))
    texts = ["a a"] * 3000 + [doubtful, doubtful.upper(), "b y z", doubtful.replace("x8", "q q")]
    path = write(tmp_path / "texts", "\n".join(texts))
    flags = ["suggest", "-m", good, path, "--format", "text", "--count", 3]
    chaintag(*flags, "-o", tmp_path / "next.jsonl")
    tasks = from_jsonl((tmp_path / "next.jsonl").read_text())
    assert [(task["line"], task["text"]) for task in tasks] == [
        (n, texts[n - 1]) for n in (3004, 3003, 1)
    ]
    assert tasks[0]["label"][:2] == [[0, 2, "A"], [3, 5, "A"]] and tasks[1]["label"][0] == [
        0,
        1,
        "B",
    ]
    assert tasks[0]["probability"] == pytest.approx(0.5**11)
    assert from_jsonl(chaintag("convert", tmp_path / "next.jsonl").stdout)[1]["labels"] == [
        "B-B",
        "B-A",
        "B-A",
    ]

    chaintag(*flags, "-o", tmp_path / "next.json")
    task = json.loads((tmp_path / "next.json").read_text())[0]
    assert task["data"]["text"] == texts[-1]
    assert task["predictions"][0]["result"][1]["value"] == {
        "start": 2,
        "end": 4,
        "text": "x0",
        "labels": ["A"],
    }


def test_results_can_carry_their_tokens_and_lines(good):
    [_, result] = tag(good, "--with-input", stdin="a\n\n# id = 2\nb\nc\n")
    assert result == {"line": 4, "lines": [4, 5], "tokens": ["b", "c"], "labels": ["B", "A"]}


def test_features_are_said_in_words(tmp_path, model):
    meanings = {
        "Ua:%x[-2,0|lower]": ("Ua:_B-1", "this is word 2 from the start"),
        "Ub:%x[0,0|lower|suffix 2]": ("Ub:ng", "this word ends in “ng”"),
        "Uc:%x[-1,0]/%x[0,0|shape|squeeze]": (
            "Uc:Go/x",
            "the previous word is “Go”, and this word has the shape “x”",
        ),
        "Ud:%x[1,0]": ("Ud:_B+1", "this is the last word"),
    }
    weights = {
        "labels": ["A", "B"],
        "template": list(meanings),
        "states": {name: {"B": 1} for name, _ in meanings.values()},
    }
    chaintag("import", write(tmp_path / "weights.json", json.dumps(weights)), "-m", model)
    [result] = tag_json(model, [{"tokens": ["Go", "long"]}], "--explain")
    inspected = json.loads(chaintag("inspect", model, "--json").stdout)["strongest_features"]["B"]
    for features in (result["explain"][1]["features"], inspected):
        assert {(each["name"], each["meaning"]) for each in features} == set(meanings.values())


@pytest.mark.usefixtures("engine")
def test_each_command_in_python(tmp_path, good, bad):
    engine = need_module("chaintag")
    data = write(tmp_path / "data.txt", "a\tA\nb\tA\n\nc\tA\n")
    report = engine.evaluate(engine.load(good), data, mistakes=True, against=bad)
    assert report == evaluate(good, data, "--mistakes", "--against", bad)
    in_memory = engine.evaluate(
        good, [["a", "b"], ["c"]], [["A", "A"], ["A"]], mistakes=True, html=tmp_path / "a.html"
    )
    assert (in_memory["accuracy"], in_memory["mistakes"][0]["token"]) == (2 / 3, "b")
    assert "<h2>Mistakes" in (tmp_path / "a.html").read_text()
    tokens = [[f"w{i}", "cat"] for i in range(20)]
    [first] = engine.audit(tokens, [["X", "X" if i == 7 else "N"] for i in range(20)], top=1)
    assert (first["sequence"], first["position"], first["likelier"]) == (7, 1, "N")
    assert [task["text"] for task in engine.suggest(good, ["a", "unheard", "b"], count=2)] == [
        "unheard",
        "b",
    ]
