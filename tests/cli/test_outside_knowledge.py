"""Dictionaries, word vectors and unlabelled text. The test words are never in the training data,
and nothing in their spelling or context shows their labels.
"""

import gzip
import json
import random
import string
from pathlib import Path

import pytest

from support import treebanks
from support.programs import (
    chaintag,
    evaluate,
    lacking,
    refusal,
    tag,
    to_jsonl,
    train,
    weights_of,
    write,
)

CHANCE = random.Random(5)
WORDS = sorted({"".join(CHANCE.choices(string.ascii_lowercase, k=7)) for _ in range(600)})
CHANCE.shuffle(WORDS)
LABELS = {word: "XY"[index % 2] for index, word in enumerate(WORDS)}


def rows(words):
    return "".join(f"{word}\t{LABELS[word]}\n\n" for word in words)


def vector_of(word, dimension):
    """The label shows in a direction that is no one dimension."""
    chance, sign = random.Random(word), 1 if LABELS[word] == "X" else -1
    return [round(chance.gauss(sign * (-1) ** i * 0.5, 1), 3) for i in range(dimension)]


def vector_lines(dimension):
    return "".join(f"{word} {' '.join(map(str, vector_of(word, dimension)))} \n" for word in WORDS)


@pytest.fixture
def score(tmp_path, model):
    known = write(tmp_path / "known.txt", rows(WORDS[:400]))
    test = write(tmp_path / "test.txt", rows(WORDS[400:]))

    def score(*flags):
        score.log = train(model, known, *flags)["log"]
        return evaluate(model, test)["accuracy"]

    return score


def test_spelling_alone_shows_nothing(score):
    assert score() < 0.65


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("plain.txt", "{}\r\n"),
        ("counted.txt", "{} 12\n"),
        ("jieba.txt", "{} 12 nr\n"),
        ("tabs.tsv", "{}\t12\tname\n"),
        ("table.csv", '"{}",name\n'),
        ("mecab.csv", "{},1285,1285,-5,名詞,一般,*\n"),
    ],
)
def test_dictionaries_as_they_are_published(tmp_path, model, score, name, line):
    path = write(
        tmp_path / name, "".join(line.format(w.title()) for w in WORDS if LABELS[w] == "X")
    )
    assert score("--dictionary", path) == 1
    assert "300 entries, which match at 200 " in score.log
    assert name.encode() not in model.read_bytes()


def test_dictionaries_are_split_as_text_is_and_named_if_useless(tmp_path, model):
    first, second = write(tmp_path / "a", "St. Louis, MO\n"), write(tmp_path / "b", "nowhere\n")
    data = "St\tB-L\n.\tI-L\nLouis\tI-L\n,\tI-L\nMO\tI-L\n"
    flags = ["--dictionary", first, "--dictionary", second, "--tokenizer", "words"]
    log = train(model, "-", *flags, stdin=data)["log"]
    assert (
        f"{first}: 1 entries, which match at 1 " in log and f"{second}: it matches nothing" in log
    )

    write(tmp_path / "mecab/Noun.csv", "東京,1,1,1,名詞\n".encode("euc-jp"))
    flags = ["-", "--format", "segmented", "--dictionary", tmp_path / "mecab"]
    assert "--dictionary-encoding" in refusal("train", *flags, "-m", model, stdin="東京 へ\n")
    assert (
        "match at 1 "
        in train(model, *flags, "--dictionary-encoding", "euc-jp", stdin="東京 へ\n")["log"]
    )


def test_a_segmenter_learns_from_a_dictionarys_counts(tmp_path, model):
    """Every pair is an entry, but only the common ones are words."""
    pairs = [chr(0x4E00 + 2 * index) + chr(0x4E01 + 2 * index) for index in range(300)]
    counts = "".join(f"{pair} {3 if index % 2 else 5000}\n" for index, pair in enumerate(pairs))
    lines = [(" ".join(pair) if index % 2 else pair) + "\n" for index, pair in enumerate(pairs)]
    flags = ["--format", "segmented"]
    dictionary = write(tmp_path / "counts.txt", counts)
    train(model, "-", *flags, "--dictionary", dictionary, stdin="".join(lines[:200]))
    assert evaluate(model, write(tmp_path / "test.txt", "".join(lines[200:])), *flags)["f1"] == 1


