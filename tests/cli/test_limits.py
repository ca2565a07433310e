"""Just past each stated limit there is a clear refusal, with little memory and processor time."""

import gzip
import json
import resource

import pytest

from support.programs import PLAIN, SANITIZED, chaintag, refusal, tag_json, train, write

ROW = "a X\n"


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))


def refused(*args, **settings):
    return refusal(*args, preexec_fn=capped, **settings)


def swelling(text, mebibytes):
    return gzip.compress(text * ((1 << 24) // len(text))) * (mebibytes // 16 + 1)


def weight_file(labels):
    return {"labels": [f"L{i}" for i in range(labels)], "template": ["U:%x[0,0]"]}


TEMPLATES = {
    "100 positions away": "U%x[101,0]",
    "1000 columns": "U%x[0,1000]",
    "2000 lines": "U\n" * 2001,
    "32 macros": "U" + "%x[0,0]" * 33,
    "16 steps": "U%x[0,0" + "|lower" * 17 + "]",
    "2000 different steps": "".join(f"U%x[0,0|prefix {i}|lower]\n" for i in range(1, 1002)),
    "32 tokens": 'U%x[0,0|list "long"]',
}


@pytest.mark.parametrize("limit", TEMPLATES)
def test_templates(tmp_path, model, limit):
    write(tmp_path / "long", "a " * 33)
    template = write(tmp_path / "t", TEMPLATES[limit])
    assert f"limit of {limit}" in refused("train", "-", "-t", template, "-m", model, stdin=ROW)


DATA = {
    "4096. Are they in another column": ("columns", "".join(f"{i} L{i}\n" for i in range(4097))),
    "500 bytes": ("columns", "a " + "L" * 501),
    "1000.": ("columns", "a " * 1001 + "X"),
    "65536": ("jsonl", json.dumps({"vectors": [[0] * 65537], "labels": ["X"]})),
    "64": ("jsonl", '{"labels": ["X"], "features": [' + '{"a":' * 63 + "1" + "}" * 63 + "]}"),
}


@pytest.mark.parametrize("limit", DATA)
def test_training_data(model, limit):
    form, text = DATA[limit]
    assert f"limit of {limit}" in refused("train", "-", "--format", form, "-m", model, stdin=text)


@pytest.mark.parametrize("form", ["columns", "jsonl"])
def test_a_compressed_file_that_swells(entities, form):
    data = swelling(b"a", 16_000)
    assert "limit of 256 MiB" in refused("tag", "-m", entities, "--format", form, stdin=data)


def test_an_imported_model(tmp_path, model):
    weights = write(tmp_path / "w.json", json.dumps(weight_file(4097)))
    assert "limit of 4096" in refused("import", weights, "-m", model)


@pytest.mark.parametrize(
    ("flags", "length"),
    [(["--edge-marginals"], 1112), (["--nbest", 1000], 10**5), (["--marginals"], 10**6)],
)
def test_a_small_request_for_a_huge_answer(tmp_path, model, flags, length):
    chaintag("import", write(tmp_path / "w.json", json.dumps(weight_file(300))), "-m", model)
    [result] = tag_json(model, [{"tokens": ["a"] * length}], *flags, status=1, preexec_fn=capped)
    assert "past the limit of" in result["error"]


def test_the_number_of_paths(entities):
    assert "1000" in refused("tag", "-m", entities, "--nbest", 1001, status=None)


def test_the_most_labels_and_the_longest_label_work(model):
    labels = [f"L{i}" for i in range(4095)] + ["L" * 500]
    data = "".join(f"{i} {label}\n\n" for i, label in enumerate(labels))
    template = write(model.with_name("t"), "U:%x[0,0]\n")
    train(model, "-", "-t", template, "--no-start-stop", "--max-iterations", 1, stdin=data)
    assert tag_json(model, [{"tokens": ["4095"]}])[0]["labels"] == labels[-1:]


def test_a_template_that_swells(tmp_path, model):
    template = write(tmp_path / "t", swelling(b"#", 512))
    assert "limit of 512 MiB" in refusal("train", "-", "-t", template, "-m", model, stdin=ROW)


def test_a_weight_file_that_swells(tmp_path, model):
    weights = write(tmp_path / "w.json.gz", gzip.compress(b'{"labels": ') + swelling(b" ", 2048))
    assert "limit of 2 GiB" in refusal("import", weights, "-m", model)


def test_a_small_model_whose_rows_would_be_huge(tmp_path, model):
    """Each of 600 lines shares every weight."""
    weights = weight_file(1) | {"template": [f"U:%x[0,0|prefix {i + 1}]" for i in range(600)]}
    weights["states"] = {f"U:{i}": {"L0": 1} for i in range(5000)}
    path = write(tmp_path / "w.json", json.dumps(weights))
    assert "lines of the template share each weight" in refused("import", path, "-m", model)


def test_a_model_whose_rows_would_be_past_their_limit(tmp_path, model):
    """Each feature has a dense row of 4,096 cells for each of 64 lines."""
    weights = weight_file(4096) | {"template": [f"U:%x[0,0|prefix {i + 1}]" for i in range(64)]}
    row = dict.fromkeys(weights["labels"][:586], 1)
    weights["states"] = {f"U:{i}": row for i in range(2**31 // 4096 // 64)}
    path = write(tmp_path / "w.json", json.dumps(weights, separators=(",", ":")))
    assert "limit of 8 GiB" in refused("import", path, "-m", model)


def test_a_small_model_whose_export_would_be_huge(tmp_path, model):
    template = write(tmp_path / "t", "U" * 2**16 + "%x[0,0]\n")
    data = "".join(f"{i} L{i % 2}\n\n" for i in range(2**16))
    train(model, "-", "-t", template, *PLAIN, "--max-iterations", 1, stdin=data)
    flags = ["--to", "crfsuite", "--without-template", "--output", tmp_path / "out"]
    assert "limit of 4 GiB" in refused("export", "-m", model, *flags)


def test_a_sequence_whose_scores_would_be_huge(model):
    data = "".join(f"a L{i % 4096}\n" for i in range(530_000))
    template = write(model.with_name("t"), "U:%x[0,0]\n")
    flags = ["-t", template, "--threads", 1, "--max-memory", "1000G", "--label-column", "last"]
    assert "limit of 8 GiB of scores" in refused("train", "-", *flags, "-m", model, stdin=data)
