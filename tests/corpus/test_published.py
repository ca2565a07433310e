"""Corpora and exports as people publish them."""

import gzip
import json
import subprocess

import pytest

from support.programs import (
    PLAIN,
    chaintag,
    evaluate,
    from_jsonl,
    need_module,
    need_program,
    read_columns,
    refusal,
    tag,
    tag_json,
    to_jsonl,
    train,
    weights_of,
    write,
)

SPANS = [("PER", "Ada Lovelace"), ("LOC", "New Haven"), ("LOC", "Oslo"), ("PER", "Niels Bohr")]
TEXTS = [
    "Ada Lovelace flew to New Haven.",
    "🙂 Oslo, too, thanked Niels Bohr.",
    "Nothing happened.",
]
NAMES = "O,B-PER,I-PER,B-LOC,I-LOC"
FLAGS = {
    "source-lines.tsv": ["--token-column", 1, "--label-column", 2],
    "plus.conllup": ["--label-column", "NE"],
    "numbered-tags.jsonl": ["--label-names", NAMES],
    "slashes.txt": ["--format", "tagged"],
}
SAME = [
    *FLAGS,
    *("row-numbers.tsv", "three-fields.conllu", "two-fields.iob2", "begin-document.txt"),
    *("constant-columns.conll", "first-row-ids.csv", "semicolons.csv", "ner-tags.jsonl"),
    *("one-array.json", "doccano.jsonl", "doccano-labels.jsonl", "prodigy.jsonl"),
    *("label-studio.json", "brat.ann", "inline.xml"),
]


@pytest.fixture
def published(shared):
    return shared / "inputs/published"


def converted(*args, **settings):
    lines = from_jsonl(chaintag("convert", *args, "--output-format", "jsonl", **settings).stdout)
    return [[list(row) for row in zip(s["tokens"], s["labels"], strict=True)] for s in lines]


def spans_in(results):
    return [(span["type"], span["text"]) for result in results for span in result["spans"]]


@pytest.mark.parametrize("name", SAME)
def test_each_reads_like_the_clean_file(published, model, name):
    path, clean, flags = (
        published / "same" / name,
        published / "same/clean.txt",
        FLAGS.get(name, []),
    )
    assert converted(path, *flags) == read_columns(clean.read_text())
    report = train(model, path, *flags, "--dev", path)
    assert "read as" in report["log"].splitlines()[0]
    assert spans_in(tag_json(model, [{"text": text} for text in TEXTS])) == SPANS
    remembered = flags if name == "slashes.txt" else []
    for found in (evaluate(model, path, *remembered), evaluate(model, clean)):
        assert (found["positions"], found["support"], found["f1"]) == (19, 4, 1)
    assert spans_in(tag(model, path, *remembered))[:4] == SPANS


@pytest.mark.parametrize("name", [name for name in SAME if name != "brat.ann"])
def test_each_reads_the_same_from_windows_and_from_a_pipe(published, tmp_path, name):
    text = (published / "same" / name).read_text(encoding="utf-8-sig")
    saved = write(tmp_path / name, text.replace("\n", "\r\n").encode("utf-16"))
    clean = read_columns((published / "same/clean.txt").read_text())
    assert converted(saved, *FLAGS.get(name, [])) == clean
    flags = ["--format", "csv"] if name == "semicolons.csv" else FLAGS.get(name, [])
    assert converted("-", *flags, stdin=gzip.compress(text.encode())) == clean


@pytest.mark.parametrize("extension", ["jsonl", "txt", "conllu"])
def test_what_convert_writes_reads_back(published, tmp_path, extension):
    chaintag("convert", published / "same/inline.xml", "-o", tmp_path / f"out.{extension}")
    clean = read_columns((published / "same/clean.txt").read_text())
    assert converted(tmp_path / f"out.{extension}") == clean


def test_convert_keeps_every_part(model):
    given = {"tokens": ["a", "b"], "columns": [["x", "y"]], "features": [{"f": 2}, {}]}
    given |= {"vectors": [[1, 2], [3, 4.5]], "labels": [None, ["A", "B"]], "weight": 2}
    assert from_jsonl(chaintag("convert", "-", stdin=to_jsonl([given])).stdout) == [given]
    flags = ["--output-format", "columns"]
    assert "write JSONL" in refusal("convert", "-", *flags, stdin=to_jsonl([given]))


