import json
import math
import os
import pty
import random
import re
import resource
import subprocess

import pytest

from support.programs import (
    BIN,
    EXAMPLES,
    PLAIN,
    SANITIZED,
    chaintag,
    evaluate,
    need_program,
    read_columns,
    refusal,
    run,
    tag_json,
    to_jsonl,
    train,
    weights_of,
    write,
)

ENTITIES = EXAMPLES / "entities/train.txt"
# Weights, objective and test accuracy, as CRFsuite gives them.
CRFSUITE = {
    "chunk": (456807, 12769.03, 0.9595),
    "pos": (484644, 28459.66, 0.9374),
    "morph": (161374, 10053.65, 0.8716),
    "seg": (432759, 10295.50, 0.9220),
}


def seg(shared, *flags):
    folder = shared / "workloads/seg"
    return [folder / "train.txt", "--template", folder / "template", *PLAIN, *flags]


@pytest.mark.parametrize("name", CRFSUITE)
def test_reaches_crfsuites_optimum(workload, shared, name):
    path, report = workload(name)
    weights, objective, accuracy = CRFSUITE[name]
    assert report["weights"] == weights
    assert report["objective"] == pytest.approx(objective, rel=1e-4)
    assert report["stopped"].startswith("converged")
    found = evaluate(path, shared / "workloads" / name / "test.txt")
    assert found["accuracy"] == pytest.approx(accuracy, abs=1e-3)


@pytest.mark.parametrize("name", ["crfpp-edge", "crfpp-chinese"])
@pytest.mark.parametrize("algorithm", ["lbfgs", "newton"])
def test_reaches_crfpps_optimum(shared, model, name, algorithm):
    folder = shared / "oracles" / name
    expected = json.loads((folder / "training.json").read_text())
    flags = ["--weights", "all", "--l2", 1 / (2 * expected["C"]), "--algorithm", algorithm]
    report = train(model, folder / "train.txt", "-t", folder / "template", *flags, *PLAIN)
    assert report["weights"] == expected["num_weights"]
    assert report["objective"] == pytest.approx(expected["final_objective"], rel=1e-4)


@pytest.mark.parametrize(("algorithm", "within"), [("newton", 1e-4), ("sgd", 1e-2)])
def test_other_optimisers_reach_it_too(shared, model, algorithm, within):
    report = train(model, *seg(shared, "--algorithm", algorithm))
    assert report["objective"] == pytest.approx(CRFSUITE["seg"][1], rel=within)


# Each is python-crfsuite's best accuracy in several runs of ten epochs. Its order is random.
@pytest.mark.parametrize(
    ("algorithm", "theirs"), [("perceptron", 0.9264), ("pa", 0.9293), ("arow", 0.9074)]
)
def test_online_methods_are_accurate_and_calibrated(shared, model, algorithm, theirs):
    report = train(model, *seg(shared, "--algorithm", algorithm, "--max-iterations", 10))
    found = evaluate(model, shared / "workloads/seg/test.txt")
    assert "temperature" in report["log"]
    assert found["accuracy"] > theirs - 0.002
    assert found["calibration_error"] < 0.02


@pytest.mark.parametrize("algorithm", ["lbfgs", "newton", "sgd", "pa"])
def test_the_same_job_gives_the_same_bytes(tmp_path, algorithm):
    for name in ("a.ctag", "b.ctag"):
        train(tmp_path / name, ENTITIES, "--threads", 3, "--algorithm", algorithm)
    assert (tmp_path / "a.ctag").read_bytes() == (tmp_path / "b.ctag").read_bytes()
    assert str(ENTITIES.parent).encode() not in (tmp_path / "a.ctag").read_bytes()


