"""The presets on raw text, beside the usual Python feature function and tag()."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peer
from corpora import Labelled, from_columns, from_treebank, treebank_texts
from harness import COMPARISON, TAG, Bench, compare, in_turns, print_heading, run
from offline import peer_seconds


class Pair:
    """Our model and the peer's, trained on one file."""

    def __init__(
        self, bench: Bench, data: Path, labelled: Labelled, features: Callable[[list[str]], Any]
    ) -> None:
        self.bench, self.features, self.theirs = bench, features, bench.scratch / "usual.crfsuite"
        pairs = [(features(tokens), labels) for tokens, labels in labelled]
        peer.train(pairs, self.theirs, c1=0.1, c2=0.1, max_iterations=100)
        bench.train("preset", data)

    def compare(self, what: str, texts: list[str], repeat: bool = True) -> None:
        """The peer is given our tokens, so that both label the same positions."""
        raw = self.bench.scratch / "raw.txt"
        raw.write_text("\n".join(texts) + "\n")
        command = [*TAG, self.bench.scratch / "preset.ctag", "--format", "text"]
        results = run(*command, raw, "--output-format", "jsonl").rstrip("\n").split("\n")
        sentences = [json.loads(result)["tokens"] for result in results]
        positions = sum(map(len, sentences))
        # The best of a few runs favours short ones, so the peer's are about as long as ours.
        turns = max(1, 150_000 // positions)
        copies, seconds = in_turns(
            partial(self.bench.copies_a_second, command, raw, least=0.7 if repeat else 0),
            partial(peer_seconds, self.theirs, sentences * turns, self.features),
        )
        rates = (positions * copies, positions * turns / seconds)
        compare(what, *rates, "positions/s", "40x" if repeat else "")


def presets(bench: Bench) -> None:
    """Each preset on raw text, beside a Python feature function and tag()."""
    print_heading("Presets", *COMPARISON)
    train, test = (
        bench.shared / f"data/ud-en-ewt/en_ewt-ud-{split}.conllu" for split in ("train", "test")
    )
    pair = Pair(bench, train, from_treebank(train), peer.usual_features)
    pair.compare("word preset, POS", treebank_texts(test))
    # Each thread remembers the words that it has met, so text that never repeats is shown too.
    what = "word preset, POS (200,000 words, once)"
    pair.compare(what, treebank_texts(train), repeat=False)
    prose = run("zstd", "-dc", bench.shared / "data/text/english.txt.zst").rstrip("\n").split("\n")
    pair.compare("word preset, POS (1,500,000 words of prose, once)", prose, repeat=False)

    wnut = bench.shared / "data/wnut17"
    for what, train, test, features, gap in (
        (
            "word preset, entities",
            wnut / "wnut17train.conll",
            wnut / "emerging.test.annotated",
            peer.usual_features,
            " ",
        ),
        (
            "char preset, Chinese",
            bench.file("seg", "train.txt"),
            bench.file("seg", "test.txt"),
            peer.window_features,
            "",
        ),
    ):
        texts = [gap.join(tokens) for tokens, _ in from_columns(test)]
        Pair(bench, train, from_columns(train), features).compare(what, texts)
