"""Labels sequences with conditional random fields, in this process or through a server."""

import importlib
from typing import TYPE_CHECKING, Any

from chaintag._local import LocalModel, load
from chaintag._review import audit, evaluate, suggest
from chaintag._training import train
from chaintag._types import (
    ChaintagError,
    Explanation,
    Input,
    Model,
    ModelChangedError,
    Options,
    Path,
    Phrase,
    Result,
    Sentence,
    SequenceError,
    Span,
    Tls,
)

if TYPE_CHECKING:
    from chaintag import metrics as metrics
    from chaintag import scorers as scorers
    from chaintag._client import Client
    from chaintag._crf import CRF

__all__ = [
    "CRF",
    "ChaintagError",
    "Client",
    "Explanation",
    "Input",
    "LocalModel",
    "Model",
    "ModelChangedError",
    "Options",
    "Path",
    "Phrase",
    "Result",
    "Sentence",
    "SequenceError",
    "Span",
    "Tls",
    "audit",
    "evaluate",
    "load",
    "suggest",
    "train",
]


def __getattr__(name: str) -> Any:
    """These import gRPC or scikit-learn, which not every program has or has time for."""
    if name in ("metrics", "scorers"):
        return importlib.import_module(f"chaintag.{name}")
    if name in ("Client", "CRF"):
        return getattr(importlib.import_module(f"chaintag._{name.lower()}"), name)
    raise AttributeError(f"module 'chaintag' has no attribute {name!r}")
