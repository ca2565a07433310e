"""The lists that training takes from its own data: counts of labels, and the lexicon."""

from support.programs import evaluate, read_columns, tag_json, to_jsonl, train, weights_of, write

COUNTS = "%x[0,0|lower]"
DATA = "Run V\nfar A\n\na D\nrun N\n\nwe P\nrun V\n\nthey P\nfly V\n\n"


def train_on_labels(tmp_path, model, data, *flags):
    template = write(tmp_path / "t", "U:%x[0,0|lower|labels]\n")
    train(model, "-", "-t", template, *flags, stdin=data)
    return weights_of(model)


def test_training_sees_only_the_labels_of_other_sequences(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA)
    assert {"run\tN\t1\tV\t2", "fly\tV\t1"} < set(found["lists"][COUNTS])
    seen = {name: set(row) for name, row in found["states"].items()}
    assert seen == {"U:N|V": {"V"}, "U:V": {"N"}, "U:": {"A", "D", "P", "V"}}


def test_copies_do_not_show_a_sequence_its_own_labels(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA + DATA.replace("fly", "FLY") + DATA)
    assert set(found["states"]) == {"U:N|V", "U:V", "U:"}
    assert set(found["states"]["U:V"]) == {"N"}


def test_unknown_labels_and_rare_words_are_not_counted(tmp_path, model):
    flags = ["--unknown-label", "?", "--min-count", 2]
    found = train_on_labels(tmp_path, model, DATA + "fly ?\nrun ?\n", *flags)
    assert [line for line in found["lists"][COUNTS] if line] == ["run\tN\t1\tV\t2"]


def test_one_sequence_has_no_others_to_learn_from(tmp_path, model):
    found = train_on_labels(tmp_path, model, DATA.replace("\n\n", "\n"))
    assert not any(found["lists"][COUNTS])


def test_a_warm_start_keeps_counts_and_does_not_double_them(tmp_path, model):
    first = train_on_labels(tmp_path, tmp_path / "first.ctag", DATA)
    again = train_on_labels(tmp_path, model, DATA, "--init", tmp_path / "first.ctag")
    assert again["lists"] == first["lists"] and set(again["states"]) == set(first["states"])
    more = "run X\n\nswim V\n"
    lines = train_on_labels(tmp_path, model, more, "--init", tmp_path / "first.ctag")["lists"]
    assert {"run\tN\t1\tV\t2\tX\t1", "fly\tV\t1", "swim\tV\t1"} < set(lines[COUNTS])


def test_tokens_with_tabs_and_line_breaks_cannot_forge_counts(model):
    rows = [{"tokens": [token], "labels": ["A"]} for token in ("x\tB\t9\ny", "zz", "ww")]
    train(model, "-", "--format", "jsonl", stdin=to_jsonl(rows))
    (lines,) = weights_of(model)["lists"].values()
    assert [line for line in lines if line] == ["ww\tA\t1", "zz\tA\t1"]
    assert tag_json(model, [{"tokens": ["x"]}])[0]["labels"] == ["A"]


def test_the_lexicon_tells_how_common_a_word_is(tmp_path, model):
    train(model, "-", "--format", "segmented", stdin="我们 去\n" * 5 + "上海 上海 北京\n")
    assert {"我们\t5", "上海\t2", "北京\t1"} < set(weights_of(model)["lists"][""])
    later = tmp_path / "later.ctag"
    train(later, "-", "--format", "segmented", "--init", model, stdin="我们 北京 北京\n")
    assert {"我们\t5", "上海\t2", "北京\t2"} < set(weights_of(later)["lists"][""])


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
