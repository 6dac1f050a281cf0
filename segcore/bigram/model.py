"""The counts that the bigram decoder learns from, pruned to a bounded size."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from segcore.bigram.pruning import prune
from segcore.compiling.cache import cached, digest
from segcore.compiling.jit import Array
from segcore.cutting.spans import rows_of
from segcore.dictionary.entries import column
from segcore.errors import SegcoreError, UsageError
from segcore.formats.checksums import Files, only, require_sound
from segcore.formats.locations import Location, PathLike, location_of
from segcore.formats.names import DECODER
from segcore.formats.parquet import parquet_bytes, parts_of, read_batches, read_table
from segcore.formats.runs import find_run

MAX_WORDS = 300_000
MAX_BIGRAMS = 1_000_000

SCHEMAS = {
    # Row 0 is the empty word: the edge of a sentence. Rare words, which stand in for unknown ones, are the
    # Han words that were seen once or were pruned. The counts are from before pruning.
    "words": pa.schema(
        [
            ("word", pa.string()),
            ("count", pa.int64()),
            ("contexts", pa.int64()),  # distinct words before it
            ("before_rare", pa.int64()),
            ("after_rare", pa.int64()),
        ]
    ),
    "bigrams": pa.schema([("first", pa.int32()), ("second", pa.int32()), ("count", pa.int64())]),  # by row
}


@dataclass(frozen=True, eq=False, repr=False)
class BigramModel:
    """The commonest words and bigrams of a corpus. Give it to `Segmenter` as `decoder`."""

    words: pa.Table
    bigrams: pa.Table

    @classmethod
    def load(
        cls, run_folder: PathLike, *, max_words: int = MAX_WORDS, max_bigrams: int = MAX_BIGRAMS
    ) -> "BigramModel":
        """The model saved in a store, a run or a counts folder, or else its tables, pruned to the limits."""
        if min(max_words, max_bigrams) < 1:
            raise UsageError(f"max_words={max_words} and max_bigrams={max_bigrams} must both be 1 or more.")
        folder, files = find_run(location_of(run_folder))
        require_sound(folder, only(files, DECODER))
        if (folder / DECODER).exists():
            tables = (read_table(folder / DECODER / f"{name}.parquet") for name in SCHEMAS)
            return cls(*tables)._checked(folder)
        if not (folder / "bigrams.parquet").exists():
            raise UsageError(f"{folder} has no bigrams.parquet. The bigram decoder needs a store's counts.")
        parts = [_version(part) for table in SCHEMAS for part in parts_of(folder / f"{table}.parquet")]
        return cls(
            *cached(_pruned, folder, files, max_words, max_bigrams, key=(parts, max_words, max_bigrams))
        )

    def files(self) -> dict[str, bytes]:
        """The files that `load` looks for, by their paths within a folder."""
        tables = zip(SCHEMAS, (self.words, self.bigrams), strict=True)
        return {f"{DECODER}/{name}.parquet": parquet_bytes(table) for name, table in tables}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to folder/decoder, where `load` finds it."""
        Path(folder, DECODER).mkdir(parents=True, exist_ok=True)
        for name, data in self.files().items():
            draft = Path(folder, DECODER, f".{os.urandom(6).hex()}")
            draft.write_bytes(data)
            draft.replace(Path(folder, name))

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the contents."""
        arrays = [*rows_of(column(self.words, "word")), *numbers_of(self.words), *numbers_of(self.bigrams)]
        return digest(*(array.tobytes() for array in arrays))

    def __repr__(self) -> str:
        return f"<BigramModel of {len(self.words) - 1:,} words and {len(self.bigrams):,} bigrams>"

    def _checked(self, folder: Location) -> "BigramModel":
        """The model, once its tables prove consistent. Kernels use their values as unchecked indexes."""
        tables = (self.words, self.bigrams)
        is_ours = [table.schema for table in tables] == list(SCHEMAS.values()) and len(self.words) > 0
        if is_ours and not any(values.null_count for table in tables for values in table.columns):
            rows = np.concatenate(numbers_of(self.bigrams)[:2])
            if ((rows >= 0) & (rows < len(self.words))).all():
                return self
        raise SegcoreError(
            f"The two tables in {folder / DECODER} are damaged, or do not belong together. "
            "Restore them from a copy, or refresh again."
        )


def numbers_of(table: pa.Table) -> list[Array]:
    """The columns other than `word`."""
    return [np.from_dlpack(column(table, name)) for name in table.column_names if name != "word"]


def _version(part: Location) -> object:
    """What changes when a part does. Spark gives each remote part a name of its own."""
    if not isinstance(part, Path):
        return str(part)
    return part.resolve(), part.stat().st_size, part.stat().st_ctime_ns


def _pruned(folder: Location, files: Files, max_words: int, max_bigrams: int) -> tuple[pa.Table, pa.Table]:
    require_sound(folder, only(files, *(f"{table}.parquet" for table in SCHEMAS)))
    return prune(
        lambda table, columns: read_batches(folder / f"{table}.parquet", columns), max_words, max_bigrams
    )
