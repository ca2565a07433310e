"""chaintag.CRF, held to sklearn-crfsuite."""

import pickle
import random

import pytest

import chaintag
from chaintag._wire import _flatten
from support.programs import EXAMPLES, need_module, read_columns, tag_json

pytestmark = pytest.mark.usefixtures("engine")
SENTENCES = read_columns((EXAMPLES / "entities/train.txt").read_text())
TOKENS, LABELS = ([[row[column] for row in rows] for rows in SENTENCES] for column in (0, 1))
FEATURES = [
    [
        {
            "bias": 1.0,
            "word": word.lower(),
            "title": word.istitle(),
            "size": (len(word) - 4) / 4,
            "before": {"word": words[at - 1]} if at else ["start"],
        }
        for at, word in enumerate(words)
    ]
    for words in TOKENS
]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True},
        {"min_freq": 2, "all_possible_transitions": True},
        {"all_possible_states": True, "c2": 0.5},
    ],
)
def test_it_finds_the_weights_that_sklearn_crfsuite_does(settings):
    peer = need_module("sklearn_crfsuite")
    theirs = peer.CRF(delta=1e-9, epsilon=1e-7, **settings).fit(FEATURES, LABELS)
    ours = chaintag.CRF(delta=1e-7, **settings).fit(FEATURES, LABELS)
    assert ours.training_log_.last_iteration["loss"] == pytest.approx(
        theirs.training_log_.last_iteration["loss"], rel=1e-4
    )
    for name in ("state_features_", "transition_features_"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert expected and ("c1" in settings or found.keys() == expected.keys())
        for key in found | expected:
            assert found.get(key, 0) == pytest.approx(expected.get(key, 0), abs=0.03), key
    assert ours.classes_ == theirs.classes_
    assert ours.predict(FEATURES) == list(theirs.predict(FEATURES))
    assert ours.score(FEATURES, LABELS) == theirs.score(FEATURES, LABELS)
    assert ours.predict_marginals_single(FEATURES[0]) == [
        pytest.approx(each, abs=2e-3) for each in theirs.predict_marginals_single(FEATURES[0])
    ]


def random_features(rng, depth=0):
    def text():
        word = "".join(rng.choices("ab:é北 ", k=rng.randrange(4)))
        return word.encode() if rng.random() < 0.2 else word

    if rng.random() < 0.3:
        return rng.choice([list, set])(text() for _ in range(rng.randrange(4)))
    numpy = need_module("numpy")
    leaves = [text, lambda: rng.random() < 0.5, lambda: rng.randrange(-8, 8) / 4, rng.random]
    leaves += [lambda: rng.randrange(9), lambda: numpy.float32(0.5), lambda: numpy.bool_(True)]
    kinds = leaves + [lambda: random_features(rng, depth + 1)] * (2 if depth < 3 else 0)
    return {text(): rng.choice(kinds)() for _ in range(rng.randrange(5))}


def test_dictionaries_are_read_as_python_crfsuite_reads_them(engine):
    rng = random.Random(0)
    positions = [random_features(rng) for _ in range(2000)]
    expected = need_module("pycrfsuite").ItemSequence(positions).items()
    assert sum(map(len, expected)) > 3000
    # The client has a reader of its own, since it is installed with no compiler.
    for read in (engine.read_features(positions), map(_flatten, positions)):
        assert [dict(each) for each in read] == [pytest.approx(each) for each in expected]


def test_searches_clone_it_and_send_it_to_other_processes(engine, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    selection = need_module("sklearn.model_selection")
    scoring = need_module("sklearn.metrics").make_scorer(
        chaintag.metrics.flat_f1_score, average="weighted", labels=["B-PER", "B-LOC"]
    )
    crf = chaintag.CRF(algorithm="lbfgs", max_iterations=50, all_possible_transitions=True)
    search = selection.GridSearchCV(crf, {"c2": [0.01, 1000]}, cv=3, n_jobs=2, scoring=scoring)
    best = search.fit(FEATURES, LABELS).best_estimator_
    assert (best.c2, best.max_iterations, crf.classes_) == (0.01, 50, None)
    assert pickle.loads(pickle.dumps(best)).predict_marginals(FEATURES) == best.predict_marginals(
        FEATURES
    )
    assert need_module("sklearn.base").clone(best).classes_ is None
    with pytest.raises(need_module("sklearn.exceptions").NotFittedError):
        crf.predict(FEATURES)


def test_the_metrics_are_sklearn_crfsuites():
    theirs = need_module("sklearn_crfsuite.metrics")
    found = [[*labels[:-1], "B-LOC"] if at % 3 else labels for at, labels in enumerate(LABELS)]
    for name in ("flat_accuracy_score", "sequence_accuracy_score", "flat_classification_report"):
        assert getattr(chaintag.metrics, name)(LABELS, found) == getattr(theirs, name)(
            LABELS, found
        )


@pytest.mark.parametrize("algorithm", ["l2sgd", "ap", "pa", "arow"])
def test_each_algorithm_learns_and_keeps_to_the_transitions_seen(algorithm):
    crf = chaintag.CRF(algorithm).fit(FEATURES[10:], LABELS[10:], FEATURES[:10], LABELS[:10])
    assert crf.score(FEATURES, LABELS) > 0.9
    assert ("O", "I-PER") not in crf.transition_features_


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"linesearch": "Backtracking"}, "linesearch is a detail"),
        ({"algorithm": "sag"}, "algorithm must be one of"),
        ({"algorithm": "ap", "c1": 1}, "--l1 needs"),
        ({"c2": -1}, "--l2"),
        ({"options": {"colour": 1}}, "--colour"),
    ],
)
def test_what_it_cannot_honour_is_an_error(settings, cause):
    with pytest.raises((ValueError, chaintag.ChaintagError), match=cause):
        chaintag.CRF(**settings).fit(FEATURES, LABELS)


