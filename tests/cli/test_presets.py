import csv
import json
import unicodedata

import pytest

from support.programs import (
    EXAMPLES,
    chaintag,
    evaluate,
    need_module,
    read_columns,
    tag_json,
    to_jsonl,
    train,
    weights_of,
    write,
)


def test_english_parts_of_speech(shared, english):
    data = shared / "data/ud-en-ewt"
    assert evaluate(english, data / "en_ewt-ud-test.conllu")["accuracy"] >= 0.952


def test_a_preset_stops_early_unless_a_tolerance_is_given(shared, model):
    data = [shared / "data/wnut17/wnut17train.conll", "--tokenizer", "whitespace", "--bias", "none"]
    early, exact = (train(model, *data, *flags) for flags in ([], ["--tolerance", 1e-4]))
    # What version 0.1.0 reaches, with every weight in play throughout.
    assert exact["objective"] == pytest.approx(855.3, rel=5e-4)
    assert early["iterations"] < exact["iterations"] / 2
    assert early["objective"] < 1.1 * exact["objective"]
    assert early["stored_weights"] < 1.25 * exact["stored_weights"]


def test_many_labels(shared, model):
    data = shared / "data/ud-fi-tdt"
    flags = ["--label-column", "UPOS,FEATS", "--tokenizer", "whitespace"]
    assert len(train(model, data / "fi_tdt-ud-dev.conllu", *flags)["labels"]) == 876
    assert evaluate(model, data / "fi_tdt-ud-test.conllu")["accuracy"] >= 0.818


def test_rare_entities_as_seqeval_scores_them(shared, model):
    data = shared / "data/wnut17"
    train(model, data / "wnut17train.conll", "--dev", data / "emerging.dev.conll")
    found = evaluate(model, data / "emerging.test.annotated")
    assert found["f1"] >= 0.21
    tagged = read_columns(chaintag("tag", "-m", model, data / "emerging.test.annotated").stdout)
    known, predicted = ([[row[column] for row in rows] for rows in tagged] for column in (-2, -1))
    report = need_module("seqeval.metrics").classification_report(
        known, predicted, output_dict=True
    )
    for name, ours in (found["span_types"] | {"micro avg": found}).items():
        theirs = [report[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [ours[key] for key in ("precision", "recall", "f1", "support")] == pytest.approx(
            theirs
        )


def test_chinese_words(shared, tmp_path, model):
    def segmented(split):
        text = (shared / f"data/uner-zh-gsdsimp/zh_gsdsimp-ud-{split}.iob2").read_text()
        blocks = [block.split("\n") for block in text.strip().split("\n\n")]
        lines = [" ".join(r.split("\t")[1] for r in rows if r[0] != "#") for rows in blocks]
        return write(tmp_path / f"{split}.segmented", "\n".join(lines))

    train(model, segmented("train"))
    assert evaluate(model, segmented("test"))["f1"] >= 0.945


def test_unscaled_sensors(shared, tmp_path, model):
    def as_jsonl(name):
        rows = list(csv.reader((shared / "data/occupancy" / name).read_text().splitlines()))[1:]
        sequence = {
            "vectors": [list(map(float, r[2:7])) for r in rows],
            "labels": [r[7] for r in rows],
        }
        return write(tmp_path / f"{name}.jsonl", to_jsonl([sequence]))

    train(model, as_jsonl("datatraining.txt"))
    assert evaluate(model, as_jsonl("datatest.txt"))["accuracy"] >= 0.97


def test_photographs(examples):
    assert evaluate(examples / "photos.ctag", EXAMPLES / "photos/test.jsonl")["accuracy"] > 0.85


def test_a_segmenter_takes_text_and_returns_words(examples):
    text = "我们明天去上海\n\n学 生\n"
    done = chaintag("tag", "-m", examples / "words.ctag", "--format", "text", stdin=text)
    assert done.stdout == "我们 明天 去 上海\n\n学 生\n"


def test_a_printed_preset_trains_the_same_model(tmp_path, entities, model):
    template = write(tmp_path / "word.template", chaintag("preset", "word").stdout)
    train(model, EXAMPLES / "entities/train.txt", "--template", template)
    assert weights_of(model) == weights_of(entities)


@pytest.mark.parametrize("data", ["José PER\nété O\nZoë PER\nnaïve O\n", "é A\nt B\në C\né A\n"])
def test_composed_and_decomposed_accents_agree(model, data):
    train(model, "-", stdin=data)
    forms = [{"text": unicodedata.normalize(form, "José été Zoë")} for form in ("NFC", "NFD")]
    composed, decomposed = tag_json(model, forms, "--marginals")
    assert composed["marginals"] == decomposed["marginals"]


def test_presets_use_further_columns(model):
    train(model, "-", stdin="x p A\n\nx q B\n\n" * 5)
    results = tag_json(model, [{"tokens": ["x"], "columns": [[cell]]} for cell in "qp"])
    assert [result["labels"] for result in results] == [["B"], ["A"]]


def test_lists_and_numbers_work_in_edges_and_stay_in_the_model(tmp_path, model):
    cities = write(tmp_path / "cities", "New York\nSan Jose\n")
    template = write(tmp_path / "t", 'B:%x[0,0|lower|list "cities"]\nBsize:%n[0,1]\n')
    data = "in 0 O\nnew 0 B\nyork 0 I\n\nin 0 O\nold 0 O\nyork 0 O\n\nin 0 O\nx 3 N\n\n" * 9
    train(model, "-", "-t", template, stdin=data)
    cities.unlink()
    sequence = {"tokens": ["at", "SAN", "Jose"], "columns": [["0", "0", "0"]]}
    other = {"tokens": ["at", "y"], "columns": [["0", "4.5"]]}
    assert [r["labels"] for r in tag_json(model, [sequence, other])] == [list("OBI"), list("ON")]


def test_every_grobid_template_loads(shared, model):
    data = "".join(" ".join([word] * 50) + f" {word}\n" for word in "ab")
    templates = list((shared / "data/grobid-templates").rglob("*.template"))
    assert len(templates) == 18
    logs = [train(model, "-", "-t", template, stdin=data)["log"] for template in templates]
    assert any("ignored, as CRF++ would" in log for log in logs)


def test_inspect_shows_what_a_model_expects_and_knows(entities):
    text = chaintag("inspect", "--model", entities).stdout
    assert "text or tokens" in text and "bio, enforced" in text and "B-PER -> I-PER" in text
    strongest = json.loads(chaintag("inspect", entities, "--json").stdout)["strongest_features"]
    rows = weights_of(entities)["states"]
    assert rows[strongest["O"][0]["name"]]["O"] == max(row.get("O", 0) for row in rows.values())


def test_words_made_of_spaced_syllables_run_across_spaces(model):
    train(model, "-", stdin="học B\nsinh I\nđi B\n\n" * 3)
    assert tag_json(model, [{"text": "học sinh đi"}])[0]["labels"] == ["B", "I", "B"]


def test_a_token_of_a_million_marks_is_no_trouble(entities):
    marks = "a" + "\u0301" * 500_000 + "\u0323" * 500_000
    assert len(tag_json(entities, [{"tokens": [marks]}])[0]["labels"]) == 1
