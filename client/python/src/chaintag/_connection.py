"""Calls that outlast overload, restarts, pickling and forks."""

import ctypes
import os
import random
import threading
import time
import weakref
from typing import Any

from chaintag import _relay, _wire
from chaintag._channel import Channel, Failure, Target
from chaintag._types import ChaintagError

_MAY_PASS = {"UNAVAILABLE", "CANCELLED", "UNKNOWN", "RESOURCE_EXHAUSTED"}


class TooLargeError(ChaintagError):
    """A smaller batch may pass."""


class _Process:
    """What has become of gRPC in this process."""

    channels: "weakref.WeakSet[Channel]" = weakref.WeakSet()
    has_started = False
    is_inherited = False

    @classmethod
    def after_fork(cls) -> None:
        cls.is_inherited = cls.has_started
        # Freeing one would act on the parent's connection, so they are kept for good.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(cls.channels)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Process.after_fork)


def _is_too_large(failure: Failure) -> bool:
    # A proxy refuses in HTTP's terms, for which gRPC has no code.
    if failure.code == "UNKNOWN":
        return "status: 413" in failure.details
    return failure.code == "RESOURCE_EXHAUSTED" and not failure.asks_for_retry


class Connection:
    """It connects at its first call."""

    def __init__(self, target: Target, retry_for: float) -> None:
        self._target = target
        self._retry_for = retry_for
        self._lock = threading.Lock()
        self._channel: Channel | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self._target, self._retry_for)

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel and not _Process.is_inherited:
            channel.close()

    def tag(self, request: Any) -> Any:
        return _wire.TagResponse.FromString(self._retrying("Tag", request.SerializeToString()))

    def list_models(self) -> Any:
        return _wire.ListModelsResponse.FromString(self._retrying("ListModels", b""))

    def _attempt(self, method: str, request: bytes) -> bytes | Failure:
        if _Process.is_inherited:
            return _relay.call(self._target, method, request)
        _Process.has_started = True
        with self._lock:
            if not (channel := self._channel):
                channel = self._channel = Channel(self._target)
                _Process.channels.add(channel)
        return channel.call(method, request)

    def _retrying(self, method: str, request: bytes) -> bytes:
        give_up_at = None
        pause = 0.05
        while isinstance(reply := self._attempt(method, request), Failure):
            message = f"{self._target.server}: {reply.details}"
            if _is_too_large(reply):
                raise TooLargeError(message, "RESOURCE_EXHAUSTED")
            give_up_at = give_up_at or time.monotonic() + self._retry_for
            if reply.code not in _MAY_PASS or time.monotonic() >= give_up_at:
                raise ChaintagError(message, reply.code)
            # Clients that failed together should not come back together.
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 1)
        return reply
