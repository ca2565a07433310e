"""A scikit-learn estimator in the place of sklearn-crfsuite's."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from chaintag import _training
from chaintag._local import FilePath, LocalModel, load
from chaintag._tagger import checked

if TYPE_CHECKING:
    BaseEstimator = object
    NotFittedError = AttributeError
else:
    try:
        from sklearn.base import BaseEstimator
        from sklearn.exceptions import NotFittedError
    except ModuleNotFoundError:
        # Only searching and cloning need scikit-learn.
        BaseEstimator, NotFittedError = object, AttributeError

_ALGORITHMS = {
    "lbfgs": "lbfgs",
    "l2sgd": "sgd",
    "ap": "perceptron",
    "averaged-perceptron": "perceptron",
    "pa": "pa",
    "passive-aggressive": "pa",
    "arow": "arow",
}
# The details of CRFsuite's own optimisers, each with its default there, which asks for nothing.
_FOREIGN = {
    "num_memories": 6,
    "epsilon": 1e-5,
    "period": 10,
    "linesearch": "MoreThuente",
    "max_linesearch": 20,
    "calibration_eta": 0.1,
    "calibration_rate": 2.0,
    "calibration_samples": 1000,
    "calibration_candidates": 10,
    "calibration_max_trials": 20,
    "pa_type": 1,
    "c": 1.0,
    "error_sensitive": True,
    "averaging": True,
    "variance": 1.0,
    "gamma": 1.0,
    "keep_tempfiles": False,
    "trainer_cls": None,
}


def _is_span(entry: Any) -> bool:
    return entry is not None and not all(isinstance(part, str) for part in entry)


@dataclass(frozen=True)
class TrainingLog:
    iterations: list[dict[str, float]]
    """For each, its `num` and its `loss`."""

    @property
    def last_iteration(self) -> dict[str, float] | None:
        return self.iterations[-1] if self.iterations else None


@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):
    """A linear-chain conditional random field, with sklearn-crfsuite's parameters and methods.

    On feature dictionaries it has that package's defaults too. On tokens, raw text and vectors it
    has those of `chaintag train`. `options` holds any other keywords of `chaintag.train`.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: FilePath | None = None
    keep_tempfiles: bool = False
    trainer_cls: Any = None
    options: dict[str, Any] | None = None

    def fit(self, X: Any, y: Any = None, X_dev: Any = None, y_dev: Any = None) -> "CRF":
        if (X_dev is None) != (y_dev is None) and y is not None:
            raise ValueError("give both X_dev and y_dev, or neither")
        examples = _training.read_examples(X, y)
        dev = [] if X_dev is None else _training.read_examples(X_dev, y_dev)
        has_features = any(sequence.features is not None for sequence, _, _ in examples)
        self._model = _training.run([], examples, dev, self.verbose, self._flags(has_features))
        return self

    def _flags(self, has_features: bool) -> dict[str, Any]:
        for name, usual in _FOREIGN.items():
            if getattr(self, name) not in (None, usual):
                raise ValueError(
                    f"{name} is a detail of CRFsuite's own optimisers, which chaintag's lack. "
                    "Leave it out; delta and max_iterations say when to stop"
                )
        if (algorithm := _ALGORITHMS.get(self.algorithm or "lbfgs")) is None:
            raise ValueError(f"algorithm must be one of {', '.join(_ALGORITHMS)}")
        chosen = {
            "algorithm": algorithm,
            "min_freq": self.min_freq,
            "weights": _all_or_seen(self.all_possible_states),
            "transitions": _all_or_seen(self.all_possible_transitions),
            "l1": self.c1,
            "l2": self.c2,
            # In CRFsuite, 0 is no limit.
            "max_iterations": 10**9 if self.max_iterations == 0 else self.max_iterations,
            "tolerance": self.delta,
            "model": self.model_filename,
        }
        crfsuites = {
            "min_freq": 0,
            "transitions": "seen",
            "start_stop": False,
            "scheme": "none",
            "bias": "none",
            "max_iterations": None if algorithm in ("lbfgs", "sgd") else 100,
        }
        given = {name: value for name, value in chosen.items() if value is not None}
        return (crfsuites if has_features else {}) | given | (self.options or {})

    def __sklearn_is_fitted__(self) -> bool:
        exists = self.model_filename is not None and os.path.exists(self.model_filename)
        return "_model" in vars(self) or exists

    @property
    def model_(self) -> LocalModel:
        """The one that was fitted, or else the one in `model_filename`."""
        if "_model" not in vars(self):
            if self.model_filename is None:
                raise NotFittedError("this CRF has not been fitted yet")
            self._model = load(self.model_filename)
        return self._model

    def save(self, path: FilePath) -> None:
        """Writes a .ctag file, for `chaintag.load`, the command and the server."""
        self.model_.save(path)

    def predict(self, X: Iterable[Any]) -> list[list[str]]:
        return self.model_.predict(X)

    def predict_single(self, xseq: Any) -> list[str]:
        return self.model_.predict_single(xseq)

    def predict_marginals(self, X: Iterable[Any]) -> list[list[dict[str, float]]]:
        return self.model_.predict_marginals(X)

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        return self.model_.predict_marginals_single(xseq)

    def score(self, X: Iterable[Any], y: Any) -> float:
        """The accuracy by position or, where `y` holds the spans of raw text, their F1."""
        known = [list(each) for each in _training.labels_in(X, y)]
        entries = [entry for each in known for entry in each]
        if entries and not any(map(_is_span, entries)):
            right_labels = [
                label == entry if isinstance(entry, str) else label in entry
                for own, labels in zip(known, self.predict(X), strict=True)
                for entry, label in zip(own, labels, strict=True)
                if entry is not None
            ]
            return sum(right_labels) / max(len(right_labels), 1)
        found = {
            (index, *(span.offsets or ()), span.type)
            for index, result in enumerate(self.model_.tag_many(X))
            for span in checked(result).spans
        }
        right = {(index, *span) for index, spans in enumerate(known) for span in spans}
        return 2 * len(found & right) / max(len(found) + len(right), 1)

    # Before it is fitted these are None, as sklearn-crfsuite's are.

    @property
    def classes_(self) -> list[str] | None:
        return self.model_.classes_ if self.__sklearn_is_fitted__() else None

    @property
    def size_(self) -> int | None:
        return len(self.model_.to_bytes()) if self.__sklearn_is_fitted__() else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        return self.model_.state_weights if self.__sklearn_is_fitted__() else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        return self.model_.transition_weights if self.__sklearn_is_fitted__() else None

    @property
    def attributes_(self) -> list[str] | None:
        weights = self.state_features_
        return None if weights is None else list(dict.fromkeys(name for name, _ in weights))

    @property
    def num_attributes_(self) -> int | None:
        return None if (names := self.attributes_) is None else len(names)

    @property
    def training_log_(self) -> TrainingLog | None:
        if not self.__sklearn_is_fitted__() or (report := self.model_.report) is None:
            return None
        losses = enumerate(report["objectives"], 1)
        return TrainingLog([{"num": number, "loss": loss} for number, loss in losses])


def _all_or_seen(all_possible: bool | None) -> str | None:
    return None if all_possible is None else "all" if all_possible else "seen"
