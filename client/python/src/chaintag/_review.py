"""What is wrong with a model and its data. Each does what its command does, takes that command's
flags as keywords, and gives what its JSON holds.
"""

import json
import os
from collections.abc import Iterable
from typing import Any

from chaintag._engine import Log, native
from chaintag._inputs import sequences_in
from chaintag._local import FilePath, LocalModel, load
from chaintag._training import command_line, files_or_examples, read_examples

Data = FilePath | Iterable[Any]
Labels = Iterable[Any] | str | None


def _compiled(model: LocalModel | FilePath) -> Any:
    return (model if isinstance(model, LocalModel) else load(model))._compiled


def evaluate(
    model: LocalModel | FilePath,
    data: Data,
    labels: Labels = None,
    *,
    against: LocalModel | FilePath | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """`data` and `labels` are as for `train`. For more, give `mistakes=True` or `html=path`."""
    files, examples = files_or_examples(data, labels)
    other = None if against is None else _compiled(against)
    words = command_line(files, flags)
    return dict(json.loads(native().evaluate(_compiled(model), other, words, examples, Log(False))))


def audit(
    data: Data, labels: Labels = None, *, verbose: bool | None = None, **flags: Any
) -> list[dict[str, Any]]:
    """The labels that are probably wrong, the likeliest first."""
    files, examples = files_or_examples(data, labels)
    return list(json.loads(native().audit(command_line(files, flags), examples, Log(verbose))))


def suggest(model: LocalModel | FilePath, data: Data, **flags: Any) -> list[dict[str, Any]]:
    """What to label next, from one file or from a list of texts or other sequences."""
    if isinstance(data, str | os.PathLike):
        files, examples = [data], []
    else:
        files, examples = [], read_examples(list(sequences_in(data)), None)
    words = command_line(files, flags)
    return list(json.loads(native().suggest(_compiled(model), words, examples, Log(False))))
