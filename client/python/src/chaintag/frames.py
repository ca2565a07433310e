"""Tags a column of pandas, Dask or Spark. Each takes a local model or a client."""

from collections.abc import Iterator
from typing import Any

import pandas

from chaintag._tagger import Tagger
from chaintag._types import Result

COLUMNS = ("tokens", "labels", "confidence", "spans", "error")
# Dask would guess at the types.
META = dict.fromkeys(COLUMNS, object)


def _row(result: Result) -> tuple[Any, ...]:
    spans = [
        {
            "type": span.type,
            "text": span.text,
            "start": span.start,
            "end": span.end,
            "offsets": span.offsets and list(span.offsets),
            "confidence": span.confidence,
        }
        for span in result.spans
    ]
    return result.tokens, result.labels, result.confidence, spans, result.error


def tag_column(column: pandas.Series, model: Tagger, confidence: bool = False) -> pandas.DataFrame:
    """A row for each text or list of tokens. One that cannot be tagged has its `error`."""
    rows = list(map(_row, model.tag_many(column, confidence=confidence)))
    return pandas.DataFrame(rows, index=column.index, columns=COLUMNS, dtype=object)


def spark_udf(model: Tagger, confidence: bool = False) -> Any:
    """A pandas UDF that gives such a row as a struct."""
    from pyspark.sql import types
    from pyspark.sql.functions import pandas_udf

    # Spark can read a type from a string only while a session is running.
    def struct(**fields: Any) -> Any:
        return types.StructType([types.StructField(*field) for field in fields.items()])

    text, whole, real = types.StringType(), types.IntegerType(), types.FloatType()
    array = types.ArrayType
    span = struct(
        type=text, text=text, start=whole, end=whole, offsets=array(whole), confidence=real
    )
    row = struct(
        tokens=array(text),
        labels=array(text),
        confidence=array(real),
        spans=array(span),
        error=text,
    )

    def tag(batches: Iterator[pandas.Series]) -> Iterator[pandas.DataFrame]:
        for column in batches:
            yield tag_column(column, model, confidence)

    return pandas_udf(tag, row)
