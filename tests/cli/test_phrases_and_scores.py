"""What a request can add to a model, held to enumeration of all paths."""

import gzip
import itertools
import json
import math
import pickle
import runpy

import numpy as np
import pytest

from chaintag import Client, Options, Phrase
from support.programs import (
    EXAMPLES,
    chaintag,
    client,
    need_module,
    refusal,
    tag,
    tag_json,
    train,
    weights_of,
    write,
)

SCHEMES = {
    "bio": ["O", "B-A", "I-A", "B-B", "I-B"],
    "bioes": ["O", "B-A", "I-A", "E-A", "S-A"],
    "runs": ["O", "A", "B"],
}
TOKENS = ["v", "w", "x", "y", "z"]


class Chain:
    """Random transitions, and random scores for five positions."""

    def __init__(self, labels):
        random = np.random.default_rng(3)
        self.labels, count = labels, len(labels)
        self.start, self.end = random.normal(size=(2, count))
        self.steps, self.scores = random.normal(size=(count, count)), random.normal(size=(5, count))

    def write(self, path):
        recipe = runpy.run_path(str(EXAMPLES / "recipes/from_pytorch_crf.py"))
        recipe["write_weights"](path, self.labels, self.start, self.steps, self.end)
        return path

    def paths(self):
        for path in itertools.product(range(len(self.labels)), repeat=5):
            score = self.start[path[0]] + self.end[path[-1]] + self.scores[range(5), path].sum()
            yield [self.labels[y] for y in path], score + self.steps[path[:-1], path[1:]].sum()


def check(result, paths):
    total = sum(math.exp(score) for _, score in paths)
    assert result["labels"] == max(paths, key=lambda path: path[1])[0]
    assert result["log_partition"] == pytest.approx(math.log(total), abs=1e-4)
    for position, marginals in enumerate(result["marginals"]):
        for label, found in marginals.items():
            mass = sum(math.exp(score) for path, score in paths if path[position] == label)
            assert found == pytest.approx(mass / total, abs=1e-4)


def test_a_networks_scores_through_every_interface(tmp_path, model, serve):
    chain = Chain(SCHEMES["bio"])
    chaintag("import", chain.write(tmp_path / "crf.json"), "-m", model)
    given = {"scores": chain.scores.tolist()}
    flags = ["--confidence", "--marginals"]
    [result] = tag_json(model, [given], *flags)
    check(result, list(chain.paths()))

    server = serve("--models", model)
    options = {"confidence": True, "marginals": True}
    assert server.http("/v1/tag", {"sequences": [given], "options": options})[1]["results"] == [
        result
    ]
    assert (
        json.loads(
            client("tag", "--server", server.address, *flags, stdin=json.dumps(given)).stdout
        )
        == result
    )
    with Client(server.address) as remote:
        check(vars(remote.tag(scores=chain.scores, **options)), list(chain.paths()))
        masked = chain.scores.copy()
        masked[2, 1:] = -np.inf
        check(
            vars(remote.tag(scores=masked, **options)), [p for p in chain.paths() if p[0][2] == "O"]
        )


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ({"text": "We flew", "scores": [[0, 1]] * 2}, "2 scores, but the model has"),
        ({"text": "We flew", "scores": "one row"}, "2 positions"),
        ({"scores": "one row"}, "beside the scores"),
    ],
)
def test_scores_that_do_not_fit(entities, sequence, message):
    row = [[0] * len(weights_of(entities)["labels"])]
    given = sequence | ({"scores": row} if sequence["scores"] == "one row" else {})
    assert message in tag_json(entities, [given], status=1)[0]["error"]


