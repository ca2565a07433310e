"""Reads the public corpora."""

from pathlib import Path
from xml.etree import ElementTree

from harness import read_columns

Labelled = list[tuple[list[str], list[str]]]
"""Each sequence's tokens and labels."""


def from_columns(path: Path) -> Labelled:
    return [([row[0] for row in rows], [row[-1] for row in rows]) for rows in read_columns(path)]


def from_treebank(path: Path) -> Labelled:
    blocks = path.read_text().strip().split("\n\n")
    tables = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    words = [[row for row in rows if row[0].isdigit()] for rows in tables]
    return [([row[1] for row in rows], [row[3] for row in rows]) for rows in words]


def from_segmented(path: Path) -> Labelled:
    def marks(word: str) -> str:
        return "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E"

    lines = [line.split() for line in path.read_text().strip().split("\n")]
    return [([*"".join(words)], [*"".join(map(marks, words))]) for words in lines]


def to_columns(sequences: Labelled, path: Path) -> Path:
    rows = ("".join(map("{}\t{}\n".format, *each)) + "\n" for each in sequences)
    path.write_text("".join(rows))
    return path


def from_xml(path: Path) -> Labelled:
    """Each word between spaces has the name of its element."""
    records = [
        [(word, field.tag) for field in record for word in (field.text or "").split()]
        for record in ElementTree.parse(path).getroot()
    ]
    return [([word for word, _ in each], [label for _, label in each]) for each in records]
