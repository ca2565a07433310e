import signal
import subprocess

import pytest

from support.programs import BIN, EXAMPLES, PLAIN, evaluate, train, weights_of, write
from support.serving import wait_for

ENTITIES = EXAMPLES / "entities/train.txt"
CRFSUITES_OBJECTIVE = 10295.50


@pytest.fixture
def seg(shared):
    folder = shared / "workloads/seg"
    return [folder / "train.txt", "--template", folder / "template", *PLAIN]


def interrupt(model, *flags, at="iteration 10:", ending=signal.SIGINT):
    """Ends a job once it has a checkpoint and has logged `at`, and returns that checkpoint."""
    checkpoint = model.with_name("m.ctag.checkpoint")
    command = [BIN / "chaintag", "train", *flags, "-m", model, "--checkpoint-every", 0]
    with subprocess.Popen(map(str, command), stderr=-1, text=True) as job:
        wait_for(checkpoint.exists)
        assert at is None or any(line.startswith(at) for line in job.stderr)
        job.send_signal(ending)
        job.communicate()
    assert not model.exists()
    return checkpoint


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_job_resumes_to_the_same_objective(shared, seg, model, ending):
    checkpoint = interrupt(model, *seg, "--tolerance", 0, ending=ending)
    assert evaluate(checkpoint, shared / "workloads/seg/test.txt")["accuracy"] > 0.8
    report = train(model, *seg, "--resume", "--threads", 1)
    assert "resuming" in report["log"]
    assert report["objective"] == pytest.approx(CRFSUITES_OBJECTIVE, rel=1e-4)
    assert not checkpoint.exists()


def test_another_jobs_checkpoint_is_set_aside(seg, tmp_path, model):
    train(tmp_path / "fresh.ctag", ENTITIES)
    theirs = interrupt(model, *seg, "--tolerance", 0).read_bytes()
    released = (tmp_path / "fresh.ctag").read_bytes()
    cases = [(theirs, "--resume"), (released, "--resume"), (theirs[:999], "--resume"), (theirs,)]
    for number, (content, *flags) in enumerate(cases, 1):
        write(tmp_path / "m.ctag.checkpoint", content)
        assert "is set aside" in train(model, ENTITIES, *flags)["log"]
        assert model.read_bytes() == released
        assert (tmp_path / f"m.ctag.checkpoint.{number}").read_bytes() == content


def test_one_changed_label_or_option_makes_another_job(seg, tmp_path, model):
    checkpoint = interrupt(model, *seg, "--algorithm", "perceptron", at="iteration 1:")
    saved = checkpoint.read_bytes()
    report = train(model, *seg, "--resume", "--max-iterations", 1)
    assert "differs in --algorithm, --l2" in report["log"] and report["l2"] == 1
    write(checkpoint, saved)
    lines = seg[0].read_text().split("\n")
    lines[5] = lines[5][:-1] + ("S" if lines[5][-1] != "S" else "B")
    changed = write(tmp_path / "changed.txt", "\n".join(lines))
    flags = ["--algorithm", "perceptron", "--resume", "--max-iterations", 1]
    assert "differs in the data." in train(model, changed, *seg[1:], *flags)["log"]


@pytest.mark.parametrize("with_dev", [False, True])
def test_a_resumed_online_job_is_calibrated_once(shared, seg, model, with_dev):
    test = shared / "workloads/seg/test.txt"
    flags = [*seg, "--algorithm", "pa", "--max-iterations", 12, *["--dev", test] * with_dev]
    interrupt(model, *flags, at="iteration 3:")
    report = train(model, *flags, "--resume")
    assert "iteration 1:" not in report["log"] and report["iterations"] == 12
    assert ("temperature" in report["log"]) == with_dev
    assert evaluate(model, test)["calibration_error"] < 0.02


def test_the_run_on_nine_tenths_keeps_the_earlier_models_weights(shared, tmp_path, model):
    earlier = tmp_path / "earlier.ctag"
    train(earlier, ENTITIES)
    flags = [shared / "data/wnut17/wnut17train.conll", "--init", earlier, "--algorithm", "pa"]
    checkpoint = interrupt(model, *flags, at=None)
    known = weights_of(earlier)["states"].keys()
    assert weights_of(checkpoint)["states"].keys() > known
    assert "resuming" in train(model, *flags, "--resume", "--max-iterations", 3)["log"]
    assert len(known - weights_of(model)["states"].keys()) < len(known) / 100
