import gzip
import json
import os
import subprocess

import pytest

from support.programs import (
    BIN,
    EXAMPLES,
    chaintag,
    evaluate,
    need_program,
    refusal,
    tag,
    tag_json,
    train,
    weights_of,
    write,
)

CONLLU = """\
# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\t{}\t{}\t_\t3\taux\t_\t_
2\tn't\tnot\t{}\t{}\t_\t3\tadvmod\t_\t_
2.1\tyou\t_\t_\t_\t_\t_\t_\t3:nsubj\t_
3\tgo\tgo\t{}\t{}\t_\t0\troot\t_\tSpaceAfter=No

"""
TAGS = ["AUX", "VBP", "PART", "RB", "VERB", "VB"]


@pytest.fixture
def inputs(shared):
    return shared / "inputs"


def learned(model):
    return {key: value for key, value in weights_of(model).items() if key != "input"}


def test_files_as_people_save_them_read_like_a_clean_one(inputs, tmp_path, model):
    report = train(model, inputs / "clean.txt")
    assert (report["sequences"], report["positions"], len(report["labels"])) == (3, 15, 4)
    clean = (inputs / "clean.txt").read_bytes()
    zstd = subprocess.check_output([need_program("zstd")], input=clean)
    made = {
        "a.txt.gz": gzip.compress(clean[:50]) + gzip.compress(clean[50:]),
        "a.zst": zstd,
        "cr.txt": clean.replace(b"\n", b"\r"),
        "aligned.txt": clean.replace(b" ", b" \t\t"),
    }
    files = [*(inputs / "same").iterdir(), *(write(tmp_path / n, b) for n, b in made.items())]
    other = tmp_path / "other.ctag"
    for path in files:
        train(other, path)
        assert learned(other) == learned(model), path
        assert tag(model, path, "--confidence") == tag(model, inputs / "clean.txt", "--confidence")
    assert "3 comments skipped" in train(other, inputs / "same/comments.txt")["log"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("ideographic-space-token.txt", ["B", "E", "S", "S"]),
        ("spaces-inside-tokens.txt", ["PROPN", "ADV", "ADJ"]),
        ("odd-labels.txt", [":", "nmod:poss", "名词", "@"]),
        ("colons.crfsuite", ["A", ":", "nmod:poss"]),
        ("one-token.txt", ["X"]),
    ],
)
def test_odd_files_come_back_with_their_labels(inputs, model, name, labels):
    train(model, inputs / "works" / name)
    assert [result["labels"] for result in tag(model, inputs / "works" / name)] == [labels]


