"""What tests/recipes/run.sh runs, with the wheels installed."""

import dataclasses
import os
import sys
import sysconfig
from pathlib import Path

import datasets
import jsonschema
import nbclient
import nbformat
import openapi_spec_validator
import pandas
import pytest

import chaintag
from support.programs import EXAMPLES, ROOT, from_jsonl, read_columns, run, tag_json

RECIPES = EXAMPLES / "recipes"
TEXT = "Ada Lovelace \U0001f600 visited Paris."
FOUND = "PER\tAda Lovelace\nLOC\tParis\n"
SENTENCES = read_columns((EXAMPLES / "entities/train.txt").read_text())


@pytest.fixture
def table(tmp_path):
    texts = [" ".join(row[0] for row in rows) for rows in SENTENCES] * 10 + [TEXT, "", None]
    frame = pandas.DataFrame({"n": range(len(texts)), "text": texts})
    (tmp_path / "in").mkdir()
    for part in range(4):
        frame[part::4].to_parquet(tmp_path / f"in/{part}.parquet", index=False)
    return texts


def check_rows(rows, texts, model):
    *rows, missing = sorted(rows, key=lambda row: row["n"])
    assert "expected text" in missing["error"]
    expected = tag_json(model, [{"text": text} for text in texts[:-1]], "--confidence")
    for row, result in zip(rows, expected, strict=True):
        assert (list(row["tokens"]), list(row["labels"])) == (result["tokens"], result["labels"])
        assert list(row["confidence"]) == pytest.approx(result["confidence"], abs=1e-6)
        assert [(s["type"], s["text"], list(s["offsets"])) for s in row["spans"]] == [
            (s["type"], s["text"], s["offsets"]) for s in result["spans"]
        ]


def test_spark(tmp_path, table, entities):
    local = ["--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    env = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    folders = [tmp_path / "in", tmp_path / "out"]
    run("spark-submit", *local, RECIPES / "on_spark.py", entities, *folders, env=env, cwd=tmp_path)
    check_rows(pandas.read_parquet(tmp_path / "out").to_dict("records"), table, entities)


def test_dask(tmp_path, table, entities):
    run(sys.executable, RECIPES / "on_dask.py", entities, tmp_path / "in", tmp_path / "out")
    rows = [row for part in (tmp_path / "out").iterdir() for row in from_jsonl(part.read_text())]
    check_rows(rows, table, entities)


def test_spacy(entities):
    assert run(sys.executable, RECIPES / "spacy_component.py", entities, TEXT).stdout == FOUND


@pytest.mark.parametrize(
    "command",
    [
        ["node", RECIPES / "tag.mjs"],
        ["java", "-cp", "/usr/share/java/gson.jar", RECIPES / "Tag.java"],
    ],
)
def test_other_languages(entities, serve, command):
    url = f"http://127.0.0.1:{serve('--models', entities).http_port}"
    assert run(*command, url, TEXT, env=os.environ | {"LC_ALL": "C.UTF-8"}).stdout == FOUND


def test_the_servers_replies_fit_its_openapi_description(entities, serve):
    server = serve("--models", entities)
    description = server.http("/openapi.json")[1]
    openapi_spec_validator.validate(description)
    schemas = description["components"]["schemas"]

    def check(name, value):
        jsonschema.validate(value, description | {"$ref": f"#/components/schemas/{name}"})

    defaults = dataclasses.asdict(chaintag.Options())
    assert schemas["Options"]["properties"].keys() == defaults.keys()
    options = {name: True for name, value in defaults.items() if value is False}
    sequence = {"id": 1, "text": "We saw Paris", "labels": [*"OOO"], "allowed": [["O"], None, None]}
    seen = set()
    for request in (
        {
            "sequences": [sequence, {"tokens": []}, {"vectors": [[1]]}],
            "options": options | {"sentences": False, "nbest": 2},
        },
        {"sequences": [{"text": TEXT}], "options": {"sentences": True}},
    ):
        check("TagRequest", request)
        check("TagResponse", reply := server.http("/v1/tag", request)[1])
        seen.update(*reply["results"])
    assert seen | {"multiword_tokens"} == schemas["Result"]["properties"].keys()
    check("Model", server.models()[0])
    check("Error", server.http("/v1/tag", {})[1])


def test_a_hugging_face_dataset():
    names = sorted({row[1] for rows in SENTENCES for row in rows})
    data = datasets.Dataset.from_dict(
        {
            "tokens": [[row[0] for row in rows] for rows in SENTENCES],
            "ner_tags": [[names.index(row[1]) for row in rows] for rows in SENTENCES],
        }
    ).cast_column("ner_tags", datasets.Sequence(datasets.ClassLabel(names=names)))
    crf = chaintag.CRF().fit(data, "ner_tags")
    assert crf.predict(data) == [[row[1] for row in rows] for rows in SENTENCES]
    assert crf.score(data, "ner_tags") == 1


def test_a_notebook_shows_progress_and_draws_spans(tmp_path):
    code = (
        f"import chaintag; chaintag.train({str(EXAMPLES / 'entities/train.txt')!r}).tag({TEXT!r})"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    *printed, drawn = notebook.cells[0].outputs
    assert "iteration 1: objective" in "".join(each["text"] for each in printed)
    assert "<bdi>Ada Lovelace</bdi>" in drawn["data"]["text/html"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_wheels_work_alone_in_either_order(tmp_path, order):
    run(sys.executable, "-m", "venv", tmp_path)
    for wheel in sorted((ROOT / "build/wheels").iterdir())[::order]:
        run(tmp_path / "bin/pip", "install", "--no-index", "--no-deps", wheel)
    run(
        tmp_path / "bin/chaintag",
        "train",
        EXAMPLES / "entities/train.txt",
        "-m",
        tmp_path / "m.ctag",
    )
    code = "import chaintag; print(chaintag.load('m.ctag').tag('We saw Paris').labels[2])"
    assert run(tmp_path / "bin/python", "-c", code, cwd=tmp_path).stdout == "B-LOC\n"


def test_the_engine_needs_only_the_runtimes_of_the_system():
    package = Path(sysconfig.get_path("platlib")) / "chaintag_engine"
    for binary in (*package.glob("*.so"), package / "bin/chaintag"):
        libraries = [line.split() for line in run("ldd", binary).stdout.splitlines()]
        outside = {each[0] for each in libraries if len(each) > 2 and "_engine.libs" not in each[2]}
        assert (
            {"libc"}
            <= {name.partition(".")[0] for name in outside}
            <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++", "libz"}
        )
