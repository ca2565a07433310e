from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from chaintag import _wire
from chaintag._channel import Target, read_pems
from chaintag._connection import Connection, TooLargeError
from chaintag._inputs import as_input
from chaintag._tagger import Tagger, failure
from chaintag._types import Input, Model, ModelChangedError, Options, Result, Tls

_Answered = list[tuple[Result, str | None]]
"""Each result, with the checksum of the model that gave it."""


class Client(Tagger):
    """Calls one model on a chaintag server. Threads and forked processes may share it.

    Overload and lost connections are retried for `retry_for` seconds.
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

    @property
    def classes_(self) -> list[str]:
        reply = self._connection.tag(_wire.new_request(self._model, self._version, Options()))
        return next(
            model.labels
            for model in self.models()
            if (model.name, model.version) == (reply.model, reply.version)
        )

    def _answer_one(self, sequence: Input, options: Options) -> Result:
        [(result, _)] = self._answer([sequence], options)
        return result

    def _answer_many(
        self, sequences: Iterator[Any], options: Options, batch_size: int, may_change: bool
    ) -> Iterator[Result]:
        first = None
        for result, checksum in self._pipeline(sequences, options, batch_size):
            first = first or checksum
            if checksum not in (None, first) and not may_change:
                message = f"the model changed on the way, from checksum {first} to {checksum}"
                raise ModelChangedError(message, "ABORTED")
            yield result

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
                outcomes.append(failure(value, error))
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