def test_other_odd_files(inputs, model):
    works = inputs / "works"
    train(model, works / "one-label.txt")
    assert [r["confidence"] for r in tag(model, works / "one-label.txt", "--confidence")] == [
        [1, 1],
        [1],
    ]
    train(model, works / "colons.crfsuite")
    names = {"url=http://example.org", "time=12:30", "len", "w=:", "path=C:\\\\tmp", "w=her"}
    assert set(weights_of(model)["states"]) == names
    as_json = {"features": [{"url=http://example.org": 1, "time=12": "30", "len": 2.5}]}
    line = (works / "colons.crfsuite").read_text().split("\n")[0]
    assert tag(model, "--format", "crfsuite", "--marginals", stdin=line) == tag_json(
        model, [as_json], "--marginals"
    )
    train(model, works / "negative-values.crfsuite")
    assert weights_of(model)["states"]["temp"]["cold"] < 0
    assert train(model, works / "empty-sequences.jsonl")["sequences"] == 1
    assert [r["labels"] for r in tag(model, works / "empty-sequences.jsonl")] == [[], ["X", "Y"]]
    train(model, inputs / "clean.txt", "-t", works / "bom-and-crlf.template")
    weights = weights_of(model)
    assert {"U0:runs", "U1:NNP"} <= set(weights["states"]) and weights["transitions"]
    train(model, works / "spaces-inside-tokens.txt")
    assert chaintag("tag", "-m", model, stdin="Hà Nội\nrất\n").stdout == "Hà Nội\tPROPN\nrất\tADV\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing-label.txt", ":3: 2 columns, but earlier rows have 3"),
        ("latin1.txt", ":1: this is not valid UTF-8. Name its encoding with --encoding"),
        ("only-blank-lines.txt", ": no sequences"),
        ("nan.crfsuite", ':2: the value of "x:nan" is not a finite number'),
        ("labels-too-few.jsonl", ":2: labels are given for 1 position, but the sequence has 2"),
        ("reads-the-label.template", ":2: it reads column 2"),
        ("unclosed-macro.template", ":2: a macro is not closed"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(inputs, model, name, message):
    path = inputs / "refused" / name
    args = [inputs / "clean.txt", "-t", path] if name.endswith("template") else [path]
    assert f"{path}{message}" in refusal("train", *args, "-m", model)
    assert not model.exists()


def test_other_encodings_and_published_corpora(shared, inputs, model):
    train(model, inputs / "refused/latin1.txt", "--encoding", "latin1")
    assert "Uword:José" in weights_of(model)["states"]
    for name in ("JapaneseNE", "basenp", "chunking", "seg"):
        folder = shared / "data/crfpp-examples" / name
        flags = ["--encoding", "euc-jp"] if name == "JapaneseNE" else []
        train(model, folder / "train.data", "-t", folder / "template", *flags)
        assert evaluate(model, folder / "test.data", *flags)["accuracy"] > 0.75


def test_an_error_deep_in_a_file_has_the_right_line(entities):
    text = "a\tO\nb\tO\n\n" * 40000
    for bad, cause in ((b"c\n", "1 column"), (b"\xff\tO\n", "this is not valid UTF-8")):
        message = refusal("tag", "-m", entities, "--threads", 3, stdin=text.encode() + bad)
        assert f"standard input:120001: {cause}" in message
    assert "cut short" in refusal("tag", "-m", entities, stdin=gzip.compress(text.encode())[:-9])


@pytest.mark.parametrize(("flags", "field"), [([], 0), (["--label-column", "xpos"], 1)])
def test_conllu_keeps_all_but_the_label(tmp_path, model, flags, field):
    train(model, write(tmp_path / "a.conllu", CONLLU.format(*TAGS) * 3), *flags)
    blank = ["_" if index % 2 == field else name for index, name in enumerate(TAGS)]
    tagged = chaintag("tag", "-m", model, write(tmp_path / "b.conllu", CONLLU.format(*blank)))
    assert tagged.stdout == CONLLU.format(*TAGS)


def test_iob2_and_crfsuite_keep_their_form(tmp_path, model):
    text = "# sent_id = 1\n1\tOslo\t{}\t-\tsecret\n2\tis\tO\t-\t-\n\n"
    train(model, write(tmp_path / "a.iob2", text.format("B-LOC") * 3))
    assert "secret" not in json.dumps(weights_of(model))
    tagged = chaintag("tag", "-m", model, "--format", "iob2", stdin=text.format("O"))
    assert tagged.stdout == text.format("B-LOC")
    train(model, write(tmp_path / "a.crfsuite", "@weight:2\nA\tx\nB\ty:2\n\n" * 3))
    for given in ("B\tx\nB\ty:2\n", "x\ny:2\n"):
        assert (
            chaintag("tag", "-m", model, "--format", "crfsuite", stdin=given).stdout
            == "A\tx\nB\ty:2\n"
        )


def test_columns_gain_a_last_column_and_keep_the_rest(model):
    train(model, "-", "--label-column", 0, stdin="N dogs s\nV bark -\n\n" * 3)
    given = "-DOCSTART- x y\n\n# id = 1\nV  dogs s\nV  bark -\n\n\n"
    expected = "-DOCSTART- x y O\n\n# id = 1\nV  dogs s N\nV  bark - V\n\n\n"
    assert chaintag("tag", "-m", model, stdin=given).stdout == expected
    assert chaintag("tag", "-m", model, stdin="dogs s\n").stdout == "dogs s N\n"
    [row] = chaintag("tag", "-m", model, "--confidence", stdin="dogs s\n").stdout.splitlines()
    [result] = tag(model, "--confidence", stdin="dogs s\n")
    assert row == f"dogs s N {result['confidence'][0]:.6f}"


def test_input_that_is_plainly_something_else_is_refused(entities, model):
    prose = (EXAMPLES / "entities/sentences.txt").read_text()
    assert "--format text" in refusal("tag", "-m", entities, stdin=prose)
    train(model, "-", stdin="dogs NNS B-NP\nbark VBP B-VP\nloudly RB O\n")
    assert "--format text" in refusal("tag", "-m", model, stdin=prose)
    assert "holds the model's labels" in refusal("tag", "-m", model, stdin="a B-NP\nb O\nc O\n")
    assert "should be the label" in refusal("tag", "-m", model, stdin="we saw it\nit was big\n")
    assert "1 further column" in refusal("tag", "-m", model, "--format", "text", stdin=prose)


def test_a_label_never_seen_in_training_is_kept_and_is_an_error(tmp_path, entities):
    path = write(tmp_path / "a.txt", "We\tO\nflew\tB-NEW\n")
    assert chaintag("tag", "-m", entities, path).stdout == "We\tO\tO\nflew\tB-NEW\tO\n"
    found = evaluate(entities, path)
    assert found["accuracy"] == 0.5
    assert found["confusions"] == [{"known": "B-NEW", "predicted": "O", "count": 1}]


def test_a_bad_json_line_keeps_its_place(entities):
    lines = '{"id": 7, "tokens": [1]}\n{"text": NaN}\n{"id": "c", "text": "We", "source": [1]}\n'
    first, second, third = tag(entities, "--format", "jsonl", stdin=lines, status=1)
    assert first == {"id": 7, "error": "tokens: expected a string, but found 1"}
    assert "NaN" in second["error"]
    assert (third["id"], third["source"], third["labels"]) == ("c", [1], ["O"])


def test_offsets_point_into_the_text_as_sent(entities):
    text = "😀  Zoë met Alan   Turing."
    [result] = tag_json(entities, [{"text": text}])
    assert [text[a:b] for a, b in result["offsets"]] == result["tokens"]
    assert [text.encode()[a:b].decode() for a, b in result["byte_offsets"]] == result["tokens"]
    assert (
        result["spans"][-1]["text"]
        == text[slice(*result["spans"][-1]["offsets"])]
        == "Alan   Turing"
    )


def test_a_million_positions_and_a_megabyte_token(entities):
    flags = ["--marginals", "--marginal-threshold", 1e-3, "--confidence"]
    text = "We flew to Tokyo . " * 200_000
    long, wide = tag_json(entities, [{"text": text}, {"text": "x" * 2**20}], *flags)
    assert len(long["labels"]) == 1_000_000 and len(wide["labels"]) == 1
    assert all(0.99 < sum(each.values()) < 1.0001 for each in long["marginals"])
    assert (
        "limit of 1000000 positions"
        in tag_json(entities, [{"text": text + "x"}], status=1)[0]["error"]
    )


def test_odd_paths_and_a_decimal_comma(tmp_path):
    path = write(tmp_path / "schön hier/a b.crfsuite", "A\tx:1.5\nB\tx:-0.5\n")
    german = os.environ | {"LC_ALL": "de_DE.UTF-8"}
    train(path.with_suffix(".ctag"), path, "--l2", "0.5", env=german)
    assert tag(path.with_suffix(".ctag"), path, env=german)[0]["labels"] == ["A", "B"]


def test_a_pipe_is_answered_sequence_by_sequence(entities):
    command = [BIN / "chaintag", "tag", "-m", entities]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as process:
        for _ in range(3):
            process.stdin.write("We\n\n")
            assert process.stdout.readline() + process.stdout.readline() == "We\tO\n\n"


def test_files_do_not_run_together(tmp_path, entities):
    path = write(tmp_path / "a.txt", "We")
    assert chaintag("tag", "-m", entities, path, path).stdout == "We\tO\n\nWe\tO\n"


def test_empty_cells_never_shift_silently(model):
    assert ":2: other cells are empty" in refusal(
        "train", "-", "-m", model, stdin="a\tX\t\tB\nb\t\tY\tC\n"
    )
    crfsuite = ["--format", "crfsuite", "-m", model]
    assert "is empty" in refusal("train", "-", *crfsuite, stdin="A\ta\n\tb\tc\n")
    chaintag("train", "-", *crfsuite, stdin="A\ta\n\nB\tb\n")
    assert chaintag("tag", *crfsuite, stdin="\tb\tc\n").stdout == "B\tb\tc\n"


def test_an_interrupted_job_leaves_no_file(tmp_path, entities):
    command = [BIN / "chaintag", "tag", "-m", entities, "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=-1) as job:
        job.stdin.write(b"We\n\n" * 100_000)
        job.terminate()
        job.wait()
    assert not list(tmp_path.iterdir())


ROWS = [(f"w{i}", "B-X" if i % 7 else "O") for i in range(1, 150)]


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("{label}\tw={word}\tlen:2", "--format crfsuite"),
        ("{word},{label}", "--format csv"),
        ("{word};{label}", "--format csv"),
        ('"{word}"\t"{label}"', "--format csv"),
        ("{label}\t{word}", "--label-column"),
    ],
)
def test_another_format_is_not_taken_for_columns(entities, model, row, advice):
    text = "".join(row.format(i=i, word=w, label=y) + "\n" for i, (w, y) in enumerate(ROWS, 1))
    assert advice in refusal("train", "-", "-m", model, stdin=text)
    assert advice in refusal("tag", "-m", entities, stdin=text)


