"""The sections that time `chaintag` and the library."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import peer
from corpora import Labelled, from_treebank, from_xml, to_columns
from harness import (
    BIN,
    COMPARISON,
    TAG,
    Bench,
    compare,
    in_turns,
    print_heading,
    print_row,
    read_columns,
    run,
    seconds_for,
)


def peer_data(bench: Bench, workload: str, name: str) -> list[tuple[Any, list[str]]]:
    return peer.expanded(bench.file(workload, "template"), bench.file(workload, name))


def training(bench: Bench) -> None:
    """Training to within 0.01% of the optimum. The peer takes about ten minutes."""
    print_heading("Training", *COMPARISON)
    for workload in bench.workloads:
        theirs = bench.scratch / f"{workload}.crfsuite"
        history = peer.train(peer_data(bench, workload, "train.txt"), theirs, c2=1)
        optimum = history[-1][1]
        their_seconds = next(at for at, loss in history if loss <= optimum * 1.0001)
        flags = ["--l2", 1, "--l1", 0, "--threads", 2]
        ours = bench.quickest(workload, 3, *flags)
        gap = f"{100 * (ours['objective'] / optimum - 1):+.4f}%"
        compare(
            f"training {workload} (objective {gap})",
            ours["wall"],
            their_seconds,
            "s",
            f"training the workload {workload}",
        )
        if workload == "chunk":
            sizes = [path.stat().st_size / 1e6 for path in (bench.model("chunk"), theirs)]
            compare("chunk, model file", sizes[0], sizes[1], "MB")
            print_row("chunk, peak memory", f"{ours['megabytes']:.0f} MB", "", "")


def tagging(bench: Bench) -> None:
    """Tagging from file to file on one thread."""
    print_heading("Tagging", *COMPARISON)
    for workload in bench.workloads:
        inputs = [x for x, _ in peer_data(bench, workload, "test.txt")]
        positions = sum(map(len, inputs))
        command = [*TAG, bench.model(workload)]
        copies, seconds = in_turns(
            partial(bench.copies_a_second, command, bench.file(workload, "test.txt")),
            partial(peer_seconds, bench.peer_model(workload), inputs),
            rounds=3,
        )
        rates = (positions * copies, positions / seconds)
        compare(f"tagging {workload}", *rates, "positions/s", f"tagging the workload {workload}")


def peer_seconds(model: Path, inputs: list[Any], prepare: Any = lambda item: item) -> float:
    tagger = peer.open_tagger(model)
    return seconds_for(lambda: [tagger.tag(prepare(item)) for item in inputs])


def threads(bench: Bench) -> None:
    """Each power of two that the cores allow, against one thread, on chunk."""
    print_heading("Threads beside one", *COMPARISON)
    counts = [2**power for power in range(len(os.sched_getaffinity(0)).bit_length())]
    command = [BIN / "chaintag", "tag", "--model", bench.model("chunk"), "--threads"]
    test = bench.file("chunk", "test.txt")
    positions = sum(map(len, read_columns(test)))

    def train(count: int) -> float:
        return float(bench.train_workload("chunk", "--threads", count)["wall"])

    def tag(count: int) -> float:
        return positions * bench.copies_a_second([*command, count], test)

    for name, measure, unit in (("training", train, "s"), ("tagging", tag, "positions/s")):
        one, *more = in_turns(*(partial(measure, count) for count in counts), rounds=3)
        for count, figure in zip(counts[1:], more, strict=True):
            compare(f"{name}, {count} threads", figure, one, unit)


def library(bench: Bench) -> None:
    """Each answer through the library, extraction included."""
    answers = ["best path", "confidence", "marginals", "10-best"]
    print_heading("The library, in nanoseconds a position", "Workload", *answers, "Loading")
    for workload in bench.workloads:
        data = [bench.model(workload), bench.file(workload, "test.txt")]
        report = json.loads(run(BIN / "library-bench", "--benchmark_format=json", *data))
        found = {each["name"]: each for each in report["benchmarks"]}
        times = [1e9 / found[name]["items_per_second"] for name in answers]
        cells = [f"{each:.0f} ({each / times[0]:.1f}x)" for each in times[1:]]
        print_row(workload, f"{times[0]:.0f}", *cells, f"{found['load']['real_time'] / 1e6:.1f} ms")


def imported(bench: Bench) -> None:
    """CRFsuite's own models on JSONL, beside json.loads and tag()."""
    print_heading("Imported models", *COMPARISON)
    for folder in sorted((bench.shared / "oracles").glob("crfsuite-*")):
        model, data = bench.scratch / "imported.ctag", folder / "input.jsonl"
        run(BIN / "chaintag", "import", folder / "model", "--model", model)
        lines = data.read_text().strip().split("\n")
        positions = sum(len(json.loads(line)["features"]) for line in lines)
        theirs = peer_seconds(folder / "model", lines, lambda line: json.loads(line)["features"])
        ours = bench.copies_a_second([*TAG, model], data)
        compare(folder.name, positions * ours, positions / theirs, "positions/s")


def optimizers(bench: Bench) -> None:
    """The other optimisers, on chunk and seg."""
    print_heading("Optimisers", "Workload", "Algorithm", "chaintag", "CRFsuite", "Ratio")
    for workload in sorted({"chunk", "seg"} & set(bench.workloads)):
        optimum = bench.train_workload(workload, "--tolerance", 1e-6, name="other")["objective"]
        for name in ("lbfgs", "newton", "sgd"):
            ours = bench.train_workload(workload, "--algorithm", name, name="other")
            gap = 100 * (ours["objective"] / optimum - 1)
            print_row(workload, name, f"{ours['wall']:.1f} s, {gap:+.4f}%", "", "")
        pairs = peer_data(bench, workload, "train.txt")
        for name, their_name in (("perceptron", "ap"), ("pa", "pa"), ("arow", "arow")):
            online(bench, workload, pairs, name, their_name)


