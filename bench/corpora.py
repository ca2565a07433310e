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


def treebank_texts(path: Path) -> list[str]:
    lines = path.read_text().split("\n")
    return [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]


def from_xml(path: Path) -> Labelled:
    """Each word between spaces has the name of its element."""
    records = [
        [(word, field.tag) for field in record for word in (field.text or "").split()]
        for record in ElementTree.parse(path).getroot()
    ]
    return [([word for word, _ in each], [label for _, label in each]) for each in records]
