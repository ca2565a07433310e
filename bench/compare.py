"""Prints chaintag's figures beside python-crfsuite's, as Markdown."""

import argparse
import tempfile
from pathlib import Path

import chart
import features
import in_python
import offline
import presets
import serving
from harness import HEADLINES, Bench

SECTIONS = {
    section.__name__: section
    for section in (
        presets.defaults,
        presets.raw_text,
        presets.large,
        in_python.python,
        offline.training,
        offline.tagging,
        offline.threads,
        offline.library,
        offline.imported,
        serving.serving,
        features.answers,
        features.inputs,
        features.readers,
        offline.optimizers,
        offline.elastic_net,
        offline.accuracy,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="bench/run.sh",
        description=__doc__,
        epilog="\n".join(f"{name:12}{section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", help="by default, all of those below")
    parser.add_argument("--workloads", default="chunk,pos,morph,seg")
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the data folder")
    parser.add_argument("--word-vectors", type=Path, help="English ones, for the section accuracy")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the main ratios in")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section is called {unknown.pop()}")
    if not (args.data / "workloads").is_dir():
        parser.error(f"{args.data} has no workloads; docs/performance.md says what it holds")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            args.data.resolve(), Path(scratch), args.workloads.split(","), args.word_vectors
        )
        for name in args.sections or SECTIONS:
            SECTIONS[name](bench)
    if args.chart and HEADLINES:
        args.chart.write_text(chart.draw(HEADLINES))


if __name__ == "__main__":
    main()
