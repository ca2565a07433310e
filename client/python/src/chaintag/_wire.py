"""Conversion to and from the API's messages."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from chaintag._inputs import as_text, is_item_sequence
from chaintag._types import (
    ChaintagError,
    Explanation,
    Input,
    Model,
    Options,
    Path,
    Result,
    Sentence,
    Span,
)

# Built from the descriptor when imported, so that no generated code ties us to one protobuf.
_MESSAGES = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(
        files("chaintag").joinpath("tagger.desc").read_bytes()
    ).file
)
TagRequest: Any = _MESSAGES["chaintag.v1.TagRequest"]
TagResponse: Any = _MESSAGES["chaintag.v1.TagResponse"]
ListModelsResponse: Any = _MESSAGES["chaintag.v1.ListModelsResponse"]


def _flatten(features: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(features, str | bytes):
        yield prefix + as_text(features), 1.0
    elif not isinstance(features, Mapping):
        for name in features:
            yield prefix + as_text(name), 1.0
    else:
        for key, value in features.items():
            if isinstance(value, str | bytes | Mapping | list | tuple | set | frozenset):
                yield from _flatten(value, f"{prefix}{as_text(key)}:")
            else:
                yield f"{prefix}{as_text(key)}", float(value)


def _strings(values: Any, what: str) -> Any:
    if isinstance(values, (str, bytes)):
        raise TypeError(f"{what} must be a list of strings, not one string")
    return values


def _add_rows(rows: Any, numbers: Any) -> int:
    """Returns their width."""
    width = 0
    for position, row in enumerate(rows.tolist() if hasattr(rows, "tolist") else rows):
        width = width or len(row)
        if len(row) != width or width == 0:
            raise ValueError(
                f"the vector at position {position} has {len(row)} numbers, "
                f"but the first has {width}, and none may be empty"
            )
        numbers.extend(row)
    return width


def add_sequence(sequence: Input, request: Any) -> None:
    """Raises TypeError or ValueError, and adds nothing, if the sequence cannot be sent."""
    message = request.sequences.add()
    try:
        _fill(sequence, message)
    except (TypeError, ValueError):
        del request.sequences[-1]
        raise


def _fill(sequence: Input, message: Any) -> None:
    parts = (sequence.text, sequence.tokens, sequence.features, sequence.vectors, sequence.scores)
    for part in parts:
        if part is not None:
            break
    else:
        raise ValueError("a sequence needs text, tokens, features or vectors")
    if sequence.text is not None:
        message.text = sequence.text
    if sequence.tokens is not None:
        message.tokens.extend(_strings(sequence.tokens, "tokens"))
    for column in () if sequence.columns is None else sequence.columns:
        message.columns.add(values=_strings(column, "each column"))
    features: Any = sequence.features
    if features is not None and is_item_sequence(features):
        features = features.items()
    for position in () if features is None else features:
        pairs = list(_flatten(position))
        message.features.add(names=[name for name, _ in pairs], values=[v for _, v in pairs])
    if sequence.vectors is not None:
        message.dimension = _add_rows(sequence.vectors, message.vectors)
    if sequence.scores is not None:
        message.score_width = _add_rows(sequence.scores, message.scores)
    # Partial labels cannot be scored, so they are left out.
    if sequence.labels is not None and all(
        isinstance(as_text(each), str) for each in sequence.labels
    ):
        message.labels.extend(_strings(sequence.labels, "labels"))
    for entry in map(as_text, sequence.allowed or ()):
        labels = [] if entry is None else [entry] if isinstance(entry, str) else list(entry)
        if entry is not None and not labels:
            raise ValueError("an empty list allows no label; None allows any")
        message.allowed.add(labels=labels)


def new_request(model: str, version: str, options: Options) -> Any:
    settings = {each.name: getattr(options, each.name) for each in fields(options)}
    if options.decoding not in ("viterbi", "posterior"):
        raise ValueError(f"decoding must be viterbi or posterior, not {options.decoding!r}")
    settings["decoding"] = options.decoding.upper()
    settings["phrases"] = [phrase._asdict() for phrase in options.phrases]
    return TagRequest(model=model, version=version, options=settings)


def _optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def _pair(numbers: Any) -> tuple[int, int] | None:
    return (numbers[0], numbers[1]) if numbers else None


def _pairs(numbers: Any) -> list[tuple[int, int]]:
    each = iter(numbers[:])
    return list(zip(each, each, strict=True))


def _span(span: Any, options: Options) -> Span:
    confidence = span.confidence if options.confidence else None
    units = _pair(span.utf16_offsets) if options.utf16_offsets else None
    # A frozen dataclass sets its fields one call at a time.
    made = object.__new__(Span)
    made.__dict__.update(
        type=span.type,
        start=span.start,
        end=span.end,
        text=span.text,
        confidence=confidence,
        offsets=_pair(span.offsets),
        utf16_offsets=units,
    )
    return made


def _sentence(span: Any) -> Sentence:
    offsets = (span.offsets[0], span.offsets[1])
    return Sentence(span.start, span.end, span.text, offsets, _pair(span.utf16_offsets))


def read_result(message: Any, sequence: Input, options: Options) -> Result:
    """A slice of a repeated field is a list, made in one call."""
    result = Result(message.labels[:], sequence.id, message.error or None)
    if result.error:
        return result
    result._source = sequence.tokens if sequence.text is None else sequence.text
    result.spans = [_span(span, options) for span in message.spans[:]]
    if sequence.text is not None:
        result.tokens = message.tokens[:]
        result.offsets = _pairs(message.offsets)
        if message.multiword_tokens:
            result.multiword_tokens = _pairs(message.multiword_tokens)
        if options.utf16_offsets:
            result.utf16_offsets = _pairs(message.utf16_offsets)
        if options.sentences:
            result.sentences = [_sentence(span) for span in message.sentences]
        # A server passes over the options that it does not know.
        if result.tokens and [] in (result.utf16_offsets, result.sentences):
            cause = "the server is too old for sentences and UTF-16 offsets; upgrade it"
            raise ChaintagError(cause, "UNIMPLEMENTED")
    if options.confidence:
        result.confidence = message.confidence[:]
        result.log_probability = message.log_probability
        result.log_partition = message.log_partition
    if sequence.allowed:
        result.constraint_log_probability = _optional(message, "constraint_log_probability")
    if options.score:
        result.score = message.score
    if options.coverage:
        result.coverage = message.coverage
    if options.marginals:
        result.marginals = [
            dict(zip(each.labels[:], each.probabilities[:], strict=True))
            for each in message.marginals[:]
        ]
    if options.edge_marginals:
        result.edge_marginals = [
            {
                (first, second): p
                for first, second, p in zip(
                    e.from_labels, e.to_labels, e.probabilities, strict=True
                )
            }
            for e in message.edge_marginals
        ]
    if options.nbest:
        result.nbest = [Path(path.labels[:], path.log_probability) for path in message.nbest[:]]
    if options.explain:
        result.explain = [
            Explanation(
                why.runner_up or None,
                [(f.name, f.weight) for f in why.features],
                [f.meaning for f in why.features],
            )
            for why in message.explain
        ]
    return result


def read_model(message: Any) -> Model:
    return Model(
        message.name,
        message.version,
        message.ready,
        message.is_default,
        message.error,
        message.checksum,
        message.labels[:],
        message.expects,
    )