def test_a_weighted_sequence_counts_as_its_copies(model):
    first = {"tokens": ["a", "b"], "labels": ["X", "Y"]}
    second = {"tokens": ["b", "a"], "labels": ["X", "X"]}
    reports = [
        train(model, "-", "--format", "jsonl", "--tolerance", 1e-7, stdin=to_jsonl(data))
        for data in ([first] * 3 + [second], [first | {"weight": 3}, second])
    ]
    assert reports[0]["objective"] == pytest.approx(reports[1]["objective"], rel=1e-4)


def test_seen_weights_count_sets_and_not_unknown_labels(tmp_path, model):
    template = write(tmp_path / "t", "U:%x[0,0]\n")
    flags = ["-t", template, "--unknown-label", "?", "--label-separator", "|", *PLAIN]
    report = train(model, "-", *flags, stdin="a X\nb X|Y\nc ?\na X\nd Z\n")
    assert "no B line" in report["log"]
    states = {name: set(row) for name, row in weights_of(model)["states"].items()}
    assert states == {"U:a": {"X"}, "U:b": {"X", "Y"}, "U:d": {"Z"}}
    assert train(model, "-", *flags, "--min-count", 2, stdin="a X\nb Y\na Y\n")["weights"] == 2


def test_hiding_half_of_the_labels_costs_little(tmp_path, model):
    rng = random.Random(1)
    hidden = [
        {"tokens": [r[0] for r in rows], "labels": [rng.choice([r[1], None]) for r in rows]}
        for rows in read_columns(ENTITIES.read_text())
    ]
    train(model, write(tmp_path / "d.jsonl", to_jsonl(hidden)))
    assert evaluate(model, EXAMPLES / "entities/test.txt")["accuracy"] > 0.85


def test_rare_spans_are_found_and_get_a_bias(tmp_path, model):
    rng = random.Random(2)

    def rows():
        words = [f"w{rng.randrange(300)} O" for _ in range(200)]
        words[rng.randrange(200)] = f"Mr O\nName{rng.randrange(999)} B-PER\nSurname I-PER"
        return "\n".join(words) + "\n\n"

    report = train(model, write(tmp_path / "a.txt", "".join(rows() for _ in range(220))))
    assert report["stopped"].startswith("converged")
    assert "since spans are rare" in report["log"]
    assert evaluate(model, write(tmp_path / "b.txt", rows() + rows()))["f1"] == 1


def test_a_warm_start_learns_new_labels_and_keeps_old_features(tmp_path, entities, model):
    more = "Lisp B-LANG\nis O\nold O\n\nWe O\nlike O\nStandard B-LANG\nML I-LANG\n\n" * 5
    report = train(model, write(tmp_path / "more.txt", more), "--init", entities)
    assert {"B-LANG", "B-PER"} <= set(report["labels"])
    assert tag_json(model, [{"text": "Lisp is old"}])[0]["labels"] == ["B-LANG", "O", "O"]
    old, new = weights_of(entities)["states"], weights_of(model)["states"]
    unseen = [name for name in old if name.startswith("Ulow:") and name[5:] not in more.lower()]
    assert unseen and all(new[name] == old[name] for name in unseen)


def test_large_and_negative_values_train_to_the_optimum(model):
    # One weight a label on a value of 1e4: the odds reach 3 to 1, where the penalty is negligible.
    data = [{"features": [{"x": -1e4}], "labels": [label]} for label in "AAAB"]
    report = train(model, "-", "--format", "jsonl", *PLAIN, stdin=to_jsonl(data))
    assert report["objective"] == pytest.approx(-3 * math.log(0.75) - math.log(0.25), rel=1e-4)


def test_scheme_auto_says_what_it_decided(model):
    broken = "a B-X\nb I-X\n\nc O\nd I-X\n\ne B-X\n"
    assert "first at standard input:5" in train(model, "-", stdin=broken)["log"]
    message = refusal("train", "-", "-m", model, "--scheme", "bio", stdin=broken)
    assert 'standard input:5: "I-X" follows "O"' in message
    assert "scheme: iob1" in train(model, "-", stdin="a I-X\nb I-X\nc B-X\n")["log"]
    assert "scheme: none" in train(model, "-", stdin="a B\nb O\nc B\n")["log"]


