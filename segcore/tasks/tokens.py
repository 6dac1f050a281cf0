"""Adds a column of tokens to records."""

from collections.abc import Iterator

import pyarrow as pa

from segcore.errors import SegcoreError
from segcore.reading.columns import bytes_at
from segcore.reading.lines import decode_column
from segcore.segmenter import Segmenter
from segcore.tasks.account import Account, Output
from segcore.tasks.sources import Batches, Item, Note, Shared


def segment_records(
    segmenter: Shared, names: list[str], with_text: bool, with_offsets: bool, items: Iterator[Item]
) -> Iterator[Output]:
    """Rows of the records' fields, perhaps the text that was cut, the tokens, and perhaps their offsets."""
    account = Account()
    for item in items:
        if isinstance(item, Note):
            account.add(item.account)
            yield from (("_rejects", rows) for rows in (item.rejects.to_batches() if item.rejects else ()))
        elif len(item.text):
            added = _token_columns(segmenter.value, item.text, with_offsets)
            account.totals.update(records=len(item.text), tokens=len(added[0].values))
            fields = [] if item.fields is None else item.fields.columns
            text = [item.text.cast(pa.string())] if with_text else []
            yield "", pa.record_batch([*fields, *text, *added], names=names)
    yield account


def segment_column(
    segmenter: Shared, position: int, within: str, names: list[str], with_offsets: bool, batches: Batches
) -> Iterator[pa.RecordBatch]:
    """Add the token columns to each batch. The text is in the column at `position`, at the path `within`."""
    for batch in batches:
        added = _token_columns(segmenter.value, _valid_text(batch[position], within), with_offsets)
        yield pa.record_batch([*batch.columns[: len(names) - len(added)], *added], names=names)


def segment_array(segmenter: Shared, texts: pa.Array) -> pa.Array:
    return segmenter.value.cut_batch(_valid_text(texts, ""))


def _valid_text(values: pa.Array, within: str) -> pa.Array:
    text, _, rejects = decode_column(bytes_at(values, within, "The text column"))
    if rejects:
        raise SegcoreError(
            f"The text {rejects[0].record[:60]!r} is {rejects[0].reason}. Decode or filter it first."
        )
    return text


def _token_columns(segmenter: Segmenter, text: pa.Array, with_offsets: bool) -> list[pa.Array]:
    return [segmenter.cut_batch(text), *([segmenter.offsets_batch(text)] if with_offsets else [])]
