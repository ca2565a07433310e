"""CSV in, and fields out."""

import csv
import io

import pytest

from support.programs import chaintag, client, from_jsonl, refusal, tag_json, train, write

ADDRESSES = "8\tNumber\nMill\tStreet\nRd\tStreet\nDover\tCity\n\n=1+1\tNumber\nOak\tStreet\n\n" * 5


def rows_of(text, **dialect):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), **dialect))


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("scheme", ["none", "runs"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_column_becomes_fields(tmp_path, model, serve, scheme, separator):
    train(model, "-", "--scheme", scheme, stdin=ADDRESSES)
    given = [["Our list"], [], ["id", "Address", "city"], ["1", "8 Mill\nRd Dover", '=2, "x"']]
    given += [["2", "", " é "], [], ["3", "=1+1 Oak"]]
    path = write(tmp_path / "in.csv", "\ufeff" + table(given, delimiter=separator))
    flags = [path, "--text-column", "address"]
    chaintag("tag", "-m", model, *flags, "-o", tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text()
    assert written.startswith("\ufeff")
    assert rows_of(written, delimiter=separator) == [
        *given[:2],
        [*given[2], "Number", "Street", "City_tagged"],
        [*given[3], "8", "Mill\nRd", "Dover"],
        [*given[4], "", "", ""],
        [],
        [*given[6], "", "'=1+1", "Oak", ""],
    ]
    address = serve("--models", model).address
    assert client("tag", "--server", address, *flags).stdout == written


def test_fields_have_the_confidence_of_their_spans(entities):
    text = "We flew from Tokyo to Paris"
    flags = ["-m", entities, "--text-column", "note", "--confidence"]
    header, row = rows_of(chaintag("tag", *flags, stdin=f"n,note\n1,{text}\n").stdout)
    spans = tag_json(entities, [{"text": text}], "--confidence")[0]["spans"]
    found = dict(zip(header, row, strict=True))
    assert found["LOC"] == "Tokyo; Paris"
    assert found["LOC_confidence"] == "; ".join(f"{span['confidence']:.6f}" for span in spans)
    done = chaintag("tag", *flags, "--output-format", "jsonl", stdin=f"n,note\n1,{text}\n")
    assert from_jsonl(done.stdout)[0]["row"] == {"n": "1", "note": text}


def test_many_rows_keep_their_order(model):
    train(model, "-", stdin=ADDRESSES)
    given = [["id", "address"], *([str(i), "8 Mill\nRd"] for i in range(40_000))]
    done = chaintag("tag", "-m", model, "--text-column", 1, "--threads", 3, stdin=table(given))
    assert rows_of(done.stdout)[1:] == [[*row, "8", "Mill\nRd", ""] for row in given[1:]]


def test_a_table_of_tokens_gains_a_column(tmp_path, model):
    given = 'Satz,Wort,Etikett\n1,a,X\n1,",",Y\n2,a,X\n'
    path = write(tmp_path / "a.csv", given)
    assert "--token-column" in refusal("train", path, "-m", model)
    flags = ["--token-column", "wort", "--label-column", "Etikett", "--sequence-column", 0]
    assert train(model, path, *flags)["sequences"] == 2
    assert chaintag("tag", "-m", model, path).stdout == (
        'Satz,Wort,Etikett,predicted\n1,a,X,X\n1,",",Y,Y\n2,a,X,X\n'
    )


def test_tabs_with_a_header_and_no_quoting():
    done = chaintag(
        "convert", "-", "--output-format", "columns", stdin='word\ttag\n"\tO\na\tX\n\nb\tX\n'
    )
    assert done.stdout == '"\tO\na\tX\n\nb\tX\n\n'


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,address\n1,8 Mill Rd\n", [], "--text-column"),
        ("id,address\n1,8 Mill Rd\n", ["--text-column", "street"], '"id", "address"'),
        ("id,address\n1,a\n2,8 Mill Rd, Dover\n", ["--text-column", "address"], ":3: 3 cells"),
        ('id,address\n1,5" a\n2,"a" b\n3,"c"\n', ["--text-column", "address"], ":3: text follows"),
        ('id,address\n1,"a\n2,b\n', ["--text-column", "address"], ":2: a quotation mark"),
    ],
)
def test_a_bad_table_leaves_no_output(tmp_path, entities, text, flags, message):
    path, out = write(tmp_path / "a.csv", text), tmp_path / "out.csv"
    assert message in refusal("tag", "-m", entities, path, *flags, "-o", out)
    assert not out.exists()


@pytest.mark.parametrize("name", ["x.csv", "x.xml", "x.iob2"])
def test_an_extension_is_kept_or_refused(tmp_path, entities, name):
    assert "is named as" in refusal("tag", "-m", entities, "-o", tmp_path / name, stdin="We\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "first_cells"),
    [
        ('id\ttext\n1\t"We" flew\n2\tto "it"\n', [["1", '"We" flew'], ["2", 'to "it"']]),
        ("text\nWe flew\nto it, twice\n", [["We flew"], ["to it, twice"]]),
    ],
)
def test_text_that_was_never_put_in_quotes(entities, given, first_cells):
    done = chaintag("tag", "-m", entities, "--text-column", "text", stdin=given)
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if "\t" in given else {}
    assert [
        row[: len(first_cells[0])] for row in rows_of(done.stdout, **dialect)[1:]
    ] == first_cells


def test_where_sequences_end():
    given = "doc_id,sentence_id,word,tag\n1,0,a,X\n1,NA,b,X\n1,1,c,X\n2,1,d,X\n"
    found = from_jsonl(chaintag("convert", "-", stdin=given).stdout)
    assert [each["tokens"] for each in found] == [["a", "b"], ["c"], ["d"]]
