"""Training and evaluating on raw text with offsets."""

import re

import pytest

from support.programs import (
    EXAMPLES,
    chaintag,
    evaluate,
    refusal,
    tag_json,
    to_jsonl,
    train,
    write,
)
from support.treebanks import f1


def annotated(marked, key="label", utf16=False):
    """From text such as "[Ada|PER] ran"."""
    text, spans = "", []
    for index, part in enumerate(re.split(r"\[(.*?\|\w+)\]", marked)):
        words, _, kind = part.partition("|")
        ends = [
            len(each.encode("utf-16-le")) // 2 if utf16 else len(each)
            for each in (text, text + words)
        ]
        spans += [[*ends, kind]] * (index % 2)
        text += words
    return {"text": text, key: spans}


def train_on(model, lines, *flags):
    return train(model, "-", "--format", "jsonl", *flags, stdin=to_jsonl(lines * 4))["log"]


def spans_in(model, lines):
    results = tag_json(model, lines)
    return [[[*span["offsets"], span["type"]] for span in each["spans"]] for each in results]


@pytest.mark.parametrize(
    "texts, tokenizer",
    [
        (["[12 Main St.,|STREET] [Troy|CITY]", "[Rome,|CITY] NY"], "whitespace"),
        (["[Ada|PER] saw [New York|LOC].", "Hello, [Bo|PER]!"], "words"),
        (["[Ada|PER]'s in [Rome|LOC].", "It's [Bo|PER]'s, e.g. 3.5"], "learned"),
        (["גר ב[ירושלים|LOC] מזמן", "ב[חיפה|LOC] ול[דן|PER]", "[בת ים|LOC] יפה"], "learned"),
        (["我在[北京|LOC]大学", "[上海|LOC]人很多", "他是[中|LOC]国人"], "characters"),
    ],
)
def test_the_fewest_tokens_that_fit_the_spans(model, texts, tokenizer):
    lines = [annotated(text) for text in texts]
    log = train_on(model, lines)
    count = 4 * sum(len(line["label"]) for line in lines)
    assert re.search(f"tokeniser: {tokenizer}, .* fits {count} of {count} spans", log)
    assert spans_in(model, lines) == [line["label"] for line in lines]


@pytest.mark.parametrize("key", ["label", "labels", "entities"])
def test_each_name_that_doccano_gives_its_spans(model, key):
    lines = [annotated(text, key) for text in ("[Ada|PER] ran.", "Nothing did.", "", " ")]
    train_on(model, lines)
    assert spans_in(model, lines) == [[[0, 3, "PER"]], [], [], []]


@pytest.mark.parametrize(
    "scheme, labels",
    [
        ("bioes", "B-A E-A S-A O"),
        ("bilou", "B-A L-A U-A O"),
        ("iob1", "I-A I-A B-A O"),
        ("none", "A A A O"),
    ],
)
def test_spans_are_labelled_in_the_scheme_that_is_asked_for(model, scheme, labels):
    line = annotated("[x y|A] [z|A] w")
    train_on(model, [line], "--scheme", scheme)
    assert tag_json(model, [line])[0]["labels"] == labels.split()


def test_a_dev_file_of_spans_takes_the_scheme_of_the_training_data(tmp_path, model):
    dev = write(tmp_path / "dev.jsonl", to_jsonl([annotated("[x y|A] w [z|A]")]))
    report = train(model, "-", "--dev", dev, stdin="x B-A\ny E-A\nw O\nz S-A\n\n" * 4)
    assert report["dev_score"] == report["dev_text_score"] == 1
    assert evaluate(model, dev)["accuracy"] == 1


def test_spans_may_repeat_come_in_any_order_and_have_padded_types(model):
    spans = [[4, 7, " PER "], [0, 3, "PER"], {"start_offset": 4, "end_offset": 7, "label": "PER"}]
    line = {"text": "Ada Bob", "label": spans}
    train_on(model, [line])
    assert spans_in(model, [line]) == [[[0, 3, "PER"], [4, 7, "PER"]]]


def test_offsets_in_utf16_units_give_the_same_model(tmp_path, model):
    # By itself the last could be in either unit.
    texts = ["🙂 [Oslo|LOC], too, thanked [Bo|PER].", "🙂🙂 [Ada|PER] ran", "🙂我在[北京|LOC]大学"]
    assert "UTF-16" not in train_on(model, [annotated(text) for text in texts])
    other = tmp_path / "other.ctag"
    log = train_on(other, [annotated(text, utf16=True) for text in texts])
    assert "the offsets of 12 texts are read as UTF-16 units" in log
    assert other.read_bytes() == model.read_bytes()


