"""How a model comes by its tokeniser, and that raw text then scores as tokens do."""

import json
import struct
import unicodedata
from xml.etree import ElementTree

import pytest

from chaintag import Client
from support import treebanks
from support.programs import (
    ROOT,
    chaintag,
    evaluate,
    refusal,
    tag_json,
    to_jsonl,
    train,
    weights_of,
    write,
)
from support.treebanks import SPANISH


def columns(sequences):
    return "".join("".join(f"{w}\t{label}\n" for w, label in each) + "\n" for each in sequences)


def bare(*sentences):
    return columns([[(word, "X") for word in each.split()] for each in sentences])


def split(model, text):
    return tag_json(model, [{"text": text}])[0]["tokens"]


def tokenizer_of(model):
    return json.loads(chaintag("inspect", model, "--json").stdout)["input"]["tokenizer"]


def version_of(model):
    return struct.unpack_from("<Q", model.read_bytes(), 8)[0]


def tagged_words(model, texts, serve):
    """The offline tool and the server must agree."""
    results = tag_json(model, [{"text": text} for text in texts])
    words = [list(zip(each["tokens"], each["labels"], strict=True)) for each in results]
    with Client(serve("--models", model).address) as client:
        served = [list(zip(r.tokens, r.labels, strict=True)) for r in client.tag_many(texts)]
    assert served == words
    return words


def test_english_from_raw_text(shared, english, serve):
    path = shared / "data/ud-en-ewt/en_ewt-ud-test.conllu"
    texts, rows = zip(*treebanks.read(path.read_text()), strict=True)
    found = tagged_words(english, list(texts), serve)
    words, labelled = treebanks.scores(map(treebanks.words_of, rows), found)
    # It finds 99.1% of the words, give or take a few by how the build and the processor round.
    assert words >= 0.9905 and labelled >= 0.946
    # Inside multiword tokens, eval matches words by their forms.
    reported = evaluate(english, path)["text"]
    assert reported["words"]["f1"] == pytest.approx(words, abs=2e-4)
    assert reported["accuracy"] == pytest.approx(labelled, abs=2e-4)


def test_english_from_bare_columns(shared, tmp_path, model, serve):
    known, test = (
        treebanks.read((shared / f"data/ud-en-ewt/en_ewt-ud-{name}.conllu").read_text())
        for name in ("train", "test")
    )
    train(model, write(tmp_path / "bare.txt", columns(treebanks.words_of(r) for _, r in known)))
    found = tagged_words(model, [text for text, _ in test], serve)
    words, labelled = treebanks.scores((treebanks.words_of(rows) for _, rows in test), found)
    assert words >= 0.975 and labelled >= 0.93


@pytest.mark.parametrize(
    "corpus, files, margin",
    [("usaddress", ("train", "test"), 0.007), ("anystyle", ("core", "gold"), 0.005)],
)
def test_fields_from_raw_text(shared, tmp_path, model, serve, corpus, files, margin):
    known, test = (
        [
            [(word, field.tag) for field in record for word in field.text.split()]
            for record in ElementTree.parse(shared / f"data/{corpus}/{name}.xml").getroot()
        ]
        for name in files
    )
    test = [each for each in test if corpus == "usaddress" or each not in known]
    assert "tokeniser: whitespace" in train(model, "-", stdin=columns(known))["log"]
    reported = evaluate(model, write(tmp_path / "test.txt", columns(test)))
    found = tagged_words(model, [" ".join(word for word, _ in each) for each in test], serve)
    whole = sum(a == b for a, b in zip(found, test, strict=True)) / len(test)
    assert whole >= reported["sequence_accuracy"] - margin > 0.85
    assert reported["text"]["sequence_accuracy"] == pytest.approx(whole, abs=0.002)


def test_one_model_takes_chinese_text_to_entities(shared, model):
    data = shared / "data/uner-zh-gsdsimp"
    train(model, data / "zh_gsdsimp-ud-train.iob2")
    texts, rows = zip(*treebanks.read((data / "zh_gsdsimp-ud-dev.iob2").read_text()), strict=True)
    results = tag_json(model, [{"text": text} for text in texts])
    found = [zip(each["tokens"], each["labels"], strict=True) for each in results]
    words, labelled = treebanks.scores([[row[1:3] for row in each] for each in rows], found)
    assert words >= 0.935 and labelled >= 0.89


