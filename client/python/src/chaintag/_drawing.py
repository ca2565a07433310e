"""A result as Jupyter shows it."""

import zlib
from html import escape
from typing import Any

from chaintag._inputs import as_text
from chaintag._types import Result


def _mark(text: str, label: str, confidence: float | None) -> str:
    hue = zlib.crc32(label.encode()) % 360
    figure = "" if confidence is None else f" {confidence:.2f}"
    return (
        f'<mark style="background:hsl({hue} 80% 86%);color:#111;padding:.2em .3em;'
        f'border-radius:.3em"><bdi>{escape(text)}</bdi>'
        f'<small style="margin:0 .3em;font-weight:bold">{escape(label)}{figure}</small></mark>'
    )


def draw(result: Result, source: Any) -> str | None:
    """Its spans, or if it has none its labels. None for a result with no words to show."""
    if result.error or source is None:
        return None
    if result.offsets is None:
        words = [str(as_text(token)) for token in source]
        text = " ".join(words)
        offsets: list[tuple[int, int]] = []
        for word in words:
            start = offsets[-1][1] + 1 if offsets else 0
            offsets.append((start, start + len(word)))
    else:
        text, offsets = as_text(source), result.offsets
    marks = [(span.start, span.end, span.type, span.confidence) for span in result.spans] or [
        (at, at + 1, label, result.confidence[at] if result.confidence else None)
        for at, label in enumerate(result.labels[: len(offsets)])
        if label != "O"
    ]
    parts, shown = [], 0
    for first, past_last, label, confidence in marks:
        # The words of an expanded token share its place.
        start, end = max(shown, offsets[first][0]), offsets[past_last - 1][1]
        parts += [escape(text[shown:start]), _mark(text[start:end], label, confidence)]
        shown = end
    # The classes keep a notebook from reading dollar signs as mathematics.
    return (
        '<div dir="auto" class="tex2jax_ignore mathjax_ignore" '
        f'style="line-height:2.2;white-space:pre-wrap">{"".join(parts)}{escape(text[shown:])}</div>'
    )