def test_dev_scores_show_and_can_stop_it_early(model):
    report = train(model, ENTITIES, "--dev", EXAMPLES / "entities/test.txt", "--patience", 1)
    assert "dev F1" in report["log"]
    assert report["stopped"].startswith("stopped early")
    assert report["dev_score"] == evaluate(model, EXAMPLES / "entities/test.txt")["f1"]


def test_patience_reports_the_iteration_whose_weights_it_keeps(model):
    flags = [ENTITIES, "--dev", EXAMPLES / "entities/test.txt"]
    stopped = train(model, *flags, "--patience", 1)
    kept = int(re.search(r"after iteration (\d+)", stopped["stopped"])[1])
    limited = train(model, *flags, "--max-iterations", kept)
    assert (stopped["iterations"], stopped["objective"]) == (kept, limited["objective"])


@pytest.mark.parametrize("iterations", [2, 3, 5, 6])
def test_a_short_run_stores_no_bias_that_ruins_it(shared, model, iterations):
    folder = shared / "data/wnut17"
    flags = ["--max-iterations", iterations, "--tokenizer", "whitespace"]
    train(model, folder / "wnut17train.conll", *flags)
    # Labelling everything O gets 0.9205.
    assert evaluate(model, folder / "emerging.dev.conll")["accuracy"] > 0.915


def test_a_few_corrections_are_learned_and_the_rest_is_kept(shared, english, tmp_path, model):
    folder = shared / "data/ud-en-ewt"
    blocks = (folder / "en_ewt-ud-dev.conllu").read_text().split("\n\n")
    new = write(tmp_path / "new.conllu", "\n\n".join(blocks[:50]) + "\n\n")
    train(model, new, "--init", english)
    assert evaluate(english, new)["accuracy"] < 0.97 < 0.995 < evaluate(model, new)["accuracy"]
    before, after = (evaluate(each, folder / "en_ewt-ud-test.conllu") for each in (english, model))
    assert after["accuracy"] > before["accuracy"] - 0.002


def test_a_warm_start_on_other_labels_beats_training_from_nothing(shared, english, tmp_path, model):
    folder = shared / "data/ud-en-ewt"
    blocks = (folder / "en_ewt-ud-dev.conllu").read_text().split("\n\n")
    new = write(tmp_path / "new.conllu", "\n\n".join(blocks[:200]) + "\n\n")
    scores = []
    for flags in ([], ["--init", english]):
        train(model, new, "--label-column", "XPOS", *flags)
        scores.append(evaluate(model, folder / "en_ewt-ud-test.conllu")["accuracy"])
    assert scores[1] > scores[0]


def test_corrections_hold_under_the_earlier_models_bias(tmp_path, model):
    train(tmp_path / "first.ctag", ENTITIES, "--bias", "O=-5")
    train(model, EXAMPLES / "entities/test.txt", "--init", tmp_path / "first.ctag")
    assert weights_of(model)["bias"]["O"] == -5
    assert evaluate(model, EXAMPLES / "entities/test.txt")["accuracy"] == 1


@pytest.mark.parametrize("algorithm", ["lbfgs", "newton", "sgd"])
def test_a_strong_penalty_keeps_the_earlier_weights(tmp_path, model, algorithm):
    template = write(tmp_path / "t", "U:%x[0,0]\nB\n")
    train(tmp_path / "first.ctag", "-", "-t", template, stdin="a X\nb Y\n\n" * 50)
    flags = ["--init", tmp_path / "first.ctag", "--l2", 1e6, "--algorithm", algorithm]
    train(model, "-", *flags, stdin="a Y\nb X\n")
    old, new = (weights_of(each)["states"]["U:a"]["X"] for each in (tmp_path / "first.ctag", model))
    assert old > 0.5 and new == pytest.approx(old, abs=1e-3)