@pytest.mark.parametrize(
    "data, tokenizer, text, tokens",
    [
        (["12 Main St., Troy, NY"], "whitespace", "9 Oak Rd., Rome", "9 Oak Rd., Rome"),
        (["Yes , it works ."], "words", "No, really!", "No , really !"),
        (["no marks at all"], "words", "No, really!", "No , really !"),
        (["北 京 好"], "characters", "上海", "上 海"),
        (
            ["I do n't know .", "The U.S. did n't ( yet ) .", "It 's Ada 's , is n't it ?"] * 2,
            "learned",
            "Bo's here; the U.S. wasn’t [ever] go!",
            "Bo 's here ; the U.S. was n’t [ ever ] go !",
        ),
        (["ฉัน กิน ข้าวผัด", "เขา กินข้าว"] * 3, "learned", "ฉันกินข้าวผัด", "ฉัน กิน ข้าวผัด"),
    ],
)
def test_the_tokens_choose_the_tokeniser(model, data, tokenizer, text, tokens):
    log = train(model, "-", stdin=bare(*data))["log"]
    assert f"tokeniser: {tokenizer}, which finds 100.00% of the data's words" in log
    assert tokenizer_of(model) == tokenizer
    assert split(model, text) == tokens.split()


def test_words_may_hold_spaces_but_no_line_break(model):
    words = [["học sinh", "đi", "học", "."], ["tôi", "là", "học sinh", "."], ["sinh viên", "đi"]]
    train(model, "-", stdin=columns([[(w, "X") for w in each] for each in words] * 3))
    assert split(model, "tôi là sinh viên.") == ["tôi", "là", "sinh viên", "."]
    assert split(model, "sinh\nviên") == ["sinh", "viên"]
    decomposed = [unicodedata.normalize("NFD", each) for each in ("học sinh", "đi", "học")]
    assert split(model, " ".join(decomposed)) == decomposed


def test_an_expanded_word_has_the_offsets_of_its_whole_token(spanish):
    [result] = tag_json(spanish, [{"text": "Del río vengo, dámelo."}])
    assert result["tokens"] == ["De", "el", "río", "vengo", ",", "dá", "me", "lo", "."]
    assert result["labels"][:3] == ["ADP", "DET", "NOUN"]
    assert result["offsets"][:3] == [[0, 3], [0, 3], [4, 7]]
    assert result["offsets"][5:8] == [[15, 17], [17, 19], [19, 21]]
    assert result["multiword_tokens"] == [[0, 2], [5, 8]]
    rows = chaintag("tag", "-m", spanish, "--format", "text", stdin="al mar").stdout
    assert rows == "a\tADP\nel\tDET\nmar\tNOUN\n\n"


@pytest.mark.parametrize("source", ["text", "SpaceAfter", "jsonl"])
def test_the_data_says_where_its_spaces_were(model, source):
    # Tokens alone would be typed with a space between 5 and km.
    rows = [(f"go {n}km on", f"go/A {n}/B km/C on/D") for n in range(5, 15)]
    data = "".join(treebanks.sentence(*row, with_text=source == "text") for row in rows)
    if source == "text":
        data = data.replace("SpaceAfter=No", "_")
    if source == "jsonl":
        data = to_jsonl(
            {"text": f"go {n}km on", "tokens": ["go", str(n), "km", "on"], "labels": list("ABCD")}
            for n in range(5, 15)
        )
    log = train(model, "-", "--format", "jsonl" if source == "jsonl" else "conllu", stdin=data)
    assert "in its own text" in log["log"]
    assert split(model, "go 77km") == ["go", "77", "km"]


@pytest.mark.parametrize(
    "tokens", ["科0 技1 很0 好0 ，0", "我/r 来/v", "play ##ing it", "▁the ▁cat s"]
)
def test_tokens_that_cannot_come_from_text(model, tokens):
    assert "takes tokens only" in train(model, "-", stdin=bare(tokens))["log"]
    [result] = tag_json(model, [{"text": "科技"}], status=1)
    assert "expects tokens, but the sequence has raw text" in result["error"]
    assert "text" not in json.loads(
        chaintag("eval", "-m", model, "-", "--json", stdin=bare(tokens)).stdout
    )


