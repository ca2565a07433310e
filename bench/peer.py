"""python-crfsuite, used as well as it can be."""

import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import pycrfsuite

from chaintag._wire import ListModelsResponse, TagRequest, TagResponse
from harness import Rows, read_columns

Expander = Callable[[list[list[str]]], list[list[str]]]
"""From a sequence's columns to each position's features."""
BEFORE, AFTER = (
    [f"{side}:word.{test}()" for test in ("lower", "istitle", "isupper")] for side in ("-1", "+1")
)


def compile_template(path: Path) -> Expander:
    """Makes one f-string of each U line, as a person would write them by hand."""
    lines = [line for line in path.read_text().splitlines() if line.startswith("U")]
    fields = [re.sub(r"%x\[(-?\d+),(\d+)]", r"{c\2[i+\1]}", line) for line in lines]
    used = sorted(set(re.findall(r"{c(\d+)", "".join(fields))))
    source = "def expand(columns):\n"
    for column in used:
        source += f"    c{column} = ['_B-2', '_B-1', *columns[{column}], '_B+1', '_B+2']\n"
    strings = ", ".join(f"f{field!r}" for field in fields)
    source += f"    return [[{strings}] for i in range(2, len(columns[0]) + 2)]"
    scope: dict[str, Expander] = {}
    exec(source, scope)
    return scope["expand"]


def expanded(template: Path, data: Path) -> list[tuple[Any, list[str]]]:
    expand = compile_template(template)

    def pair(rows: Rows) -> tuple[Any, list[str]]:
        *columns, labels = map(list, zip(*rows, strict=True))
        return pycrfsuite.ItemSequence(expand(columns)), labels

    return [pair(rows) for rows in read_columns(data)]


def usual_features(words: list[str]) -> list[dict[str, Any]]:
    """The word features of sklearn-crfsuite's tutorial, a dictionary a word."""

    def of_word(index: int) -> dict[str, Any]:
        word = words[index]
        own = {
            "bias": 1.0,
            "word.lower()": word.lower(),
            "word[-3:]": word[-3:],
            "word[-2:]": word[-2:],
            "word.isupper()": word.isupper(),
            "word.istitle()": word.istitle(),
            "word.isdigit()": word.isdigit(),
        }
        for at, edge, (lower, title, upper) in (
            (index - 1, "BOS", BEFORE),
            (index + 1, "EOS", AFTER),
        ):
            if 0 <= at < len(words):
                other = words[at]
                own.update({lower: other.lower(), title: other.istitle(), upper: other.isupper()})
            else:
                own[edge] = True
        return own

    return [of_word(index) for index in range(len(words))]


def window_features(characters: list[str]) -> list[dict[str, Any]]:
    """A window of five characters, their adjacent pairs and the pair around the middle one."""
    padded = ["<s>", "<s>", *characters, "</s>", "</s>"]
    return [
        {
            "bias": 1.0,
            "-2": a,
            "-1": b,
            "0": c,
            "+1": d,
            "+2": e,
            "-2-1": a + b,
            "-10": b + c,
            "0+1": c + d,
            "+1+2": d + e,
            "-1+1": b + d,
        }
        for a, b, c, d, e in zip(*(padded[start:] for start in range(5)), strict=False)
    ]


class TimedTrainer(pycrfsuite.Trainer):  # type: ignore[misc]
    """Notes the time and the objective after each iteration."""

    def run(self, pairs: list[tuple[Any, list[str]]], model: Path) -> list[tuple[float, float]]:
        for features, labels in pairs:
            self.append(features, labels)
        self.history: list[tuple[float, float]] = []
        self.start = time.perf_counter()
        self.train(str(model))
        return self.history

    def message(self, text: str) -> None:
        if text.startswith("Loss:"):
            self.history.append((time.perf_counter() - self.start, float(text.split()[1])))


def train(
    pairs: list[tuple[Any, list[str]]], model: Path, algorithm: str = "lbfgs", **params: float
) -> list[tuple[float, float]]:
    trainer = TimedTrainer(algorithm, params | {"feature.possible_transitions": True})
    return trainer.run(pairs, model)


def open_tagger(model: Path) -> Any:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return tagger


def serve(address: str, listing: Path, model: Path, template: Path) -> None:
    """The same API from grpcio. More workers only fight over the interpreter's lock."""
    tagger, expand = open_tagger(model), compile_template(template)
    checksum = ListModelsResponse.FromString(listing.read_bytes()).models[0].checksum

    def tag(request: Any, _: object) -> Any:
        response = TagResponse(checksum=checksum)
        for each in request.sequences:
            columns = [each.tokens, *(column.values for column in each.columns)]
            response.results.add(labels=tagger.tag(expand(columns)))
        return response

    unary = grpc.unary_unary_rpc_method_handler
    methods = {
        "Tag": unary(tag, TagRequest.FromString, TagResponse.SerializeToString),
        "ListModels": unary(lambda *_: listing.read_bytes()),
    }
    handlers = [grpc.method_handlers_generic_handler("chaintag.v1.Tagger", methods)]
    server = grpc.server(ThreadPoolExecutor(1), handlers)
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    serve(sys.argv[1], *map(Path, sys.argv[2:5]))