def test_a_model_that_left_columns_out_tags_files_with_and_without_them(published, model):
    train(model, published / "same/row-numbers.tsv")
    for given in ("1\tAda\n2\tLovelace\n", "Ada\nLovelace\n", "Ada\tO\nLovelace\tO\n"):
        assert [result["labels"] for result in tag(model, stdin=given)] == [["B-PER", "I-PER"]]
    template = write(model.with_suffix(".template"), "U:%x[0,1]\nB\n")
    train(model, published / "same/row-numbers.tsv", "-t", template)
    assert "U:Ada" in weights_of(model)["states"]


def test_rows_numbered_as_floats_and_sentences_of_different_widths():
    assert converted("-", stdin="1.0 a X\n2.0 b Y\n3.0 c X\n") == [
        [["a", "X"], ["b", "Y"], ["c", "X"]]
    ]
    flags = ["--token-column", 1, "--label-column", 2]
    assert converted("-", *flags, stdin="d a X * -\n\nd b Y -\n") == [[["a", "X"]], [["b", "Y"]]]
    assert ":2: 6 columns" in refusal("convert", "-", *flags, stdin="d a X * -\nd b c Y * -\n")


def test_a_column_that_varies_late_is_kept(model):
    train(model, "-", stdin="a\t_\tX\nb\t_\tY\n\n" * 20_000 + "a\tz\tY\n")
    assert weights_of(model)["input"]["columns"] == 2


def test_numbers_with_no_names_train_and_say_why_there_are_no_spans(published, model):
    path = published / "same/numbered-tags.jsonl"
    assert "--label-names" in train(model, path)["log"]
    assert "the label 3 has no name" in refusal("convert", path, "--label-names", "O,A,B")


def row_of(word, **more):
    return {"id": 0, "orth": word} | more


TEXT = "🙂 Oslo\r\nslept"
OSLO = [[["🙂", "O"], ["Oslo", "B-LOC"], ["slept", "O"]]]
RESULT = {"result": [{"value": {"start": 3, "end": 7, "text": "Oslo", "labels": ["LOC"]}}]}
EXPORTS = {
    "spacy-pairs": [[TEXT, {"entities": [[2, 6, "LOC"]]}]],
    "spacy-annotator": {
        "classes": ["LOC"],
        "annotations": [[TEXT, {"entities": [[2, 6, "LOC"]]}], None],
    },
    "spacy-doc": {
        "text": TEXT,
        "ents": [{"start": 2, "end": 6, "label": "LOC"}],
        "tokens": [{"id": 0}],
    },
    "spacy-2": [
        {"paragraphs": [{"sentences": [{"tokens": [row_of(w, ner=y) for w, y in OSLO[0]]}]}]}
    ],
    "label-studio": [
        {"data": {"ner": TEXT}, "annotations": [RESULT, {"was_cancelled": True, "result": []}]},
        {"data": {"ner": "Not labelled"}, "annotations": []},
    ],
    "label-studio-short": [{"text": TEXT, "label": [RESULT["result"][0]["value"]]}],
    "label-studio-ner": [{"text": TEXT, "ner": [RESULT["result"][0]["value"]], "annotation_id": 1}],
    "spacy-spans": {
        "text": TEXT,
        "ents": [],
        "spans": {"sc": [{"start": 2, "end": 6, "label": "LOC"}]},
    },
    "layers": [
        {"tokens": ["🙂", "Oslo", "slept"], "pos_tags": [1, 2, 3], "ner_tags": ["O", "B-LOC", "O"]}
    ],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", EXPORTS)
def test_other_exports(name, indent):
    assert converted("-", stdin=json.dumps(EXPORTS[name], indent=indent)) == OSLO


def test_a_large_list_is_read_in_pieces_and_names_its_lines():
    items = [{"words": ['a"]}', str(i)], "tags": ["X", "Y"]} for i in range(30_000)]
    assert converted("-", stdin=json.dumps(items)) == [
        [['a"]}', "X"], [str(i), "Y"]] for i in range(30_000)
    ]
    text = "[\n" + ",\n".join(json.dumps(each) for each in [*items, {"words": [1]}]) + "\n]"
    assert "standard input:30002: " in refusal("convert", "-", stdin=text)
    assert "ends before" in refusal("convert", "-", stdin=json.dumps(items)[:-2])


def test_brat_counts_as_its_quotes_show(tmp_path):
    write(tmp_path / "a.txt", "\ufeffHi\r\n🙂 Oslo slept\r\n")
    for start in (5, 6, 7, 8):
        path = write(tmp_path / "a.ann", f"T1\tLOC {start} {start + 4}\tOslo\r\nR1\tx\r\n")
        assert converted(path) == [[["Hi", "O"]], *OSLO]
    assert "should cover" in refusal("convert", write(path, "T1\tLOC 0 2\tOslo\n"))


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a><s>&b;</s></a>', "entity"),
        ('<!DOCTYPE a SYSTEM "none.dtd"><a><s>&b;</s></a>', "entity"),
        ("<a>" * 100, "limit of 64"),
        ("<a>\n<s>A & B</s></a>", ":2: not valid XML"),
        ("<a>loose <b>text</b></a>", "directly in the root"),
        ("<a><s><b>x <c>y</c></b></s></a>", "--keep-longest"),
    ],
)
def test_bad_xml(xml, message):
    assert message in refusal("convert", "-", "--format", "xml", stdin=xml)


