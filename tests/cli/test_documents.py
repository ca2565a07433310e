"""Sentences, CoNLL-U from raw text, joined fields and UTF-16 offsets."""

import pytest

from chaintag import Client, Sentence
from support import treebanks
from support.programs import chaintag, client, evaluate, refusal, tag_json, train, write
from support.treebanks import SPANISH

PARAGRAPH = " Vengo del 🙂 río.  Voy al cine, dámelo.\n\nEl mar tiene 10 000 años"
SENTENCES = ["Vengo del 🙂 río.", "Voy al cine, dámelo.", "El mar tiene 10 000 años"]


def test_each_sentence_gets_the_answers_that_it_would_get_alone(spanish):
    flags = ["--confidence", "--marginals", "--explain"]
    [whole] = tag_json(spanish, [{"text": PARAGRAPH}], "--sentences", *flags)
    alone = tag_json(spanish, [{"text": text} for text in SENTENCES], *flags)
    assert [sentence["text"] for sentence in whole["sentences"]] == SENTENCES
    for sentence, expected in zip(whole["sentences"], alone, strict=True):
        own = slice(sentence["start"], sentence["end"])
        for key in ("labels", "tokens", "confidence", "marginals", "explain"):
            assert whole[key][own] == expected[key]
        start, end = sentence["offsets"]
        assert PARAGRAPH[start:end] == sentence["text"]
        assert whole["offsets"][own] == [[start + a, start + b] for a, b in expected["offsets"]]
    assert whole["log_probability"] == pytest.approx(sum(r["log_probability"] for r in alone))


def test_spans_of_later_sentences_have_offsets_into_the_text_as_sent(entities):
    text = "🙂 Ada Lovelace visited Paris. Alan Turing lives in London."
    [result] = tag_json(entities, [{"text": text}], "--sentences", "--utf16-offsets")
    assert len(result["sentences"]) == 2 and result["spans"][-1]["text"] == "London"
    words = zip(result["tokens"], result["utf16_offsets"], strict=True)
    parts = [
        (each["text"], each["utf16_offsets"]) for each in result["spans"] + result["sentences"]
    ]
    for part, (start, end) in [*words, *parts]:
        assert text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == part
    for span in result["spans"]:
        assert text[slice(*span["offsets"])] == span["text"]
        assert text.encode()[slice(*span["byte_offsets"])].decode() == span["text"]
        assert " ".join(result["tokens"][span["start"] : span["end"]]) == span["text"]


def test_every_interface_gives_the_same_document(tmp_path, spanish, serve):
    server = serve("--models", spanish)
    options = {"sentences": True, "utf16_offsets": True}
    [offline] = tag_json(spanish, [{"text": PARAGRAPH}], "--sentences", "--utf16-offsets")
    reply = server.http("/v1/tag", {"sequences": [{"text": PARAGRAPH}], "options": options})[1]
    assert reply["results"] == [offline]
    with Client(server.address) as python:
        result = python.tag(PARAGRAPH, **options)
    assert result.sentences[1] == Sentence(6, 15, SENTENCES[1], (19, 39), (20, 40))
    for key in ("utf16_offsets", "multiword_tokens"):
        assert [list(pair) for pair in getattr(result, key)] == offline[key]
    tensor = {"name": "text", "datatype": "BYTES", "shape": [1], "data": ["del mar"]}
    outputs = server.http("/v2/models/spanish/infer", {"inputs": [tensor]})[1]["outputs"]
    assert outputs[-1]["data"] == ["de", "el", "mar"]

    text = write(tmp_path / "text", " ".join(SENTENCES) + "\n\nDEL mar\n")
    for flags in (["same"], ["conllu", "--confidence"], ["jsonl", "--utf16-offsets"]):
        words = ["tag", text, "--format", "text", "--sentences", "--output-format", *flags]
        assert client(*words, "-s", server.address).stdout == chaintag(*words, "-m", spanish).stdout


def test_what_cannot_go_with_sentences_is_refused(spanish, model):
    assert "cannot go with sentences" in refusal("tag", "-m", spanish, "--sentences", "--nbest", 2)
    [result] = tag_json(spanish, [{"tokens": ["a"]}], "--sentences", status=1)
    assert "sentences are found in raw text" in result["error"]
    flags = ["-", "--format", "conllu", "--tokenizer", "words"]
    train(model, *flags, stdin=SPANISH)
    assert "Train it with --sentences" in refusal("tag", "-m", model, "--sentences")
    train(model, *flags, "--sentences", stdin=SPANISH)
    [result] = tag_json(model, [{"text": "Voy al mar. Vengo del cine."}], "--sentences")
    assert [each["offsets"] for each in result["sentences"]] == [[0, 11], [12, 27]]
    assert "takes raw text" in refusal("train", "-", "-m", model, "--sentences", stdin="a b C\n")


