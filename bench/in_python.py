"""The Python package, beside sklearn-crfsuite on the same feature dictionaries."""

from functools import partial
from typing import Any

import sklearn_crfsuite

import chaintag
from corpora import Labelled, from_columns, from_treebank
from harness import COMPARISON, Bench, compare, in_turns, print_heading, seconds_for
from peer import usual_features

TUTORIAL = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


def as_dictionaries(labelled: Labelled) -> tuple[list[Any], list[list[str]]]:
    return [usual_features(tokens) for tokens, _ in labelled], [labels for _, labels in labelled]


def python(bench: Bench) -> None:
    """`fit` and `predict` of chaintag.CRF."""
    print_heading("In Python", *COMPARISON)
    data = bench.shared / "data"
    english = from_treebank(data / "ud-en-ewt/en_ewt-ud-train.conllu")
    entities = from_columns(data / "wnut17/wnut17train.conll")
    jobs: list[tuple[str, Labelled, dict[str, Any]]] = [
        ("English parts of speech, the tutorial's settings", english, TUTORIAL),
        ("WNUT entities, the tutorial's settings", entities, TUTORIAL),
        ("WNUT entities, default settings", entities, {}),
    ]
    for name, labelled, settings in jobs:
        X, y = as_dictionaries(labelled)
        ours, theirs = chaintag.CRF(**settings), sklearn_crfsuite.CRF(**settings)
        seconds = seconds_for(partial(ours.fit, X, y)), seconds_for(partial(theirs.fit, X, y), 1)
        log: Any = ours.training_log_
        gap = log.last_iteration["loss"] / theirs.training_log_.last_iteration["loss"] - 1
        compare(f"fit: {name} (objective {100 * gap:+.2f}%)", *seconds, "s")
        measures = (partial(seconds_for, partial(each.predict, X), 1) for each in (ours, theirs))
        fast, slow = in_turns(*measures, rounds=3)
        compare("predict with it", fast, slow, "s")