def test_a_tokeniser_of_ones_own(tmp_path, model):
    flag = ["--tokenizer", r"regex:[\pL.]+|\d"]
    log = train(model, "-", *flag, stdin=bare("St. 4 2"))["log"]
    assert "tokeniser: regex, which finds 100.00%" in log
    assert split(model, "Zoë St., 42") == ["Zoë", "St.", "4", "2"]
    weights = write(tmp_path / "w.json", json.dumps({"labels": ["X"], "template": ["U%x[0,0]"]}))
    chaintag("import", weights, "-m", model, "--tokenizer", "regex:a+")
    assert split(model, "baaca") == ["aa", "a"] and version_of(model) == 2
    for command, value, cause in [
        ("train", "regex:(", "not a regular expression"),
        ("train", "regex", "needs an expression"),
        ("train", "words:x", "is not auto, learned"),
        ("import", "learned", "is not characters"),
    ]:
        assert cause in refusal(command, weights, "-m", model, "--tokenizer", value, status=2)


def test_a_named_tokeniser_that_fits_badly_is_kept_with_a_warning(model):
    log = train(model, "-", "--tokenizer", "whitespace", stdin=bare(*["Yes , sir ."] * 9))["log"]
    assert "warning: tokeniser: whitespace, which finds 0.00%" in log
    assert split(model, "Yes, sir.") == ["Yes,", "sir."] and version_of(model) == 1


def test_a_warm_start_keeps_a_learned_tokeniser_and_replaces_a_poor_default(spanish, model):
    train(model, "-", "--init", spanish, stdin=bare("Hola ."))
    assert split(model, "del mar") == ["de", "el", "mar"]
    released = ROOT / "tests/store/v1/word.ctag"
    assert split(released, "Ada didn't") == ["Ada", "didn't"]
    train(
        model, "-", "--init", released, stdin=bare("I did n't .", "So did Ada .").replace("X", "O")
    )
    assert split(model, "Ada didn't") == ["Ada", "did", "n't"]


def test_the_weight_file_holds_the_tokeniser(tmp_path, spanish, model):
    exported = weights_of(spanish)
    chaintag("import", write(tmp_path / "w.json", json.dumps(exported)), "-m", model)
    sequences = [{"text": "Voy al mar. El cine tiene 20 000 años."}]
    flags = ["--sentences", "--marginals"]
    assert tag_json(model, sequences, *flags) == tag_json(spanish, sequences, *flags)
    assert version_of(model) == version_of(spanish) == 2
    del exported["tokenizer"]
    broken = write(tmp_path / "w.json", json.dumps(exported))
    assert "the tokeniser's model: the input needs it" in refusal("import", broken, "-m", model)


def test_eval_and_the_end_of_training_show_both_figures(tmp_path, model):
    # The model has not seen `pal`, so it finds 3 of the 5 words, among 4: F1 is 6 / 9.
    row = ("Vengo pal mar.", "Vengo/VERB pal=para/ADP+el/DET mar/NOUN ./PUNCT")
    dev = write(tmp_path / "dev.conllu", treebanks.sentence(*row))
    report = train(model, write(tmp_path / "train.conllu", SPANISH), "--dev", dev)
    found = evaluate(model, dev)
    assert found["positions"] == 5 and found["accuracy"] == report["dev_score"]
    words = {"precision": 3 / 4, "recall": 3 / 5, "f1": 6 / 9, "support": 5}
    assert found["text"]["words"] == pytest.approx(words)
    assert found["text"]["accuracy"] == report["dev_text_score"] == pytest.approx(6 / 9)
    assert report["log"].endswith("on dev, and 0.6667 from its raw text\n")
    assert "From raw text\nword F1            0.6667" in chaintag("eval", "-m", model, dev).stdout


def test_enormous_chunks_keep_every_character(spanish):
    for text in ["a.(" * 100_000, "北" * 300_000, "1 " * 200_000, "a" + "\u0301" * 300_000]:
        assert "".join(split(spanish, text)).replace(" ", "") == text.replace(" ", "")
    [result] = tag_json(spanish, [{"text": "mar, " * 600_000}], status=1)
    assert "longer than the limit of 1000000 positions" in result["error"]
