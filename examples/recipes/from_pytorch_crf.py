"""Makes pytorch-crf's layer a model, to which a network's emissions are sent as `scores`.

write_weights("crf.json", labels, crf.start_transitions, crf.transitions, crf.end_transitions)
model = chaintag.load("crf.json", scheme="auto")
model.tag(scores=emissions[0, :length].detach().numpy(), confidence=True)
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def write_weights(path: str, labels: Sequence[str], start: Any, transitions: Any, end: Any) -> None:
    """`transitions[i][j]` is the score of label j after label i. Each is a tensor or an array."""

    def by_label(values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(labels, values, strict=True))

    weights = {
        "labels": list(labels),
        "start": by_label(start.tolist()),
        "transitions": by_label([by_label(row) for row in transitions.tolist()]),
        "stop": by_label(end.tolist()),
    }
    Path(path).write_text(json.dumps(weights))