def test_cross_validation_scores_a_fold_as_a_dev_file_would(tmp_path, model):
    # The fold's own words are its sole clue, so any trace of its labels in the lists shows.
    rng = random.Random(3)
    blocks = [
        "".join(f"w{word} {'AB'[word % 2]}\n" for word in rng.sample(range(400), 5))
        for _ in range(120)
    ]
    template = write(tmp_path / "t", "U:%x[0,0|labels]\n")
    flags = ["-t", template, "--l1", 0, "--l2", 1, "-m", model]

    def row(*args):
        return chaintag("tune", *args, *flags).stdout.splitlines()[1].split()

    whole = write(tmp_path / "whole.txt", "\n".join(blocks))
    halves = [write(tmp_path / f"{at}.txt", "\n".join(blocks[at : at + 60])) for at in (0, 60)]
    with_dev = [float(row(a, "--dev", b)[2]) for a, b in (halves, halves[::-1])]
    assert float(row(whole, "--folds", 2)[2]) == pytest.approx(sum(with_dev) / 2, abs=0.02)


@pytest.mark.parametrize("room", [0, 200_000])
def test_a_full_disk_is_found_before_training(shared, model, room):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    message = refusal("train", *seg(shared), "-m", model, preexec_fn=small_disk)
    assert "cannot write" in message and "iteration" not in message
    assert not list(model.parent.iterdir())


def test_a_failed_job_loses_no_file(tmp_path, model):
    write(model, "the old model")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "cannot write" in refusal("train", ENTITIES, "-m", model, preexec_fn=small_disk)
    assert "no sequences" in refusal("train", "-", "-m", model, stdin="\n \n")
    assert "also an input" in refusal("train", model, "-m", model)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the old model"]
    early = refusal("train", ENTITIES, "-m", tmp_path / "no/m.ctag")
    assert early.startswith("error:") and "cannot write" in early


def test_a_job_that_cannot_fit_is_refused_up_front(tmp_path, model):
    data = "".join(f"w{i} L{i % 1000}\n" for i in range(20000))
    template = write(tmp_path / "t", "B:%x[0,0]\n")
    message = refusal("train", "-", "-t", template, "--weights", "all", "-m", model, stdin=data)
    assert "19999002000 weights would need about" in message
    assert "--weights seen" in message


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
@pytest.mark.parametrize("mebibytes", [50, 120])
@pytest.mark.parametrize(
    "data", ["workloads/chunk/train.txt", "data/ud-en-ewt/en_ewt-ud-train.conllu"]
)
def test_a_job_is_refused_before_it_takes_more_than_it_may(shared, model, data, mebibytes):
    flags = [*[shared / data] * 4, "-m", model, "--max-memory", f"{mebibytes}M", "--threads", 2]
    done = run(need_program("time"), "-f", "%M", BIN / "chaintag", "train", *flags, status=1)
    assert f"there are {mebibytes} MiB" in done.stderr
    assert int(done.stderr.split()[-1]) < 1.05 * mebibytes * 1024


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
def test_a_file_with_no_blank_lines_is_refused_within_its_memory(model):
    command = ["-f", "%M", BIN / "chaintag", "train", "-", "-m", model, "--max-memory", "50M"]
    done = run(need_program("time"), *command, stdin="word X\n" * 2_000_000, status=1)
    assert "a blank line ends a sequence" in done.stderr
    assert int(done.stderr.split()[-1]) < 50 * 1024


@pytest.mark.parametrize(
    "flags",
    [["--algorithm", "newton", "--l1", 1], ["--l2", "nan"], ["--l2", -1], ["--threads", 0], ["-x"]],
)
def test_a_wrong_call_exits_with_2(model, flags):
    assert refusal("train", ENTITIES, "-m", model, *flags, status=2)