def test_raw_text_becomes_conllu(tmp_path, spanish):
    out = tmp_path / "x.conllu"
    text = "\nVoy al\tmar, dámelo.\n"
    chaintag("tag", "-m", spanish, "--format", "text", "--output", out, stdin=text)
    rows = """1 Voy _ VERB _ _ 0 root _ _
        2-3 al _ _ _ _ _ _ _ _
        2 a _ ADP _ _ 1 dep _ _
        3 el _ DET _ _ 1 dep _ _
        4 mar _ NOUN _ _ 1 dep _ SpaceAfter=No
        5 , _ PUNCT _ _ 1 dep _ _
        6-8 dámelo _ _ _ _ _ _ _ SpaceAfter=No
        6 dá _ VERB _ _ 1 dep _ _
        7 me _ PRON _ _ 1 dep _ _
        8 lo _ PRON _ _ 1 dep _ _
        9 . _ PUNCT _ _ 1 dep _ _"""
    table = "".join("\t".join(row.split()) + "\n" for row in rows.split("\n"))
    assert out.read_text() == f"# sent_id = 2\n# text = Voy al mar, dámelo.\n{table}\n"
    flags = ["--format", "text", "--output", out, "--marginals"]
    assert "write JSONL" in refusal("tag", "-m", spanish, *flags, stdin=text)


def test_a_segmenters_rows_are_its_words(examples):
    flags = ["--format", "text", "--output-format", "conllu"]
    done = chaintag("tag", "-m", examples / "words.ctag", *flags, stdin="我们明天去上海\n")
    [(text, rows)] = treebanks.read(done.stdout)
    assert (text, [row[1] for row in rows]) == ("我们明天去上海", ["我们", "明天", "去", "上海"])


def test_english_paragraphs(shared, english):
    known = (shared / "data/ud-en-ewt/en_ewt-ud-dev.conllu").read_text()
    document = "".join(
        ("\n" if "# newpar" in block else " ") + treebanks.read(block)[0][0]
        for block in known.strip().split("\n\n")
    )
    flags = ["--format", "text", "--sentences", "--output-format", "conllu"]
    done = chaintag("tag", "-m", english, *flags, stdin=document)
    found = treebanks.read(done.stdout)
    sentences = [[[(text, "")] for text, _ in each] for each in (treebanks.read(known), found)]
    assert treebanks.scores(*sentences)[0] >= 0.88
    for text, rows in found:
        rebuilt, covered = "", 0
        for row in rows:
            if int(row[0].split("-")[0]) > covered:
                rebuilt += row[1] + ("" if row[9] == "SpaceAfter=No" else " ")
                covered = int(row[0].split("-")[-1])
        assert rebuilt.split() == text.split()
    assert any(row[:2] == ["2-3", "don't"] for _, rows in found for row in rows)


def test_joined_fields_are_learned_as_one_and_written_back_apart(tmp_path, model):
    def treebank(*rows):
        return "".join(
            f"# text = {word}\n1\t{word}\tlemma\t{upos}\t{xpos}\t{feats}\t0\troot\t_\t_\n\n"
            for word, upos, xpos, feats in rows
        )

    rows = [("cats", "NOUN", "N|PL", "Case=Nom|Number=Plur"), ("and", "CCONJ", "KN", "_")]
    data = write(tmp_path / "data.conllu", treebank(*rows * 3))
    labels = train(model, data, "--label-column", "FEATS,xpos,UPOS")["labels"]
    assert labels == ["Case=Nom|Number=Plur N|PL NOUN", "_ KN CCONJ"]
    blank = treebank(*[(row[0], "_", "_", "_") for row in rows])
    assert chaintag("tag", "-m", model, "--format", "conllu", stdin=blank).stdout == treebank(*rows)
    flags = ["--format", "text", "--output-format", "conllu"]
    [(_, [row])] = treebanks.read(chaintag("tag", "-m", model, *flags, stdin="cats").stdout)
    assert row[3:6] == list(rows[0][1:])
    assert evaluate(model, data)["accuracy"] == 1
    assert "each of the model's labels is 3 fields" in refusal(
        "eval", "-m", model, data, "--label-column", "UPOS"
    )
    assert "several with commas" in refusal(
        "train", data, "-m", model, "--label-column", "UPOS,UPOS"
    )