@pytest.mark.parametrize(
    ("corpus", "files", "scheme", "least"),
    [("usaddress", ("train", "test"), "runs", 0.97), ("anystyle", ("core", "gold"), "bio", 0.96)],
)
def test_xml_corpora_train_as_they_lie(shared, model, corpus, files, scheme, least):
    known, test = (shared / f"data/{corpus}/{name}.xml" for name in files)
    train(model, known)
    assert weights_of(model)["scheme"] == scheme
    assert evaluate(model, test)["text"]["f1"] > least


@pytest.mark.parametrize(
    "name", ["grobid.train", "lower-case-marks.txt", "runs.txt", "suffix-marks.txt"]
)
def test_each_kind_of_label_gives_spans(published, tmp_path, model, name):
    path = published / "spans" / name
    scheme = "runs" if name == "runs.txt" else "auto"
    train(model, path, "--scheme", scheme)
    assert int.from_bytes(model.read_bytes()[8:16], "little") == 2
    results = tag(model, path)
    assert spans_in(results) == SPANS
    assert [r["labels"] for r in results] == [
        [y for _, y in s] for s in read_columns(path.read_text())
    ]
    for data in (path, published / "same/doccano.jsonl"):
        assert (evaluate(model, data)["support"], evaluate(model, data)["f1"]) == (4, 1)

    train(model, path, *PLAIN)
    weights = write(tmp_path / "weights.json", json.dumps(weights_of(model)))
    chaintag("import", weights, "-m", model, "--scheme", scheme)
    assert spans_in(tag(model, path)) == SPANS


def test_the_confidence_of_a_run_is_the_sum_over_its_paths(published, model):
    train(model, published / "spans/runs.txt", "--scheme", "runs", "--l2", 3)
    given = [{"tokens": ["to", "Ada", "Lovelace", "flew"]}]
    [result] = tag_json(model, given, "--confidence", "--nbest", 81, "--bias", "O=-0.5")
    [span] = result["spans"]
    start, end, kind = span["start"], span["end"], span["type"]
    total = 0
    for path in result["nbest"]:
        labels = [None, *path["labels"], None]
        if set(labels[start + 1 : end + 1]) == {kind} and kind not in (
            labels[start],
            labels[end + 1],
        ):
            total += 2.718281828459045 ** path["log_probability"]
    assert span["confidence"] == pytest.approx(total, abs=1e-5)


