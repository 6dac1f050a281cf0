"""A dictionary's entries as a table, and what a word and a frequency may be."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from segcore.compiling.jit import Array
from segcore.cutting.lexicon import MAX_WORD_CHARACTERS

MAX_FREQUENCY = 10**15
SCHEMA = pa.schema([("word", pa.string()), ("frequency", pa.int64()), ("tag", pa.string())])
PADDING = " \t\u3000\xa0\ufeff\u200b\u200e\u200f\u202a\u202c\u2060\x1a"

Entry = tuple[str, int | None, str | None]

_COUNT = re.compile(r"(\d+|\d{1,3}(?:,\d{3})+)(?:\.0{1,2})?")
_ROUNDED = re.compile(r"[1-9](?:\.\d+)?[eE]\+\d\d?")
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def checked_word(word: str) -> str:
    """The word. Here and in the parsers, a ValueError says what is wrong and the caller says where."""
    if not word:
        raise ValueError("the word is missing. Add it, or delete the line")
    if len(word) > MAX_WORD_CHARACTERS:
        raise ValueError(
            f"a word has at most {MAX_WORD_CHARACTERS} characters. Put each word on its own line"
        )
    if not word.isprintable() and _NOT_TEXT.search(word):
        raise ValueError("the word holds a control character or half a surrogate pair. Remove it")
    return word


def parse_frequency(field: str) -> int:
    if _ROUNDED.fullmatch(field):  # as a spreadsheet shows a large number
        field = str(round(float(field)))
    elif not field.isdecimal():
        if not (found := _COUNT.fullmatch(field)):
            raise ValueError(f"the frequency {field!r} is not a whole number. Correct it, or leave it out")
        field = found[1].replace(",", "")
    if len(field) > 20 or int(field) > MAX_FREQUENCY:
        raise ValueError(f"a frequency is at most {MAX_FREQUENCY:,}. Scale the frequencies down")
    return int(field)


def entries_of(entries: Iterator[Entry]) -> pa.Table:
    batches = []
    while chunk := list(itertools.islice(entries, 1 << 16)):
        batches.append(pa.record_batch([list(column) for column in zip(*chunk, strict=True)], schema=SCHEMA))
    return pa.Table.from_batches(batches, SCHEMA).combine_chunks()


def column(table: pa.Table, name: str) -> pa.Array:
    """A column in one piece."""
    chunks = table[name]
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def rows_in(values: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> Array:
    """Where each value first occurs in `among`, or -1."""
    import pyarrow.compute as pc  # slow to import, and `segcore cut` has no use for it

    rows: Array = pc.index_in(values, among if len(values) else among[:0]).fill_null(-1).to_numpy()
    return rows


def frequencies_of(table: pa.Table, missing: int) -> Array:
    values = column(table, "frequency")
    return np.from_dlpack(values.fill_null(missing) if values.null_count else values)


def last_of_each(keys: Array) -> Array:
    """Where each distinct key occurs last."""
    last = np.full(keys.max(initial=0) + 1, -1)
    last[keys] = np.arange(len(keys))
    return last[last >= 0]


def latest(entries: pa.Table) -> pa.Table:
    """The last entry for each word, in the table's order."""
    spellings = column(entries, "word").dictionary_encode()
    if len(spellings.dictionary) == len(entries):
        return entries
    return entries.take(np.sort(last_of_each(spellings.indices.to_numpy())))


def in_force(entries: pa.Table) -> pa.Table:
    """The last entry for each word, unless its frequency is 0."""
    entries = latest(entries)
    is_present = frequencies_of(entries, missing=1) > 0
    return entries if is_present.all() else entries.filter(is_present)
