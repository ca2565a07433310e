from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any

from chaintag import _wire
from chaintag._channel import Target, read_pems
from chaintag._connection import Connection, TooLargeError
from chaintag._inputs import as_input
from chaintag._types import Input, Model, ModelChangedError, Options, Result, SequenceError, Tls

_Answered = list[tuple[Result, str | None]]
"""Each result, with the checksum of the model that gave it."""


class Client:
    """Calls one model on a chaintag server. Threads and forked processes may share it.

    A sequence is text, a list of tokens, a list of feature dictionaries, a two-dimensional array
    of vectors, an `Input`, or a dictionary with an `Input`'s fields. Options are an `Options`, or
    its fields as keywords. Overload and lost connections are retried for `retry_for` seconds.
    """

    def __init__(
        self,
        server: str = "127.0.0.1:50051",
        model: str = "",
        *,
        version: str | int = "",
        tls: Tls | None = None,
        token: str | None = None,
        timeout: float | None = None,
        retry_for: float = 60,
    ) -> None:
        self._connection = Connection(
            Target(server, read_pems(tls) if tls else None, token, timeout), retry_for
        )
        self._model = model
        self._version = str(version)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def models(self) -> list[Model]:
        return [_wire.read_model(model) for model in self._connection.list_models().models]

    def tag(self, sequence: Any = None, options: Options | None = None, **keywords: Any) -> Result:
        """Tags one sequence, whose parts may also be keywords: `tag(tokens=..., allowed=...)`.

        Raises SequenceError if the server cannot.
        """
        parts = {key: keywords.pop(key) for key in Input.__annotations__ if key in keywords}
        whole = replace(Input() if sequence is None else as_input(sequence), **parts)
        [(result, _)] = self._answer([whole], replace(options or Options(), **keywords))
        return _checked(result)

    def tag_many(
        self,
        sequences: Iterable[Any],
        options: Options | None = None,
        *,
        batch_size: int = 256,
        allow_model_change: bool = False,
        **keywords: Any,
    ) -> Iterator[Result]:
        """Yields a result for each sequence, in order, reading only a few batches ahead.

        A sequence that cannot be tagged keeps its place, with `error` set. Raises
        ModelChangedError if the model is replaced on the way, unless that is allowed.
        """
        if isinstance(sequences, str | bytes):
            raise TypeError("tag_many takes many sequences; for one text, use tag")
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        first = None
        chosen = replace(options or Options(), **keywords)
        for result, checksum in self._pipeline(iter(sequences), chosen, batch_size):
            first = first or checksum
            if checksum not in (None, first) and not allow_model_change:
                message = f"the model changed on the way, from checksum {first} to {checksum}"
                raise ModelChangedError(message, "ABORTED")
            yield result

    # The rest have the names, arguments and results of sklearn-crfsuite's CRF.

    def predict(self, X: Iterable[Any]) -> list[list[str]]:
        return [result.labels for result in self._predict(X, Options(spans=False))]

    def predict_single(self, xseq: Any) -> list[str]:
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Iterable[Any]) -> list[list[dict[str, float]]]:
        results = self._predict(X, Options(spans=False, marginals=True))
        return [result.marginals or [] for result in results]

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        return self.predict_marginals([xseq])[0]

    @property
    def classes_(self) -> list[str]:
        reply = self._connection.tag(_wire.new_request(self._model, self._version, Options()))
        return next(
            model.labels
            for model in self.models()
            if (model.name, model.version) == (reply.model, reply.version)
        )

    def _predict(self, sequences: Iterable[Any], options: Options) -> Iterator[Result]:
        return map(_checked, self.tag_many(sequences, options))

    def _pipeline(
        self, sequences: Iterator[Any], options: Options, batch_size: int
    ) -> Iterator[tuple[Result, str | None]]:
        calls_at_once = 2
        with ThreadPoolExecutor(calls_at_once) as pool:
            pending: deque[Future[_Answered]] = deque()
            while batch := list(islice(sequences, batch_size)):
                if not pending and len(batch) < batch_size:
                    yield from self._answer(batch, options)
                    return
                pending.append(pool.submit(self._answer, batch, options))
                if len(pending) > calls_at_once:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()

    def _answer(self, batch: list[Any], options: Options) -> _Answered:
        request = _wire.new_request(self._model, self._version, options)
        outcomes: list[Input | Result] = []
        for value in batch:
            try:
                sequence = as_input(value)
                _wire.add_sequence(sequence, request)
                outcomes.append(sequence)
            except (TypeError, ValueError) as error:
                own_id = value.get("id") if isinstance(value, dict) else getattr(value, "id", None)
                outcomes.append(Result([], own_id, str(error)))
        replies = iter(self._send(request))
        answered: _Answered = []
        for outcome in outcomes:
            if isinstance(outcome, Result):
                answered.append((outcome, None))
            else:
                message, checksum = next(replies)
                answered.append((_wire.read_result(message, outcome, options), checksum))
        return answered

    def _send(self, request: Any) -> list[tuple[Any, str | None]]:
        """Halves a batch for as long as it is too large."""
        try:
            reply = self._connection.tag(request)
        except TooLargeError as error:
            count = len(request.sequences)
            if count <= 1:
                return [(_wire.TagResponse().results.add(error=str(error)), None)]
            rest = _wire.TagRequest()
            rest.CopyFrom(request)
            del request.sequences[count // 2 :]
            del rest.sequences[: count // 2]
            return self._send(request) + self._send(rest)
        checksum = reply.checksum
        return [(message, checksum) for message in reply.results[:]]


def _checked(result: Result) -> Result:
    if result.error:
        raise SequenceError(result.error)
    return result