def test_one_unit_holds_for_a_whole_file(tmp_path, model):
    tweet = "so fun 🎉 thanks [@al|USER] for [#nyc|TAG] today"
    train_on(model, [annotated(tweet, utf16=True)])
    assert spans_in(model, [annotated(tweet)]) == [annotated(tweet)["label"]]
    assert "UTF-16" not in train_on(model, [annotated("😀，去[北京|LOC]了")])
    lines = [annotated(tweet)] * 3 + [{"text": "😀 Oslo", "label": [[3, 7, "LOC"]]}]
    data = write(tmp_path / "data.jsonl", to_jsonl(lines))
    assert f"{data}:4: the span [3, 7" in refusal("train", data, "-m", model)


def test_a_warm_start_replaces_words_if_they_miss_the_spans(tmp_path, model):
    earlier = tmp_path / "earlier.ctag"
    assert "tokeniser: words" in train_on(earlier, [annotated("Hello, [Bo|PER]!")])
    lines = [annotated("It is [Bo|PER]'s.")]
    assert "tokeniser: learned" in train_on(model, lines, "--init", earlier)
    assert spans_in(model, lines) == [lines[0]["label"]]


def test_a_span_that_does_not_fit_is_reported_and_counts_against_the_model(tmp_path, model):
    texts = [f"[Ada|PER] met [Bo |PER]on day {n}." for n in range(20)] + ["[Ada|PER]ish, yes."]
    data = write(tmp_path / "data.jsonl", to_jsonl(map(annotated, texts)))
    log = train(model, data)["log"]
    misfit = "1 of 41 spans cannot be found in raw text, since an end is inside a token; "
    assert f'{misfit}the first is "Ada" at {data}:21' in log
    assert "white space at an end is left out of 20 spans" in log
    assert misfit in chaintag("eval", "-m", model, data).stderr
    found = evaluate(model, data)
    assert (found["support"], found["recall"]) == (41, 1)
    assert (found["text"]["support"], found["text"]["recall"]) == (41, pytest.approx(40 / 41))


@pytest.mark.parametrize(
    "spans, message",
    [
        ([[0, 9, "LOC"]], 'the span [0, 9, "LOC"] runs past the end of the text, which has 8'),
        ([[0, 8, "ORG"], [4, 8, "LOC"]], 'the span [4, 8, "LOC"] overlaps the span [0, 8, "ORG"]'),
        ([[2, 2, "LOC"]], 'the span [2, 2, "LOC"] is empty'),
        ([[3, 4, "LOC"]], 'the span [3, 4, "LOC"] holds nothing but white space'),
        ([[0, 3, ""]], 'the span [0, 3, ""] has no type'),
        ([[-1, 3, "LOC"]], "label: expected a span such as"),
        (["positive"], "label: expected a span such as"),
    ],
)
def test_a_bad_span_is_refused_with_its_line(tmp_path, model, spans, message):
    lines = [annotated("[Ada|PER]"), {"text": "New York", "label": spans}]
    data = write(tmp_path / "data.jsonl", to_jsonl(lines))
    assert f"{data}:2: {message}" in refusal("train", data, "-m", model)
    assert not model.exists()


def test_entities_as_offsets_score_as_their_tokens_do(shared, tmp_path, model):
    def typed(name):
        lines = []
        for block in re.split(r"\n\s*\n", (shared / "data/wnut17" / name).read_text().strip()):
            text, spans = "", []
            for word, label in (row.split("\t") for row in block.split("\n")):
                text += "" if not text or re.fullmatch(r"[.,!?;:)]+|'s|n't", word) else " "
                if label[0] == "B":
                    spans.append([len(text), 0, label[2:]])
                text += word
                if label != "O":
                    spans[-1][1] = len(text)
            lines.append({"text": text, "label": spans})
        return lines

    data = shared / "data/wnut17"
    train(model, data / "wnut17train.conll", "--dev", data / "emerging.dev.conll")
    from_tokens = evaluate(model, data / "emerging.test.annotated")["f1"]
    known, dev = (
        write(tmp_path / f"{name}.jsonl", to_jsonl(typed(name)))
        for name in ("wnut17train.conll", "emerging.dev.conll")
    )
    train(model, known, "--dev", dev)
    test = typed("emerging.test.annotated")
    spans = [
        [(line, *span) for line, each in enumerate(lists) for span in each]
        for lists in ([line["label"] for line in test], spans_in(model, test))
    ]
    assert f1(*spans) >= from_tokens - 0.01
    reported = evaluate(model, write(tmp_path / "test.jsonl", to_jsonl(test)))
    assert reported["text"]["f1"] == pytest.approx(f1(*spans))


def test_the_tutorials_addresses(model):
    folder = EXAMPLES / "addresses"
    assert "tokeniser: words" in train(model, folder / "train.jsonl")["log"]
    [result] = tag_json(model, [{"text": "48 Quarry Rd., Apt 2, Salem, OR 97301"}])
    fields = {span["type"]: span["text"] for span in result["spans"]}
    assert fields == {
        "number": "48",
        "street": "Quarry Rd.",
        "unit": "Apt 2",
        "city": "Salem",
        "state": "OR",
        "zip": "97301",
    }
