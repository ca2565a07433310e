"""What people run: their own file, no flags, and raw text that is read once."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import peer
from corpora import Labelled, from_columns, from_segmented, from_treebank, to_columns
from harness import (
    BIN,
    COMPARISON,
    TAG,
    Bench,
    compare,
    in_turns,
    print_heading,
    print_row,
    run,
    seconds_for,
)
from offline import peer_seconds

# Then both sides do the same job.
NO_TOKENIZER = ("--tokenizer", "whitespace")
JUMAN = Path("/usr/share/mecab/dic/juman")


@dataclass
class Task:
    name: str
    labelled: Labelled
    features: Callable[[list[str]], Any] = peer.usual_features

    def train_peer(self, model: Path) -> float:
        def work() -> None:
            pairs = [(self.features(tokens), labels) for tokens, labels in self.labelled]
            peer.train(pairs, model, c1=0.1, c2=0.1, max_iterations=100)

        return seconds_for(work, tries=1)


def first_words(labelled: Labelled, count: int) -> Labelled:
    kept: Labelled = []
    for each in labelled:
        if (count := count - len(each[0])) < 0:
            break
        kept.append(each)
    return kept


def treebank(bench: Bench) -> Path:
    return bench.shared / "data/ud-en-ewt/en_ewt-ud-train.conllu"


def unpacked(bench: Bench, name: str) -> Path:
    path = bench.scratch / name
    run("zstd", "-dfq", bench.shared / f"data/text/{name}.zst", "-o", path)
    return path


def tokens_of(model: Path, text: Path) -> Labelled:
    lines = run(*TAG, model, "--format", "text", text, "--output-format", "jsonl").split("\n")
    results = (json.loads(line) for line in lines if line)
    return [(each["tokens"], each["labels"]) for each in results if each["labels"]]


def defaults(bench: Bench) -> None:
    """Training with no flags, beside the usual Python script."""
    print_heading("Training with no flags", *COMPARISON)
    data = bench.shared / "data"
    english = from_treebank(treebank(bench))
    for task in (
        Task("English parts of speech, 205,000 words", english),
        Task("the first 2,000 of them", first_words(english, 2000)),
        Task("WNUT entities, 63,000 words", from_columns(data / "wnut17/wnut17train.conll")),
        Task(
            "Chinese word breaks, 156,000 characters",
            from_columns(bench.file("seg", "train.txt")),
            peer.window_features,
        ),
        Task(
            "Japanese word breaks, 187,000 words",
            from_segmented(data / "ja-wikipedia/train.txt"),
            peer.window_features,
        ),
    ):
        path = to_columns(task.labelled, bench.scratch / "task.txt")
        ours = min(bench.train("task", path, *NO_TOKENIZER)["wall"] for _ in range(3))
        theirs = task.train_peer(bench.scratch / "task.crfsuite")
        compare(task.name, ours, theirs, "s", f"training {task.name}")


def large(bench: Bench) -> None:
    """Training with no flags on many labels, and on a million words."""
    print_heading("Large jobs", "Data", "Time", "Iterations", "Peak bytes a position")
    bench.train("english", treebank(bench))
    prose = tokens_of(bench.scratch / "english.ctag", unpacked(bench, "english.txt"))
    million = to_columns(first_words(prose, 1_000_000), bench.scratch / "million.txt")
    finnish = [bench.shared / "data/ud-fi-tdt/fi_tdt-ud-dev.conllu", "--label-column", "UPOS,FEATS"]
    for name, flags in (
        ("Finnish, 876 labels, 18,000 words", finnish),
        ("1,000,000 words of prose, model-labelled", [million]),
    ):
        report = bench.train("large", *flags, *NO_TOKENIZER)
        each = 1e6 * report["megabytes"] / report["positions"]
        print_row(name, f"{report['wall']:.1f} s", report["iterations"], f"{each:,.0f}")


def tagging_seconds(bench: Bench, model: Path, text: Path) -> float:
    output = bench.scratch / "tagged.txt"
    return seconds_for(lambda: run(*TAG, model, "--format", "text", text, "--output", output))


def raw_text(bench: Bench) -> None:
    """Tagging raw text that is read once, beside the usual Python script and MeCab."""
    print_heading("Tagging raw text", *COMPARISON)
    model, theirs = bench.scratch / "english.ctag", bench.scratch / "english.crfsuite"
    bench.train("english", treebank(bench))
    Task("", from_treebank(treebank(bench))).train_peer(theirs)
    prose = unpacked(bench, "english.txt")
    tenth = bench.scratch / "tenth.txt"
    tenth.write_text("".join(prose.read_text().splitlines(keepends=True)[::10]))
    for name, text in (("English prose, 1,500,000 words", prose), ("a tenth of it", tenth)):
        # The peer is given our tokens. Its rate does not depend on how many.
        labelled = tokens_of(model, text)
        sample = [tokens for tokens, _ in labelled[:: 1 + len(labelled) // 3000]]
        scale = sum(len(tokens) for tokens, _ in labelled) / sum(map(len, sample))
        ours, usual = in_turns(
            partial(tagging_seconds, bench, model, text),
            partial(peer_seconds, theirs, sample, peer.usual_features),
            rounds=3,
        )
        compare(name, ours, usual * scale, "s", f"tagging {name}")
    japanese(bench)


def japanese(bench: Bench) -> None:
    known = [bench.shared / "data/ja-wikipedia/train.txt", "--format", "segmented"]
    bench.train("plain", *known)
    words = {
        line.partition(",")[0]
        for path in JUMAN.glob("*.csv")
        for line in path.read_text(errors="ignore").split("\n")
    }
    (bench.scratch / "juman.txt").write_text("\n".join(sorted(w for w in words if len(w) <= 32)))
    lines = [f'Ujuman{at:+}:%x[{at},0|nfkc|list "juman.txt"]\n' for at in (-1, 0, 1)]
    template = bench.scratch / "juman.template"
    template.write_text(run(BIN / "chaintag", "preset", "char") + "".join(lines))
    bench.train("juman", *known, "--template", template, "--tolerance", 0.1)
    text, output = unpacked(bench, "japanese.txt"), bench.scratch / "mecab.txt"
    mecab = ["mecab", "-d", "/var/lib/mecab/dic/ipadic-utf8", "-Owakati", text, "-o", output]
    plain, listed, theirs = in_turns(
        partial(tagging_seconds, bench, bench.scratch / "plain.ctag", text),
        partial(tagging_seconds, bench, bench.scratch / "juman.ctag", text),
        partial(seconds_for, lambda: run(*mecab), tries=1),
        rounds=3,
    )
    compare("Japanese, 4,800,000 characters, beside MeCab", plain, theirs, "s")
    compare(f"the same with a list of {len(words):,} words", listed, theirs, "s")
    (empty := bench.scratch / "empty.txt").write_text("")
    starting = tagging_seconds(bench, bench.scratch / "juman.ctag", empty)
    print_row("starting with that model", f"{1e3 * starting:.0f} ms", "", "")
