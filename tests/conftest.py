import sys

import pytest

pytest.register_assert_rewrite("support")

from support.programs import BIN, EXAMPLES, PLAIN, SHARED, lacking, need_module, train  # noqa: E402
from support.serving import Server  # noqa: E402
from support.treebanks import SPANISH  # noqa: E402

sys.path.append(str(BIN.parent / "python"))


@pytest.fixture(scope="session")
def shared():
    return SHARED if SHARED.is_dir() else lacking("../shared")


@pytest.fixture
def engine():
    return need_module("chaintag_engine._native")


@pytest.fixture
def model(tmp_path):
    """Where a test may write a model."""
    return tmp_path / "m.ctag"


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A folder with a model for each example."""
    folder = tmp_path_factory.mktemp("examples")
    train(folder / "entities.ctag", EXAMPLES / "entities/train.txt")
    train(folder / "words.ctag", EXAMPLES / "chinese-words/train.txt", "--format", "segmented")
    train(folder / "photos.ctag", EXAMPLES / "photos/train.jsonl")
    return folder


@pytest.fixture(scope="session")
def entities(examples):
    return examples / "entities.ctag"


@pytest.fixture(scope="session")
def spanish(tmp_path_factory):
    """A small model with a learned tokeniser, expanded words and sentences."""
    path = tmp_path_factory.mktemp("spanish") / "spanish.ctag"
    train(path, "-", "--format", "conllu", stdin=SPANISH)
    return path


@pytest.fixture(scope="session")
def english(shared, tmp_path_factory):
    """Parts of speech, trained with no flags."""
    path = tmp_path_factory.mktemp("english") / "english.ctag"
    train(path, shared / "data/ud-en-ewt/en_ewt-ud-train.conllu")
    return path


@pytest.fixture(scope="session")
def workload(shared, tmp_path_factory):
    """Trains a workload as CRFsuite would, once, and gives the model and the report."""
    trained = {}

    def get(name):
        if name not in trained:
            folder = shared / "workloads" / name
            path = tmp_path_factory.mktemp(name) / f"{name}.ctag"
            flags = ["--template", folder / "template", "--l2", 1, "--l1", 0, *PLAIN]
            trained[name] = path, train(path, folder / "train.txt", *flags)
        return trained[name]

    return get


@pytest.fixture
def serve():
    servers = []

    def start(*args, **settings):
        servers.append(Server(*args, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
