"""A spaCy component that sets entities: python spacy_component.py MODEL "some text" """

import sys
from collections.abc import Callable

import spacy
from spacy.language import Language
from spacy.tokens import Doc

import chaintag


@Language.factory("chaintag_entities")  # type: ignore[untyped-decorator]
def make(nlp: Language, name: str, path: str) -> Callable[[Doc], Doc]:
    model = chaintag.load(path)

    def set_entities(doc: Doc) -> Doc:
        # The model splits the text as its own data was, which may not be as spaCy does.
        spans = (
            doc.char_span(*span.offsets, label=span.type, alignment_mode="expand")
            for span in model.tag(doc.text).spans
            if span.offsets
        )
        doc.ents = spacy.util.filter_spans(list(spans))
        return doc

    return set_entities


if __name__ == "__main__":
    pipeline = spacy.blank("en")
    pipeline.add_pipe("chaintag_entities", config={"path": sys.argv[1]})
    for entity in pipeline(sys.argv[2]).ents:
        print(entity.label_, entity.text, sep="\t")
