"""An output destroys no input, and holds the format that was asked for."""

import pytest

from support.programs import refusal, write


@pytest.mark.parametrize(
    "command", [["convert", "-o"], ["tag", "-o"], ["suggest", "-o"], ["eval", "--html"]]
)
def test_brats_text_is_an_input(tmp_path, entities, command):
    text = write(tmp_path / "a.txt", "We saw Paris\n")
    spans = write(tmp_path / "a.ann", "T1\tLOC 7 12\tParis\n")
    model = [] if command[0] == "convert" else ["-m", entities]
    assert "also an input" in refusal(*command, text, spans, *model)
    assert text.read_text() == "We saw Paris\n"


@pytest.mark.parametrize("command", [["tag", "-o"], ["eval", "--html"]])
def test_the_phrases_are_an_input(tmp_path, entities, command):
    phrases = write(tmp_path / "p.txt", "Bath\tLOC\n")
    flags = ["-m", entities, "--phrases", phrases]
    assert "also an input" in refusal(*command, phrases, "-", *flags, stdin="Bath\tB-LOC\n")
    assert phrases.read_text() == "Bath\tLOC\n"


def test_json_is_not_written_in_place_of_another_format(tmp_path, entities):
    treebank = write(tmp_path / "in.conllu", "1\tBath" + "\t_" * 8 + "\n\n")
    flags = ["-m", entities, treebank]
    assert "write JSONL" in refusal("tag", *flags, "--output-format", "conllu", "--confidence")
    assert "named as csv" in refusal("suggest", *flags, "-o", tmp_path / "next.csv")
