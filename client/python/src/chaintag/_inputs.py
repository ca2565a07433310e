"""What Python's values mean as sequences."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from chaintag._types import Input


def as_text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def is_item_sequence(value: Any) -> bool:
    """python-crfsuite's, whose positions only `items` gives."""
    return hasattr(value, "items") and not isinstance(value, Iterable)


def is_table(value: Any) -> bool:
    """A pandas data frame, or a Hugging Face dataset."""
    return hasattr(value, "column_names") or hasattr(value, "columns")


def sequences_in(values: Iterable[Any]) -> Iterable[Any]:
    """Iterating over a table would give its names or its whole rows."""
    if not is_table(values):
        return values
    table: Any = values
    names = list(getattr(table, "column_names", None) or table.columns)
    for name in ("tokens", "text", "features", "vectors"):
        if name in names:
            column: Iterable[Any] = table[name]
            return column
    raise ValueError(
        f"the table has no column called tokens, text, features or vectors, but {names}; "
        "give the column itself"
    )


def _only(part: str, value: Any) -> Input:
    """A frozen dataclass takes longer to set its defaults than a sentence takes to tag."""
    sequence = object.__new__(Input)
    sequence.__dict__[part] = value
    return sequence


def as_input(value: Any) -> Input:
    """Reads text, tokens, feature dictionaries, vectors, or a dictionary in the JSON form."""
    if isinstance(value, list) and len(kinds := set(map(type, value))) == 1:
        if str in kinds:
            return _only("tokens", value)
        if dict in kinds:
            return _only("features", value)
    if isinstance(value, dict):
        return _from_fields(value)
    if isinstance(value, Input):
        return value
    if isinstance(value, str | bytes):
        return _only("text", as_text(value))
    if is_item_sequence(value):
        return Input(features=value.items())
    if isinstance(value, Mapping):
        return _from_fields(value)
    if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "fiub":
        return Input(vectors=value)
    positions = list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(position, Iterable) for position in positions):
        raise TypeError(f"expected text, tokens, features or vectors, but found {value!r:.60}")
    if all(isinstance(position, str | bytes) for position in positions):
        return Input(tokens=positions)
    first = next((item for each in positions for item in each), "")
    return Input(features=positions) if isinstance(first, str | bytes) else Input(vectors=positions)


_PARTS = dict.fromkeys(each.name for each in fields(Input))


def _from_fields(value: Mapping[str, Any]) -> Input:
    sequence = object.__new__(Input)
    for key, part in value.items():
        if key in _PARTS:
            sequence.__dict__[key] = part
        elif key != "weight":
            raise TypeError(f"a sequence has no field {key!r}; it has {', '.join(_PARTS)}")
    return sequence