def elastic_net(bench: Bench) -> None:
    """The objective at l1 = 0.5 and l2 = 0.1, on chunk and seg. The peer takes ten minutes."""
    print_heading("Elastic net: the objective", "Workload", "chaintag", "CRFsuite", "Difference")
    for workload in sorted({"chunk", "seg"} & set(bench.workloads)):
        pairs = peer_data(bench, workload, "train.txt")
        _, theirs = peer.train(pairs, bench.scratch / "peer.crfsuite", c1=0.5, c2=0.1)[-1]
        ours = bench.train_workload(workload, "--l1", 0.5, "--l2", 0.1, name="other")["objective"]
        print_row(workload, f"{ours:.2f}", f"{theirs:.2f}", f"{100 * (ours / theirs - 1):+.4f}%")


def online(bench: Bench, workload: str, pairs: Any, name: str, their_name: str) -> None:
    epochs = 10
    theirs = bench.scratch / "peer.crfsuite"
    history = peer.train(pairs, theirs, their_name, max_iterations=epochs)
    their_epoch = (history[-1][0] - history[0][0]) / (len(history) - 1)
    tagger, test = peer.open_tagger(theirs), peer_data(bench, workload, "test.txt")
    right = [a == b for x, labels in test for a, b in zip(tagger.tag(x), labels, strict=True)]
    # With a dev file, however small, the temperature needs no run of its own.
    dev = bench.scratch / "dev.txt"
    dev.write_text(bench.file(workload, "test.txt").read_text().split("\n\n")[0])
    flags = ["--algorithm", name, "--dev", dev, "--max-iterations"]
    first, last = (bench.quickest(workload, 5, *flags, n, name="other") for n in (1, epochs))
    epoch = (last["wall"] - first["wall"]) / (last["iterations"] - 1)
    accuracy = bench.evaluate("other", bench.file(workload, "test.txt"))["accuracy"]
    figures = ((epoch, accuracy), (their_epoch, sum(right) / len(right)))
    cells = [f"{1e3 * seconds:.0f} ms an epoch, accuracy {share:.4f}" for seconds, share in figures]
    print_row(workload, name, *cells, f"{their_epoch / epoch:.3g}x")


def accuracy(bench: Bench) -> None:
    """Test figures with no flags, and with each kind of knowledge from outside."""
    columns = ("Data", "Flags", "Measure", "Tokens", "Raw text", "Its words", "Training")
    print_heading("Accuracy", *columns)
    data = bench.shared / "data"

    def segmented(split: str) -> Path:
        text = (data / f"uner-zh-gsdsimp/zh_gsdsimp-ud-{split}.iob2").read_text()
        blocks = [block.split("\n") for block in text.strip().split("\n\n")]
        lines = [" ".join(row.split("\t")[1] for row in rows if row[0] != "#") for rows in blocks]
        path = bench.scratch / f"{split}.segmented"
        path.write_text("\n".join(lines))
        return path

    def as_columns(name: str, sequences: Labelled) -> Path:
        return to_columns(sequences, bench.scratch / f"{name}.txt")

    def fields(corpus: str, known: str, test: str) -> list[Path]:
        first, second = (from_xml(data / corpus / f"{name}.xml") for name in (known, test))
        unseen = [each for each in second if corpus == "usaddress" or each not in first]
        return [as_columns(f"{corpus}-train", first), as_columns(f"{corpus}-test", unseen)]

    splits = ("train", "test")
    english = [data / f"ud-en-ewt/en_ewt-ud-{split}.conllu" for split in splits]
    bare = [as_columns("bare", from_treebank(english[0])), english[1]]
    wnut = [data / "wnut17" / name for name in ("wnut17train.conll", "emerging.test.annotated")]
    chinese = [data / f"uner-zh-gsdsimp/zh_gsdsimp-ud-{split}.iob2" for split in splits]
    words = [segmented(split) for split in splits]
    dev = {"--dev": data / "wnut17/emerging.dev.conll"}
    prose = {"--unlabelled": data / "text/english.txt.zst"}
    vectors = {"--word-vectors": bench.word_vectors}
    jieba = {"--dictionary": Path("/usr/lib/python3/dist-packages/jieba/dict.txt")}
    rows: list[tuple[str, list[Path], str, list[Mapping[str, Path | None]]]] = [
        ("UD English EWT, UPOS", english, "accuracy", [{}, prose, vectors]),
        ("the same, trained on bare columns", bare, "accuracy", [{}]),
        ("usaddress", fields("usaddress", "train", "test"), "sequence_accuracy", [{}]),
        ("AnyStyle references", fields("anystyle", "core", "gold"), "sequence_accuracy", [{}]),
        ("WNUT 2017 entities", wnut, "f1", [{}, dev, {**dev, **prose}, {**dev, **vectors}]),
        ("Chinese GSDSimp entities", chinese, "f1", [{}]),
        ("Chinese GSDSimp words", words, "f1", [{}, jieba]),
    ]
    for name, (known, test), measure, choices in rows:
        for flags in choices:
            if None in flags.values():
                continue
            report = bench.train("default", known, *(f"{k}={v}" for k, v in flags.items()))
            found = bench.evaluate("default", test)
            figures = (found[measure], found["text"][measure], found["text"]["words"]["f1"])
            shown = " ".join(f"`{flag}`" for flag in flags) or "none"
            seconds = f"{report['wall']:.1f} s"
            print_row(name, shown, measure, *(f"{100 * x:.2f}" for x in figures), seconds)