def test_a_stray_label_is_named(model):
    text = "Ada\tB-PER\nKing\tI-PER\nran\tO\n"
    log = train(model, "-", stdin="wort\ttag\n" + text)["log"]
    assert 'standard input:1: the label "tag" does not fit the bio scheme' in log
    assert "U+00A0" in refusal("train", "-", "-m", model, stdin=text + "off\tO\u00a0\n")


def test_joined_files_lose_their_marks(entities):
    results = tag(entities, "--format", "text", stdin="\ufeffWe\n" * 3)
    assert [result["tokens"] for result in results] == [["We"]] * 3


def test_output_paths_mean_what_they_say(tmp_path, entities):
    flags = ["tag", "-m", entities, "-o"]
    assert chaintag(*flags, "-", stdin="We\n", cwd=tmp_path).stdout == "We\tO\n"
    chaintag(*flags, tmp_path / "a.jsonl", stdin="We\n")
    assert json.loads((tmp_path / "a.jsonl").read_text())["labels"] == ["O"]
    assert "not compressed" in refusal(*flags, tmp_path / "a.gz", status=2)
    data = write(tmp_path / "data.txt", "a X\n")
    assert "would destroy it" in refusal("train", "--model", data, "-", stdin="b Y\n")
    assert data.read_text() == "a X\n"


def test_text_that_starts_like_the_mark_of_utf7(entities):
    assert chaintag("tag", "-m", entities, stdin="+/v8+AGE-\n").stdout.startswith("+/v8+AGE-")
