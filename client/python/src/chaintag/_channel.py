"""One attempt at a call, in bytes. Nothing else touches gRPC."""

import pathlib
from dataclasses import dataclass
from typing import Any

import grpc

from chaintag._types import Tls

MAX_MESSAGE_BYTES = 64 << 20


@dataclass(frozen=True)
class Target:
    server: str
    pems: tuple[bytes | None, ...] | None
    """With TLS: the authority, the key and the certificate."""
    token: str | None
    timeout: float | None


@dataclass(frozen=True)
class Failure:
    code: str
    details: str
    asks_for_retry: bool = False


def read_pems(tls: Tls) -> tuple[bytes | None, ...]:
    paths = (tls.ca, tls.key, tls.cert)
    return tuple(pathlib.Path(path).read_bytes() if path else None for path in paths)


class Channel:
    def __init__(self, target: Target) -> None:
        options = [
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
            ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
            ("grpc.enable_retries", 0),
            ("grpc.enable_http_proxy", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.keepalive_time_ms", 10_000),
        ]
        if target.pems is None:
            self._channel = grpc.insecure_channel(target.server, options)
        else:
            credentials = grpc.ssl_channel_credentials(*target.pems)
            self._channel = grpc.secure_channel(target.server, credentials, options)
        token = target.token
        self._settings: dict[str, Any] = {
            "timeout": target.timeout,
            "metadata": [("authorization", f"Bearer {token.strip()}")] if token else [],
        }
        self._methods = {
            name: self._channel.unary_unary(f"/chaintag.v1.Tagger/{name}")
            for name in ("Tag", "ListModels")
        }

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: bytes) -> bytes | Failure:
        try:
            reply: bytes = self._methods[method](request, **self._settings)
        except grpc.RpcError as error:
            trailers = [key for key, _ in error.trailing_metadata() or ()]
            return Failure(error.code().name, error.details(), "grpc-retry-pushback-ms" in trailers)
        return reply
