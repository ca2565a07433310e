"""A model in this process."""

import functools
import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from chaintag._engine import Log, as_flags, native, usual_threads
from chaintag._inputs import as_input, sequences_in
from chaintag._tagger import Tagger, checked, failure
from chaintag._types import Input, Options, Result

FilePath = str | os.PathLike[str]


class LocalModel(Tagger):
    """Made by `load` and `train`. It can be pickled, and threads and forks may share it."""

    _batch_size = 1024

    def __init__(self, compiled: Any, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise ValueError("threads must be at least 1")
        self._compiled = compiled
        self._bytes: bytes | None = None
        self.threads = threads
        """The most that one call uses. By default, all the cores that this process may."""
        self.report: dict[str, Any] | None = None
        """From `train`: what `--report` writes, and the objective after each iteration."""

    def __repr__(self) -> str:
        return f"<chaintag model of {len(self.classes_)} labels, which expects {self.expects}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_bytes(), self.threads), {"report": self.report}

    def __enter__(self) -> "LocalModel":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        """There is nothing to close, but a program that was written for a Client may ask."""

    @property
    def classes_(self) -> list[str]:
        return list(self._compiled.labels)

    @property
    def expects(self) -> str:
        return str(self._compiled.expects)

    def save(self, path: FilePath) -> None:
        """Writes a .ctag file, which appears only when it is whole."""
        self._compiled.save(os.fspath(path))

    def to_bytes(self) -> bytes:
        """The content of that file."""
        if self._bytes is None:
            with tempfile.TemporaryDirectory() as folder:
                self.save(path := os.path.join(folder, "model.ctag"))
                with open(path, "rb") as file:
                    self._bytes = file.read()
        return self._bytes

    @functools.cached_property
    def state_weights(self) -> dict[tuple[str, str], float]:
        """By feature and label, without those that are 0."""
        return dict(self._compiled.state_weights())

    @functools.cached_property
    def transition_weights(self) -> dict[tuple[str, str], float]:
        """By a label and the next, without those that are 0 or ruled out."""
        return dict(self._compiled.transition_weights())

    def predict(self, X: Iterable[Any]) -> list[list[str]]:
        if isinstance(X, str | bytes):
            raise TypeError("predict takes many sequences; for one text, use predict_single")
        answers = self._in_batches(
            iter(sequences_in(X)), Options(spans=False), self._batch_size, only_labels=True
        )
        return [each if isinstance(each, list) else checked(each).labels for each in answers]

    def _answer_one(self, sequence: Input, options: Options) -> Result:
        result: Result = self._compiled.tag([sequence], options, 1, False)[0]
        return result

    def _answer_many(
        self, sequences: Iterator[Any], options: Options, batch_size: int, may_change: bool
    ) -> Iterator[Result]:
        return self._in_batches(sequences, options, batch_size, only_labels=False)

    def _in_batches(
        self, sequences: Iterator[Any], options: Options, batch_size: int, only_labels: bool
    ) -> Iterator[Any]:
        threads = self.threads or usual_threads() or 0
        while batch := list(map(_input_or_failure, islice(sequences, batch_size))):
            yield from self._compiled.tag(batch, options, threads, only_labels)


def _input_or_failure(value: Any) -> Input | Result:
    try:
        return as_input(value)
    except (TypeError, ValueError) as error:
        return failure(value, error)


def load(
    path: FilePath,
    *,
    threads: int | None = None,
    scheme: str | None = None,
    tokenizer: str | None = None,
    encoding: str | None = None,
) -> LocalModel:
    """Opens a .ctag file, or a model of CRFsuite, CRF++ or Wapiti.

    The last three keywords are the flags of `chaintag import`.
    """
    flags = as_flags({"scheme": scheme, "tokenizer": tokenizer, "encoding": encoding})
    return LocalModel(native().load(os.fspath(path), flags, Log(False)), threads)


# A worker is sent its model again with each task.
@functools.lru_cache(maxsize=2)
def _compile(content: bytes) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, "model.ctag"), "wb") as file:
            file.write(content)
        return native().load(path, [], Log(False))


def _from_bytes(content: bytes, threads: int | None) -> LocalModel:
    model = LocalModel(_compile(content), threads)
    model._bytes = content
    return model
