"""What the package takes and gives. The fields mean what those of the JSON form do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, NamedTuple

Features = Mapping[str, Any] | Iterable[str]
"""One position's features, by python-crfsuite's conventions."""


class ChaintagError(Exception):
    """Something failed. `code` is the name of its status, as gRPC has them."""

    def __init__(self, message: str, code: str = "INVALID_ARGUMENT") -> None:
        super().__init__(message)
        self.code = code


class SequenceError(ChaintagError):
    """This sequence cannot be tagged."""


class ModelChangedError(ChaintagError):
    """The model was replaced in the middle of a job."""


@dataclass(frozen=True)
class Tls:
    """PEM files. With no `ca`, the system's authorities are trusted."""

    ca: str | PathLike[str] | None = None
    cert: str | PathLike[str] | None = None
    key: str | PathLike[str] | None = None


@dataclass(frozen=True)
class Input:
    """A sequence with any of its parts. Each has one entry a position."""

    text: str | None = None
    tokens: Sequence[str] | None = None
    columns: Sequence[Sequence[str]] | None = None
    features: Iterable[Features] | None = None
    vectors: Any = None
    """A two-dimensional numpy array, or lists of numbers."""
    labels: Sequence[str] | None = None
    allowed: Sequence[Iterable[str] | None] | None = None
    id: Any = None
    scores: Any = None
    """Like `vectors`, with a number for each of the model's labels. They add to its own."""


class Phrase(NamedTuple):
    """An entry of a user dictionary: one word or, with a type, one span."""

    text: str
    type: str = ""
    weight: float | None = None
    """Added to the score of each of its labels. Without it, they are forced."""


class _Phrases(tuple[Phrase, ...]):
    """The engine keeps its own form of them here, which is not pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Phrases, (tuple(self),)


def _as_phrase(value: Any) -> Phrase:
    if isinstance(value, Mapping):
        return Phrase(**value)
    return Phrase(value) if isinstance(value, str) else Phrase(*value)


@dataclass(frozen=True)
class Options:
    confidence: bool = False
    marginals: bool = False
    edge_marginals: bool = False
    explain: bool = False
    score: bool = False
    coverage: bool = False
    spans: bool = True
    nbest: int = 0
    decoding: Literal["viterbi", "posterior"] = "viterbi"
    marginal_threshold: float = 0
    marginal_top_k: int = 0
    edge_threshold: float = 0
    edge_top_k: int = 0
    bias: Mapping[str, float] = field(default_factory=dict)
    sentences: bool = False
    utf16_offsets: bool = False
    phrases: Iterable[Any] = _Phrases()
    """Texts, or the fields of a `Phrase` as tuples or dictionaries; or a type for each text."""
    stored_phrases: bool = True

    def __post_init__(self) -> None:
        given = self.phrases
        if isinstance(given, str | bytes):
            raise TypeError("phrases must be a list of them, not one string")
        if not isinstance(given, _Phrases):
            each = given.items() if isinstance(given, Mapping) else given
            object.__setattr__(self, "phrases", _Phrases(map(_as_phrase, each)))


@dataclass(frozen=True)
class Span:
    type: str
    start: int
    end: int
    text: str
    confidence: float | None
    offsets: tuple[int, int] | None
    """For raw text: `text[start:end]` is the span."""
    utf16_offsets: tuple[int, int] | None = None


@dataclass(frozen=True)
class Sentence:
    """`start` and `end` are positions, as a span's are."""

    start: int
    end: int
    text: str
    offsets: tuple[int, int]
    utf16_offsets: tuple[int, int] | None


@dataclass(frozen=True)
class Path:
    labels: list[str]
    log_probability: float


@dataclass(frozen=True)
class Explanation:
    runner_up: str | None
    features: list[tuple[str, float]]
    meanings: list[str] = field(default_factory=list, compare=False)
    """What each of the features says, in words."""


class _Drawable:
    # The text or the tokens that were given. It is no field, so it is in no comparison or export.
    __slots__ = ("_source",)
    _source: Any


@dataclass
class Result(_Drawable):
    """What was not asked for is None. An impossible labelling has a log probability of -inf."""

    labels: list[str]
    id: Any = None
    error: str | None = None
    tokens: list[str] | None = None
    offsets: list[tuple[int, int]] | None = None
    spans: list[Span] = field(default_factory=list)
    confidence: list[float] | None = None
    log_probability: float | None = None
    log_partition: float | None = None
    constraint_log_probability: float | None = None
    score: float | None = None
    coverage: float | None = None
    marginals: list[dict[str, float]] | None = None
    edge_marginals: list[dict[tuple[str, str], float]] | None = None
    nbest: list[Path] | None = None
    explain: list[Explanation] | None = None
    utf16_offsets: list[tuple[int, int]] | None = None
    multiword_tokens: list[tuple[int, int]] = field(default_factory=list)
    sentences: list[Sentence] | None = None

    def _repr_html_(self) -> str | None:
        from chaintag._drawing import draw

        return draw(self, getattr(self, "_source", None))


@dataclass(frozen=True)
class Model:
    name: str
    version: str
    ready: bool
    is_default: bool
    error: str
    checksum: str
    labels: list[str]
    expects: str
