"""What a client and a local model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from chaintag._inputs import as_input, sequences_in
from chaintag._types import Input, Options, Result, SequenceError


class Tagger(ABC):
    """A sequence is text, a list of tokens, a list of feature dictionaries, a two-dimensional
    array of vectors, an `Input`, or a dictionary with an `Input`'s fields. Options are an
    `Options`, or its fields as keywords.
    """

    _batch_size = 256

    def tag(self, sequence: Any = None, options: Options | None = None, **keywords: Any) -> Result:
        """Tags one sequence, whose parts may also be keywords: `tag(tokens=..., allowed=...)`.

        Raises SequenceError if it cannot be tagged.
        """
        whole = Input() if sequence is None else as_input(sequence)
        if parts := {key: keywords.pop(key) for key in keywords.keys() & Input.__annotations__}:
            whole = replace(whole, **parts)
        return checked(self._answer_one(whole, _chosen(options, keywords)))

    def tag_many(
        self,
        sequences: Iterable[Any],
        options: Options | None = None,
        *,
        batch_size: int | None = None,
        allow_model_change: bool = False,
        **keywords: Any,
    ) -> Iterator[Result]:
        """Yields a result for each sequence, in order, reading only a few batches ahead.

        A sequence that cannot be tagged keeps its place, with `error` set. Raises
        ModelChangedError if a server's model is replaced on the way, unless that is allowed.
        """
        if isinstance(sequences, str | bytes):
            raise TypeError("tag_many takes many sequences; for one text, use tag")
        if batch_size is not None and batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        return self._answer_many(
            iter(sequences_in(sequences)),
            _chosen(options, keywords),
            batch_size or self._batch_size,
            allow_model_change,
        )

    # The next four have the names, arguments and results of sklearn-crfsuite's.

    def predict(self, X: Iterable[Any]) -> list[list[str]]:
        return [checked(result).labels for result in self.tag_many(X, spans=False)]

    def predict_single(self, xseq: Any) -> list[str]:
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Iterable[Any]) -> list[list[dict[str, float]]]:
        results = self.tag_many(X, spans=False, marginals=True)
        return [checked(result).marginals or [] for result in results]

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        return self.predict_marginals([xseq])[0]

    @abstractmethod
    def _answer_one(self, sequence: Input, options: Options) -> Result: ...

    @abstractmethod
    def _answer_many(
        self, sequences: Iterator[Any], options: Options, batch_size: int, may_change: bool
    ) -> Iterator[Result]: ...


_USUAL = Options()


def _chosen(options: Options | None, keywords: dict[str, Any]) -> Options:
    return replace(options or _USUAL, **keywords) if keywords else options or _USUAL


def checked(result: Result) -> Result:
    if result.error:
        raise SequenceError(result.error)
    return result


def failure(value: Any, error: Exception) -> Result:
    """The result for a value that is no sequence."""
    own_id = value.get("id") if isinstance(value, dict) else getattr(value, "id", None)
    return Result([], own_id, str(error))
