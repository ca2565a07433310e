"""Client for chaintag-server."""

from chaintag._client import Client
from chaintag._types import (
    ChaintagError,
    Explanation,
    Input,
    Model,
    ModelChangedError,
    Options,
    Path,
    Result,
    Sentence,
    SequenceError,
    Span,
    Tls,
)

__all__ = [
    "ChaintagError",
    "Client",
    "Explanation",
    "Input",
    "Model",
    "ModelChangedError",
    "Options",
    "Path",
    "Result",
    "Sentence",
    "SequenceError",
    "Span",
    "Tls",
]
