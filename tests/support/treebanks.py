"""Makes and reads CoNLL-U, and scores words by their characters."""

import re


def sentence(text, tokens, with_text=True):
    """`tokens` is like "I/PRON del=de/ADP+el/DET", with _ for a space within a word."""
    rows, number, at = [f"# text = {text}"] if with_text else [], 1, 0
    for token in tokens.split():
        surface, _, parts = token.replace("_", " ").rpartition("=")
        words = [word.rsplit("/", 1) for word in parts.split("+")]
        form = surface or words[0][0]
        at = text.index(form, at) + len(form)
        misc = "SpaceAfter=No" if text[at : at + 1].strip() else "_"
        if surface:
            rows.append(f"{number}-{number + len(words) - 1}\t{surface}" + "\t_" * 7 + f"\t{misc}")
        for word, label in words:
            rows.append(
                f"{number}\t{word}\t_\t{label}" + "\t_" * 5 + f"\t{'_' if surface else misc}"
            )
            number += 1
    return "\n".join(rows) + "\n\n"


SPANISH = "".join(
    sentence(text.format(noun), tokens.format(noun))
    for noun in ("mar", "cine", "norte", "campo", "río", "puerto")
    for text, tokens in (
        ("Vengo del {}.", "Vengo/VERB del=de/ADP+el/DET {}/NOUN ./PUNCT"),
        (
            "Voy al {}, dámelo.",
            "Voy/VERB al=a/ADP+el/DET {}/NOUN ,/PUNCT dámelo=dá/VERB+me/PRON+lo/PRON ./PUNCT",
        ),
        ("El {} tiene 10 000 años.", "El/DET {}/NOUN tiene/VERB 10_000/NUM años/NOUN ./PUNCT"),
    )
)


def read(text):
    """Each sentence's text, and its rows."""
    blocks = [block.split("\n") for block in text.strip().split("\n\n")]
    return [
        (
            next(line[9:] for line in lines if line.startswith("# text = ")),
            [line.split("\t") for line in lines if line[0] != "#"],
        )
        for lines in blocks
    ]


def words_of(rows):
    return [(row[1], row[3]) for row in rows if row[0].isdigit()]


def placed(sentences):
    """Each word's label, by where its characters lie. No word may be expanded."""
    labels, at = {}, 0
    for words in sentences:
        for word, label in words:
            size = len(re.sub(r"\s", "", word))
            labels[at, at + size] = label
            at += size
    return labels


def f1(known, found):
    return 2 * len(set(known) & set(found)) / (len(known) + len(found))


def scores(known, found):
    """The F1 of words, and of labelled words."""
    known, found = placed(known), placed(found)
    return f1(known, found), f1(known.items(), found.items())