def test_bad_data_is_named():
    loop = {}
    loop["again"] = loop
    for X, y, cause in (
        (TOKENS, LABELS[1:], "90 sequences, but labels for 89"),
        ([["a"], ["b", "c"]], [["X"], ["X"]], "sequences:2: labels are given for 1 position"),
        ([["a"]], [[3]], "sequences:1: expected a label"),
        ([[{"w": None}]], [["X"]], "sequences:1: .*None"),
        ([[{"w": float("nan")}]], [["X"]], "must be finite"),
        ([[loop]], [["X"]], "nested over 64 deep"),
        ([], [], "no tokens"),
    ):
        with pytest.raises((ValueError, chaintag.ChaintagError), match=cause):
            chaintag.CRF().fit(X, y)


def test_tokens_in_a_table_give_a_model_that_the_command_runs(model):
    table = need_module("pandas").DataFrame({"tokens": TOKENS, "tags": LABELS})
    crf = chaintag.CRF().fit(table, "tags")
    assert crf.predict(table["tokens"]) == crf.predict(table) == LABELS
    crf.save(model)
    [result] = tag_json(model, [{"text": "Ada Lovelace visited Paris."}])
    assert [span["text"] for span in result["spans"]] == ["Ada Lovelace", "Paris"]
    assert chaintag.CRF(model_filename=model).predict(TOKENS) == LABELS


def test_text_with_spans_in_code_points():
    cities = ["Paris", "New York", "Rome", "Oslo"]
    texts = [f"\U0001f600 We saw {city} today" for city in cities] + ["Nothing here"]
    spans = [[(9, 9 + len(city), "LOC")] for city in cities] + [[]]
    crf = chaintag.CRF().fit(texts, spans)
    assert [span.text for span in crf.model_.tag(texts[1]).spans] == ["New York"]
    assert crf.score(texts, spans) == 1
    assert crf.score(texts, [*spans[:3], [], []]) == pytest.approx(6 / 7)


def test_arrays_of_any_type_and_order():
    numpy = need_module("numpy")
    X = numpy.random.default_rng(0).integers(-9, 9, (30, 10, 3))
    y = numpy.where(X[..., 1] > 0, "up", "down")
    crf = chaintag.CRF(c2=0.01).fit(X.astype("float32"), y)
    for given in (X, X.astype(float), numpy.asfortranarray(X, "float32"), X.tolist()):
        assert crf.predict(given) == y.tolist()


def test_score_takes_the_labels_that_fit_does():
    tokens = [["a", "b", "c"]]
    crf = chaintag.CRF().fit(tokens * 3, [["X", "Y", "Z"]] * 3)
    assert crf.score(tokens, [[None, ["X", "Y"], "X"]]) == 0.5
    crf.fit(["We saw Paris"] * 3, [[(7, 12, "LOC")]] * 3)
    assert crf.score(["We saw Paris"], [[]]) == 0