def test_odd_separators_and_rows(published, tmp_path, model):
    works = published / "works"
    mixed = works / "mixed-separators.txt"
    train(model, mixed, "-t", works / "mixed-separators.template")
    assert "U1:NNP" in weights_of(model)["states"]
    assert evaluate(model, mixed)["positions"] == 4
    report = train(model, works / "empty-token.conll")
    assert report["positions"] == 2 and "empty-token.conll:2: the row has no token" in report["log"]
    train(
        model,
        works / "ragged.train",
        "-t",
        works / "ragged.patterns",
        "--template-dialect",
        "wapiti",
    )
    assert set(weights_of(model)["labels"]) == {"I-<label>", "<label>", "I-<content>"}
    assert evaluate(model, works / "ragged.train")["positions"] == 3

    train(model, works / "labels-with-spaces.txt")
    tagged = chaintag("tag", "-m", model, stdin="Head O\nCook O\n").stdout
    assert tagged == "Head\tO\tB-Job Title\nCook\tO\tI-Job Title\n"


def test_words_with_separators_and_tags(published, model):
    bars, tagged = published / "works/bars.txt", published / "works/words-with-tags.txt"
    flags = ["--format", "segmented"]
    assert "--word-separator '|'" in refusal("train", bars, *flags, "-m", model)
    flags += ["--word-separator", "|"]
    assert converted(bars, *flags)[0][:4] == [["ฝ", "B"], ["น", "E"], ["ต", "B"], ["ก", "E"]]
    train(model, bars, *flags)
    assert chaintag("tag", "-m", model, *flags, stdin="เราชอบฝน\n").stdout == "เรา|ชอบ|ฝน\n"
    assert "--format tagged" in refusal("train", tagged, "--format", "segmented", "-m", model)
    assert train(model, tagged, "--format", "tagged")["positions"] == 8
    assert (
        chaintag("tag", "-m", model, "--format", "tagged", stdin="我们 喜欢\n").stdout
        == "我们/r 喜欢/v\n"
    )


def test_a_counted_dictionary_and_a_list_that_matches_nothing(published, tmp_path, model):
    write(tmp_path / "words", (published / "works/counted-dictionary.txt").read_bytes())
    flags = ["--format", "segmented", "-t", write(tmp_path / "t", 'U:%x[0,0|list "words"]\nB\n')]
    assert "matches nothing" not in train(model, "-", *flags, stdin="我们 喜欢 上海\n")["log"]
    assert weights_of(model)["lists"]["words"] == [r"喜欢\x09v", r"下雨\x09v", r"上海\x09ns"]
    assert "matches nothing" in train(model, "-", *flags, stdin="他们 也 是\n")["log"]


def test_labels_that_end_in_a_carriage_return(published, model):
    done = chaintag("import", published / "works/labels-end-in-cr.crfsuite-model", "-m", model)
    assert "carriage return" in done.stderr
    assert all(label == label.strip() for label in weights_of(model)["labels"])


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("label-first.bio", ["--label-column first"]),
        ("labels-split-at-spaces.txt", ["column 1", "tabs"]),
        ("no-labels.conllu", ["UPOS is empty in every row"]),
        ("words-a-line.txt", ["--format segmented"]),
        ("half-an-emoji.jsonl", [":1:", "\\ud83d"]),
        ("overlapping-spans.jsonl", [":1:", '[8, 16, "LOC"]', "--keep-longest"]),
        ("span-past-the-end.jsonl", [":1:", '[0, 9, "LOC"]']),
    ],
)
def test_a_refusal_names_the_way_out(published, model, name, parts):
    message = refusal("train", published / "refused" / name, "-m", model)
    assert all(part in message for part in parts), message


def test_other_refusals(published, entities):
    refused = published / "refused"
    assert "UPOS is empty" in refusal("eval", "-m", entities, refused / "no-labels.conllu")
    assert "--format text" in refusal("tag", "-m", entities, refused / "short-lines-of-text.txt")
    [rows] = converted(refused / "overlapping-spans.jsonl", "--keep-longest")
    assert [label for _, label in rows] == ["B-ORG", "I-ORG", "I-ORG", "I-ORG"]
    documents = "".join(f"doc1 w{i} X\n" for i in range(30)) + "\ndoc2 w Y\n"
    assert "--token-column" in refusal("convert", "-", stdin=documents)


