"""sklearn-crfsuite's metrics. A flat one is scikit-learn's, over all positions."""

import importlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

Labels = Iterable[Iterable[str]]


def _flat(name: str, y_true: Labels, y_pred: Labels, **keywords: Any) -> Any:
    metric = getattr(importlib.import_module("sklearn.metrics"), name)
    return metric(list(chain.from_iterable(y_true)), list(chain.from_iterable(y_pred)), **keywords)


def flat_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    pairs = zip(chain.from_iterable(y_true), chain.from_iterable(y_pred), strict=True)
    return _share([known == found for known, found in pairs])


def sequence_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    pairs = zip(y_true, y_pred, strict=True)
    return _share([list(known) == list(found) for known, found in pairs])


def _share(outcomes: Sequence[bool]) -> float:
    return sum(outcomes) / max(1, len(outcomes))


def flat_precision_score(y_true: Labels, y_pred: Labels, **keywords: Any) -> Any:
    return _flat("precision_score", y_true, y_pred, **keywords)


def flat_recall_score(y_true: Labels, y_pred: Labels, **keywords: Any) -> Any:
    return _flat("recall_score", y_true, y_pred, **keywords)


def flat_f1_score(y_true: Labels, y_pred: Labels, **keywords: Any) -> Any:
    return _flat("f1_score", y_true, y_pred, **keywords)


def flat_fbeta_score(y_true: Labels, y_pred: Labels, beta: float, **keywords: Any) -> Any:
    return _flat("fbeta_score", y_true, y_pred, beta=beta, **keywords)


def flat_classification_report(
    y_true: Labels, y_pred: Labels, labels: Sequence[str] | None = None, **keywords: Any
) -> Any:
    return _flat("classification_report", y_true, y_pred, labels=labels, **keywords)
