"""The lists that training takes from its own data: counts of labels, and the lexicon."""

import random

import pytest

from support.programs import evaluate, read_columns, tag_json, to_jsonl, train, weights_of, write

COUNTS = "%x[0,0|lower]"
DATA = "Run V\nfar A\n\na D\nrun N\n\nwe P\nrun V\n\nthey P\nfly V\n\n"


def list_of(found, name=COUNTS):
    return {line.replace("\\x09", " ") for line in found["lists"][name] if line}


def train_on_labels(tmp_path, model, data, *flags):
    template = write(tmp_path / "t", "U:%x[0,0|lower|labels]\n")
    train(model, "-", "-t", template, *flags, stdin=data)
    return weights_of(model)


def test_training_sees_only_the_labels_of_other_sequences(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA)
    assert {"run N 1 V 2", "fly V 1"} < list_of(found)
    seen = {name: set(row) for name, row in found["states"].items()}
    assert seen == {"U:N|V": {"V"}, "U:V": {"N"}, "U:": {"A", "D", "P", "V"}}


def test_copies_do_not_show_a_sequence_its_own_labels(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA + DATA.replace("fly", "FLY") + DATA)
    assert set(found["states"]) == {"U:N|V", "U:V", "U:"}
    assert set(found["states"]["U:V"]) == {"N"}


def test_unknown_labels_and_rare_words_are_not_counted(tmp_path, model):
    flags = ["--unknown-label", "?", "--min-count", 2]
    found = train_on_labels(tmp_path, model, DATA + "fly ?\nrun ?\n", *flags)
    assert list_of(found) == {"run N 1 V 2"}


def test_one_sequence_has_no_others_to_learn_from(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA.replace("\n\n", "\n"))
    assert not list_of(found)


def test_a_warm_start_keeps_counts_and_does_not_double_them(tmp_path, model):
    first = train_on_labels(tmp_path, tmp_path / "first.ctag", DATA)
    again = train_on_labels(tmp_path, model, DATA, "--init", tmp_path / "first.ctag")
    assert again["lists"] == first["lists"] and set(again["states"]) == set(first["states"])
    more = "run X\n\nswim V\n"
    flags = ["--init", tmp_path / "first.ctag", "--min-count", 2]
    found = train_on_labels(tmp_path, model, more + "\nwe P\nswim V\n", *flags)
    assert {"run N 1 V 2 X 1", "fly V 1", "swim V 2"} < list_of(found)


def test_tokens_with_tabs_and_line_breaks_cannot_forge_counts(model):
    rows = [{"tokens": [token], "labels": ["A"]} for token in ("x\tB\t9\ny", "zz", "ww")]
    train(model, "-", "--format", "jsonl", stdin=to_jsonl(rows))
    assert list_of(weights_of(model), "%x[0,0|nfkc|lower]") == {"ww A 1", "zz A 1"}
    assert tag_json(model, [{"tokens": ["x"]}])[0]["labels"] == ["A"]


def test_the_lexicon_tells_how_common_a_word_is(tmp_path, model):
    train(model, "-", "--format", "segmented", stdin="我们 " * 5 + "\n上海 上海 北京\n" * 3)
    assert {"我们 5/2", "上海 2/2", "北京 1/2"} == list_of(weights_of(model), "")
    later = tmp_path / "later.ctag"
    flags = ["--format", "segmented", "--init", model, "--preset", "char"]
    train(later, "-", *flags, stdin="我们 北京 北京\n")
    assert {"我们 5/2", "上海 2/2", "北京 2/2"} == list_of(weights_of(later), "")


@pytest.mark.parametrize("row", ["{i} {word} {label}", "{word} {i} {label}"])
def test_sequences_that_are_alike_are_not_all_taken_for_copies(tmp_path, model, row):
    rng = random.Random(0)
    carrier = ["please", "play", "the", "song", "by", "{}", "{}"]
    data = "\n".join(
        "".join(
            row.format(i=i, word=word.format(rng.randrange(50)), label=f"L{i}") + "\n"
            for i, word in enumerate(carrier)
        )
        for _ in range(200)
    )
    column = row.split().index("{word}")
    template = write(tmp_path / "t", f"U:%x[0,{column}|labels]\n")
    train(model, "-", "-t", template, stdin=data)
    assert {"U:L0", "U:L5|L6"} < set(weights_of(model)["states"])


def test_lines_that_need_columns_are_dropped_from_data_that_has_none(tmp_path, model):
    template = write(tmp_path / "t", "U:%x[0,0|labels]/%x[0,0|list]\nB\n")
    train(model, "-", "--format", "crfsuite", "-t", template, stdin="A\tf\nB\tg\n\nA\tf\n")
    assert set(weights_of(model)["states"]) == {"f", "g"}


def test_augmented_data_does_no_harm(shared, tmp_path, model):
    def words_and_tags(name):
        sentences = read_columns((shared / "workloads/pos" / name).read_text())
        return [[f"{row[0]} {row[-1]}\n" for row in rows] for rows in sentences]

    def saved(name, sentences):
        return write(tmp_path / name, "\n".join(map("".join, sentences)))

    def accuracy(sentences):
        train(model, saved("train.txt", sentences), "--tolerance", 0.01)
        return evaluate(model, saved("test.txt", words_and_tags("test.txt")))["accuracy"]

    plain = words_and_tags("train.txt")[::12]
    altered = [[*rows[:-1], "! .\n"] for rows in plain]
    assert accuracy(plain + altered) > accuracy(plain) - 0.005
