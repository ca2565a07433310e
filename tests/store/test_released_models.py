"""Every later release must open these models and give their answers. Never make them again."""

from pathlib import Path

import pytest

from support.programs import from_jsonl, tag

KINDS = {
    "v1": "template word labels char vectors crfsuite",
    "v2": "learned sentences regex knowledge phrases runs grobid marks fields columns",
}


@pytest.mark.parametrize(
    "name", [f"{version}/{kind}" for version, kinds in KINDS.items() for kind in kinds.split()]
)
def test_a_released_model_gives_its_answers(name):
    model = Path(__file__).parent / f"{name}.ctag"
    cases = model.with_suffix(".jsonl")
    options = ["--sentences"] if model.stem == "sentences" else []
    results = tag(model, cases, "--marginals", *options)
    assert results
    for result, case in zip(results, from_jsonl(cases.read_text()), strict=True):
        expected = case["expected"]
        assert result["marginals"] == [
            pytest.approx(each, abs=1e-4) for each in expected.pop("marginals")
        ]
        found = result | {
            "spans": [[s["type"], s["start"], s["end"]] for s in result.get("spans", [])],
            "sentences": [[s["start"], s["end"]] for s in result.get("sentences", [])],
        }
        assert {key: found[key] for key in expected} == expected
