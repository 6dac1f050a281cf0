"""Word counts in which each night weighs less than the next, for --half-life."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from segcore.compiling.jit import Array
from segcore.formats import names
from segcore.formats.locations import Location
from segcore.formats.parquet import parquet_bytes, read_table

_SCHEMA = pa.schema([("word", pa.string()), ("count", pa.float64())])


class Faded(NamedTuple):
    words: pa.Table  # word, count; only those that may enter a dictionary
    tokens: float  # of all words
    nights: Sequence[tuple[int, float]]  # the latest ones, the last first: their tokens, and what each weighs

    @classmethod
    def kept_in(cls, folder: Location) -> "Faded | None":
        if not (folder / names.FADED).exists():
            return None
        table = read_table(folder / names.FADED)
        return cls(table.replace_schema_metadata(), *json.loads(table.schema.metadata[b"faded"]))

    def to_bytes(self) -> bytes:
        return parquet_bytes(self.words.replace_schema_metadata({"faded": json.dumps(self[1:])}))

    def of_latest(self, tokens: Array) -> tuple[Array, Array]:
        """For each length of text up to the present: its weight, and that of one of its first tokens."""
        sizes, factors = np.array([*self.nights, (0, self.nights[-1][1])] if self.nights else [(0, 1.0)]).T
        starts, before = (np.cumsum(each) - each for each in (sizes, sizes * factors))
        night = np.maximum(np.searchsorted(starts, tokens) - 1, 0)
        weights = before[night] + (tokens - starts[night]) * factors[night]
        return np.minimum(weights, self.tokens), factors[night]


def weighted_sum(terms: Iterable[tuple[Iterable[pa.RecordBatch], float]]) -> pa.Table:
    """The sum of some tables of word and count, each times its factor."""
    total = _SCHEMA.empty_table()
    for batches, factor in terms:
        scaled = (
            pa.table([rows["word"], rows["count"].to_numpy() * factor], _SCHEMA.names) for rows in batches
        )
        sums = (
            pa.concat_tables([total, *scaled])
            .group_by("word", use_threads=False)
            .aggregate([("count", "sum")])
        )
        total = sums.rename_columns(_SCHEMA.names)
    return total.filter(total["count"].to_numpy() > 0)