def has_span(path, scheme):
    """Whether positions 1 and 2 are exactly one span of A, by conlleval's rules."""
    if scheme == "runs":
        return path[1:3] == ["A", "A"] and "A" not in (path[0], path[3])
    return (
        path[1:3] == ["B-A", "E-A"]
        if scheme == "bioes"
        else path[1:3] == ["B-A", "I-A"] and path[3] != "I-A"
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_answers_are_conditional_on_a_phrase(tmp_path, model, scheme):
    chain = Chain(SCHEMES[scheme])
    weights = json.loads(chain.write(tmp_path / "crf.json").read_text())
    states = {
        f"U:{t}": dict(zip(chain.labels, row, strict=True))
        for t, row in zip(TOKENS, chain.scores, strict=True)
    }
    write(
        tmp_path / "crf.json", json.dumps(weights | {"template": ["U:%x[0,0]"], "states": states})
    )
    chaintag(
        "import",
        tmp_path / "crf.json",
        "-m",
        model,
        "--scheme",
        "runs" if scheme == "runs" else "auto",
    )
    flags = ["--confidence", "--marginals", "--phrases", tmp_path / "phrases"]

    write(tmp_path / "phrases", "w\tA\r\nw  x\tA\r\nx y\tA\r\n")
    for result in tag_json(model, [{"tokens": TOKENS}, {"text": " ".join(TOKENS)}], *flags):
        check(result, [each for each in chain.paths() if has_span(each[0], scheme)])
        assert ("w x", pytest.approx(1, abs=1e-5)) in [
            (s["text"], s["confidence"]) for s in result["spans"]
        ]

    write(tmp_path / "phrases", "w x\tA\t1.5\n")
    own = {"bio": ["B-A", "I-A"], "bioes": ["B-A", "E-A"], "runs": ["A", "A"]}[scheme]
    favoured = [(p, s + 1.5 * ((p[1] == own[0]) + (p[2] == own[1]))) for p, s in chain.paths()]
    check(tag_json(model, [{"tokens": TOKENS}], *flags)[0], favoured)


def test_a_user_dictionary_for_a_segmenter(tmp_path, model, serve):
    train(model, EXAMPLES / "chinese-words/train.txt", "--format", "segmented")
    phrases = write(tmp_path / "user.txt", "\ufeff们明天 5 n\n云计算\n")
    flags = ["--format", "text", "--phrases", phrases]
    text = "我们明天去云计算\n我们 明天\n"
    expected = chaintag("tag", "-m", model, *flags, stdin=text).stdout
    first, second = (line.split() for line in expected.splitlines())
    assert first[:2] == ["我", "们明天"] and first[-1] == "云计算" and "们明天" not in second
    assert (
        client("tag", "--server", serve("--models", model).address, *flags, stdin=text).stdout
        == expected
    )

    before = chaintag("tag", "-m", model, *flags[:2], stdin=text).stdout
    chaintag("store-phrases", phrases, "-m", model, "-o", model)
    assert int.from_bytes(model.read_bytes()[8:16], "little") == 2
    chaintag("import", write(tmp_path / "weights.json", json.dumps(weights_of(model))), "-m", model)
    assert chaintag("tag", "-m", model, *flags[:2], stdin=text).stdout == expected != before
    assert (
        chaintag("tag", "-m", model, *flags[:2], "--no-stored-phrases", stdin=text).stdout == before
    )


def test_a_phrase_with_no_type_is_one_token(tmp_path, spanish):
    phrases = write(tmp_path / "phrases", "🙂 río\nVoy al\nengo\n")
    text = "Vengo del 🙂 río. Voy al cine"
    [result] = tag(spanish, "--format", "text", "--phrases", phrases, stdin=text)
    assert result["tokens"] == ["Vengo", "de", "el", "🙂 río", ".", "Voy al", "cine"]
    assert result["multiword_tokens"] == [[1, 3]]
    assert [text[a:b] for a, b in result["offsets"][3:]] == result["tokens"][3:]


def test_no_sentence_ends_inside_a_phrase(tmp_path, spanish):
    text = "Vengo del río. Voy al cine. Vengo del mar."
    flags = [
        "--format",
        "text",
        "--sentences",
        "--phrases",
        write(tmp_path / "phrases", "río. Voy\n"),
    ]
    [result] = tag(spanish, *flags, stdin=text)
    assert "río. Voy" in result["tokens"] and len(result["sentences"]) == 2


def test_phrases_in_requests(entities, serve):
    server = serve("--models", entities)
    text, spans = "We flew to St. Quux, twice", [("ORG", "St. Quux")]
    options = {"phrases": [{"text": "St. Quux", "type": "ORG"}, "flew to"]}
    [result] = server.http("/v1/tag", {"sequences": [{"text": text}], "options": options})[1][
        "results"
    ]
    assert [(s["type"], s["text"]) for s in result["spans"]] == spans and "flew to" in result[
        "tokens"
    ]
    status, reply, _ = server.http(
        "/v1/tag", {"sequences": [], "options": {"phrases": [{"text": "a", "type": "X"}]}}
    )
    assert status == 400 and 'no type \\"X\\"' in json.dumps(reply)

    need_module("chaintag_engine")
    local = need_module("chaintag").load(entities)
    chosen = Options(phrases={"St. Quux": "ORG"})
    with Client(server.address) as remote:
        for tagger in (remote, local):
            assert [(s.type, s.text) for s in tagger.tag(text, chosen).spans] == spans
            tokens = ["to", "St", ".", "Quux"]
            assert tagger.tag(tokens, phrases=[Phrase("St. Quux", "PER")]).labels[1:] == [
                "B-PER",
                "I-PER",
                "I-PER",
            ]
    assert pickle.loads(pickle.dumps(chosen)) == chosen


def test_a_bad_file_of_phrases(tmp_path, entities):
    assert "no entries" in refusal("tag", "-m", entities, "--phrases", write(tmp_path / "a", "\n"))
    assert "limit of 500" in refusal(
        "tag", "-m", entities, "--phrases", write(tmp_path / "a", "x" * 501)
    )


@pytest.mark.parametrize(
    ("name", "content", "is_found"),
    [
        ("p.csv.gz", gzip.compress(b"New York,ORG\n"), True),
        ("p.csv", "New York,ORG,50\n", True),
        ("p.csv", "New York,ORG,-50\n", False),
        ("p.csv", "name,type,longitude\nNew York,ORG,-74\n", True),
    ],
)
def test_phrases_in_csv(tmp_path, entities, name, content, is_found):
    flags = ["--phrases", write(tmp_path / name, content)]
    [result] = tag_json(entities, [{"text": "We left New York."}], *flags)
    assert (result["labels"][2:4] == ["B-ORG", "I-ORG"]) == is_found


@pytest.mark.parametrize("names", [["Apollo 11", "Boeing 747"], ["iPhone 12 pro"]])
def test_a_number_in_a_phrase_is_no_count(tmp_path, entities, names):
    flags = ["--phrases", write(tmp_path / "p.txt", "".join(f"{name}\n" for name in names))]
    [result] = tag_json(entities, [{"text": " ".join(names)}], *flags)
    assert result["tokens"] == names