def test_jiebas_dictionary_helps_a_segmenter(shared, tmp_path, model):
    path = Path("/usr/lib/python3/dist-packages/jieba/dict.txt")
    known, dev = (
        write(
            tmp_path / name,
            "".join(
                " ".join(row[1] for row in each) + "\n"
                for _, each in treebanks.read(
                    (shared / f"data/uner-zh-gsdsimp/zh_gsdsimp-ud-{name}.iob2").read_text()
                )
            ),
        )
        for name in ("train", "dev")
    )
    train(
        model,
        known,
        "--format",
        "segmented",
        "--dictionary",
        path if path.exists() else lacking("jieba"),
    )
    assert evaluate(model, dev, "--format", "segmented")["f1"] > 0.957


@pytest.mark.parametrize("dimension", [12, 100])
def test_word_vectors(tmp_path, model, score, dimension):
    lines = vector_lines(dimension)
    glove = write(tmp_path / "glove.txt", lines + ". . . " + "0 " * dimension)
    word2vec = write(
        tmp_path / "a.vec.gz",
        gzip.compress(f"601 {dimension}\n{lines}".encode() + b"\xe4\xb8" + b" 1" * dimension),
    )
    assert min(score("--word-vectors", path) for path in (glove, word2vec)) > 0.9
    assert int.from_bytes(model.read_bytes()[8:16], "little") == 2

    flags = ["--format", "text", "--marginals", "--explain"]
    text = f"{WORDS[500].title()}\nunheard\n"
    results = tag(model, *flags, stdin=text)
    assert results[0]["labels"] == [LABELS[WORDS[500]]]
    assert "Uvector:0" in [each["name"] for each in results[0]["explain"][0]["features"]]
    other = tmp_path / "other.ctag"
    chaintag("import", write(tmp_path / "weights.json", json.dumps(weights_of(model))), "-m", other)
    assert [r["marginals"][0] for r in tag(other, *flags, stdin=text)] == [
        pytest.approx(r["marginals"][0], abs=1e-5) for r in results
    ]
    assert score("--init", other) > 0.9
    assert "leave out --word-vectors" in refusal(
        "train", tmp_path / "known.txt", "--init", other, "--word-vectors", glove, "-m", model
    )


def test_vectors_summed_once_a_word_give_what_they_do_at_each_position(tmp_path, model):
    flags = ["--word-vectors", write(tmp_path / "vectors", vector_lines(6))]
    text = "".join(rows(WORDS[i : i + 10]).replace("\n\n", "\n") + "\n" for i in range(30))
    lines = "U:%x[0,0|vector 6]\nU1:%x[1,0|vector 3]\nB\n"
    # This line has no feature, but it keeps the column from being taken word by word.
    far = "U2:%x[50,0|vector 1]\n"
    by_word, by_position = (
        train(model, "-", "-t", write(tmp_path / "t", template), *flags, stdin=text)["objective"]
        for template in (lines, lines + far)
    )
    assert by_word == pytest.approx(by_position, rel=2e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"3 2\na 1 2\nb 1 2\n", "cut short"),
        (b"a 1 2\nb 1\n", ":2: expected a word and 2 numbers"),
        (b"a 1 2\nb 1.5 2 3\n", ":2: it has more"),
        (b"a 1 2\nb 1 nan\n", ':2: "nan" is not a number'),
        (b"2 2\na \0\0\x80\x3f", "text form"),
        (b"2 5000\n", "limit of 2048"),
    ],
)
def test_a_bad_file_of_vectors(tmp_path, model, content, message):
    flags = ["--word-vectors", write(tmp_path / "vectors", content)]
    assert message in refusal("train", "-", *flags, "-m", model, stdin="ab\tX\n")


def test_unlabelled_text_groups_words_by_their_neighbours(tmp_path, model, score):
    contexts = {"X": "the {} is", "Y": "to {} it"}
    text = write(
        tmp_path / "text", "".join(contexts[LABELS[w]].format(w) + "\n" for w in WORDS * 3)
    )
    learned = []
    for threads in (1, 3):
        assert score("--unlabelled", text, "--threads", threads) > 0.9
        learned.append(weights_of(model)["lists"]["word-classes"])
    assert learned[0] == learned[1]


def test_many_dimensions_are_held_back(model):
    def scale(dimension):
        given = [{"vectors": [[sign] * dimension], "labels": [str(sign)]} for sign in (-1, 1)]
        train(model, "-", stdin=to_jsonl(given))
        return weights_of(model)["vectors"]["scale"][0]

    assert (scale(64), scale(256)) == (1, 0.25)
