"""Every later release must open the models in v1/ and give their answers. Never make them again."""

from pathlib import Path

import pytest

from support.programs import from_jsonl, tag

FOLDER = Path(__file__).with_name("v1")


@pytest.mark.parametrize("name", ["template", "word", "labels", "char", "vectors", "crfsuite"])
def test_a_version_1_model_gives_its_answers(name):
    cases = FOLDER / f"{name}.jsonl"
    results = tag(FOLDER / f"{name}.ctag", cases, "--marginals")
    for result, case in zip(results, from_jsonl(cases.read_text()), strict=True):
        assert result["labels"] == case["expected"]["labels"]
        assert result["marginals"] == [
            pytest.approx(each, abs=1e-4) for each in case["expected"]["marginals"]
        ]