def test_a_terminal_gets_one_progress_line(shared, model):
    reader, writer = pty.openpty()
    command = [BIN / "chaintag", "train", *seg(shared), "-m", model]
    with subprocess.Popen(map(str, command), stderr=writer):
        shown = b""
        while b"wrote" not in shown:
            shown += os.read(reader, 65536)
    assert b"\r\x1b[Kiteration" in shown
    assert b" s\r\n" not in shown


def test_tune_prints_a_table_and_trains_the_winner(tmp_path, model):
    dev = (
        (EXAMPLES / "entities/test.txt").read_text() + "\n" + ENTITIES.read_text().split("\n\n")[0]
    )
    flags = ["--l1", "0,1000", "--l2", "0.1,1", "-m", model]
    table = chaintag("tune", ENTITIES, "--dev", write(tmp_path / "dev.txt", dev), *flags).stdout
    rows = [line.split() for line in table.splitlines()[1:5]]
    [best] = [row for row in rows if row[-1] == "best"]
    assert best[0] == "0" and float(best[2]) == max(float(row[2]) for row in rows)
    assert "1 of the 11 sequences held out" in table
    origin = json.loads(chaintag("inspect", model, "--json").stdout)["origin"]
    assert (origin["l1"], origin["l2"]) == (0, float(best[1]))
    assert "of the 90 sequences" in chaintag("tune", ENTITIES, "--folds", 3, *flags).stdout


def test_a_warm_start_keeps_the_scheme_the_bias_and_the_label_column(tmp_path, model):
    first = "B-LOC New\nI-LOC York\nO is\n\nO big\n"
    train(model, "-", "--label-column", "first", "--bias", "O=-1", stdin=first)
    report = train(model, "-", "--init", model, stdin="B-ORG Acme\nO is\n")
    assert report["labels"] == ["B-LOC", "I-LOC", "O", "B-ORG"]
    weights = weights_of(model)
    assert (weights["scheme_enforced"], weights["bias"]["O"]) == (True, -1)
    assert weights["lists"][""] == ["Acme\\x09ORG", "New York\\x09LOC"]
    template = write(tmp_path / "t", "Uword:%x[0,0]\nB\n")
    train(model, "-", "--init", model, "-t", template, stdin=first)
    assert all(name.startswith("Uword:") for name in weights_of(model)["states"])


def test_the_report_cannot_overwrite_the_model(tmp_path, model):
    flags = ["-m", model.name, "--report", model]
    assert "different files" in refusal("train", ENTITIES, *flags, cwd=tmp_path)


def test_an_online_warm_start_stays_calibrated(entities, model):
    train(model, ENTITIES, "--init", entities, "--algorithm", "perceptron")
    assert evaluate(model, EXAMPLES / "entities/test.txt")["calibration_error"] < 0.06


@pytest.mark.parametrize("algorithm", ["perceptron", "pa", "arow"])
def test_an_online_warm_start_keeps_what_the_model_knew(shared, tmp_path, model, algorithm):
    folder, earlier = shared / "workloads/pos", tmp_path / "earlier.ctag"
    blocks = (folder / "train.txt").read_text().strip().split("\n\n")
    flags = ["-", "--template", folder / "template", "--max-iterations", 30]
    train(earlier, *flags, stdin="\n\n".join(blocks[:3000]))
    train(model, "-", "--init", earlier, "--algorithm", algorithm, stdin="\n\n".join(blocks[-300:]))
    before, after = (evaluate(each, folder / "test.txt")["accuracy"] for each in (earlier, model))
    assert after > before - 0.01


@pytest.mark.parametrize("algorithm", ["lbfgs", "newton"])
def test_an_objective_lost_in_rounding_still_ends(model, algorithm):
    data = [
        {"features": [{y: 1000} for y in labels], "labels": list(labels), "weight": 1e6}
        for labels in ["ABA", "BBAB", "A", "BAAAB"] * 8
    ]
    flags = ["-", "--format", "jsonl", "--algorithm", algorithm, "--l2", 1e-6]
    assert 0 <= train(model, *flags, stdin=to_jsonl(data))["objective"] < 100
