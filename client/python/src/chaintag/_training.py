"""Training in this process."""

import json
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

from chaintag._engine import Log, as_flags, native, usual_threads
from chaintag._inputs import as_input, is_table, sequences_in
from chaintag._local import FilePath, LocalModel
from chaintag._types import ChaintagError, Input

Example = tuple[Input, Any, float]
"""A sequence, its labels unless it holds them, and its weight."""


def train(
    data: FilePath | Iterable[Any],
    labels: Iterable[Any] | str | None = None,
    *,
    dev: FilePath | Iterable[Any] | None = None,
    dev_labels: Iterable[Any] | str | None = None,
    verbose: bool | None = None,
    **flags: Any,
) -> LocalModel:
    """Does what `chaintag train` does, and gives the model.

    `data` is a file, a list of files, or sequences. `labels` has a list for each sequence: a label
    for each position or, for raw text, spans such as `(0, 3, "PER")`. For a table, it may name the
    column. The other keywords are the command's flags: `model="ner.ctag"`, `l2=0.1`,
    `sentences=False`. Progress shows in a notebook or a terminal, or as `verbose` says.
    """
    files, examples = files_or_examples(data, labels)
    dev_files, dev_examples = ([], []) if dev is None else files_or_examples(dev, dev_labels)
    if len(dev_files) > 1:
        raise ValueError("dev takes one file")
    if dev_files:
        flags["dev"] = dev_files[0]
    return run(files, examples, dev_examples, verbose, flags)


def files_or_examples(
    data: FilePath | Iterable[Any], labels: Iterable[Any] | str | None
) -> tuple[list[Any], list[Example]]:
    if isinstance(data, str | os.PathLike):
        if labels is not None:
            raise ValueError("a file holds its own labels; to name their column, give label_column")
        return [data], []
    if labels is None and isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        return list(data), []
    return [], read_examples(data, labels)


def command_line(files: list[FilePath], flags: Mapping[str, Any]) -> list[str]:
    threads = usual_threads() if flags.get("threads") is None else flags["threads"]
    words = as_flags({**flags, "threads": threads})
    return [*words, "--", *(os.fspath(file) for file in files)] if files else words


def run(
    files: list[FilePath],
    examples: list[Example],
    dev: list[Example],
    verbose: bool | None,
    flags: dict[str, Any],
) -> LocalModel:
    log = Log(verbose)
    objectives: list[float] = []

    def note(stage: str, iteration: int, objective: float, text: str) -> None:
        if not stage:
            objectives.append(objective)
        log.progress(iteration, text)

    compiled, report = native().train(command_line(files, flags), examples, dev, log, note)
    model = LocalModel(compiled, flags.get("threads"))
    model.report = json.loads(report) | {"objectives": objectives}
    return model


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def labels_in(data: Any, labels: Iterable[Any] | str) -> Iterable[Any]:
    """A table's column gets the names that a Hugging Face dataset has for its numbers."""
    if not isinstance(labels, str):
        return labels
    if not is_table(data):
        raise TypeError("labels must be a list for each sequence, or name a column of a table")
    column: Iterable[Any] = data[labels]
    kind = data.features[labels] if hasattr(data, "column_names") else None
    names = getattr(getattr(kind, "feature", None), "names", None)
    if names is None:
        return column
    # A number below 0 is the mark of a position with no label.
    return [[names[operator.index(each)] if each >= 0 else None for each in row] for row in column]


def read_examples(data: Iterable[Any], labels: Iterable[Any] | str | None) -> list[Example]:
    if labels is None and is_table(data):
        raise TypeError("name the table's column of labels")
    sequences = list(sequences_in(data))
    known = [None] * len(sequences) if labels is None else list(labels_in(data, labels))
    if len(known) != len(sequences):
        raise ValueError(f"there are {len(sequences)} sequences, but labels for {len(known)}")
    examples: list[Example] = []
    for value, own in zip(sequences, known, strict=True):
        try:
            weight = float(value.get("weight", 1)) if isinstance(value, Mapping) else 1.0
            examples.append((as_input(value), own, weight))
        except (TypeError, ValueError) as error:
            raise ChaintagError(f"sequences:{len(examples) + 1}: {error}") from error
    return examples