def test_half_an_emoji_and_a_huge_id_cost_no_more_than_they_must(entities, serve):
    sequences = [{"id": 2**64, "text": "We"}, {"id": "\ud83d", "text": "\ud83d"}]
    over_http = serve("--models", entities).http("/v1/tag", {"sequences": sequences})[1]["results"]
    for good, bad in (tag_json(entities, sequences, status=1), over_http):
        assert (good["id"], good["labels"]) == (2**64, ["O"])
        assert bad["id"] == "\ud83d" and "\\ud83d" in bad["error"]


def test_other_compressors():
    text = b"a\tX\n\n" * 3
    for data in (
        subprocess.check_output([need_program("pzstd"), "-c"], input=text),
        subprocess.check_output([need_program("zstd"), "--long=31"], input=text),
        gzip.compress(text) + bytes(100_000),
    ):
        assert converted("-", stdin=data) == [[["a", "X"]]] * 3


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"PAR1\x15\x04", "Parquet"), (b"PK\3\4\x14\0", "xlsx"), (b"x\x9c\xed", ".spacy")],
)
def test_a_binary_file_is_named(start, name):
    message = refusal("convert", "-", stdin=start + bytes(range(256)))
    assert name in message and "--encoding" not in message


def test_every_tagged_row_is_as_wide_as_conlleval_needs(published, model):
    path = published / "same/constant-columns.conll"
    train(model, path)
    rows = [line.split() for line in chaintag("tag", "-m", model, path).stdout.splitlines()]
    assert {len(row) for row in rows} == {0, 5} and rows[0][-2:] == ["O", "O"]


def test_colons_with_a_model_from_crfsuite(tmp_path, model):
    trainer = need_module("pycrfsuite").Trainer(verbose=False)
    for name, label in (
        ("w=", "W"),
        ("t=12", "T"),
        ("u=a:b", "U"),
        ("u=a", "A"),
        ("x", "X"),
        ("x", "X"),
    ):
        trainer.append([[name]], [label])
    trainer.train(str(tmp_path / "other"))
    chaintag("import", tmp_path / "other", "-m", model)
    results = tag(model, "--format", "crfsuite", stdin="X\tw=:\n\nX\tt=12:30:45\n\nX\tu=a:b\n")
    assert [result["labels"] for result in results] == [["W"], ["T"], ["U"]]


def words_read(path, *flags):
    [read] = from_jsonl(chaintag("convert", path, *flags, "--output-format", "jsonl").stdout)
    return " ".join(map("/".join, zip(read["tokens"], read["labels"], strict=True)))


def test_a_bracket_that_opens_no_name_is_text(tmp_path):
    path = write(tmp_path / "a.txt", "[1]/CD [a/n b/n]nt [x/SYM\n")
    assert words_read(path, "--format", "tagged") == "[1]/CD a/n b/n [x/SYM"


def test_a_line_break_in_xml_parts_words(tmp_path):
    path = write(tmp_path / "a.xml", "<r><s><st>Main<br/>Street</st><lb/>here</s></r>")
    assert words_read(path) == "Main/B-st Street/I-st here/O"


def test_label_studios_other_controls(tmp_path):
    def task(*values):
        results = [{"id": "r", "value": {"start": 0, "end": 3} | value} for value in values]
        item = {"data": {"text": "Ada ran"}, "annotations": [{"result": results}]}
        return write(tmp_path / "a.json", json.dumps([item]))

    taxonomy = {"taxonomy": [["Person", "Poet"]]}
    assert words_read(task(taxonomy)) == "Ada/B-Poet ran/O"
    assert words_read(task({"hypertextlabels": ["PER"]})) == "Ada/B-PER ran/O"
    assert words_read(task({"labels": ["PER"]}, taxonomy)) == "Ada/B-PER ran/O"
    assert "overlap" in refusal("convert", task({"labels": ["PER", "POET"]}))


def test_a_header_past_the_limit_of_cells_is_named_as_that(tmp_path, entities):
    path = write(tmp_path / "wide.csv", "address" + ",x" * 20_000 + "\nBath\n")
    assert "limit of 20" in refusal("tag", "-m", entities, path, "--text-column", "address")
