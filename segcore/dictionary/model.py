"""A base dictionary with user words on top."""

import functools
import importlib.util
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
import pyarrow as pa

from segcore.compiling.cache import digest
from segcore.cutting.spans import rows_of
from segcore.dictionary.entries import (
    MAX_FREQUENCY,
    PADDING,
    SCHEMA,
    Entry,
    checked_word,
    column,
    entries_of,
    frequencies_of,
    in_force,
    latest,
)
from segcore.dictionary.files import read_entries
from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.checksums import only, require_sound
from segcore.formats.locations import Location, PathLike, location_of
from segcore.formats.runs import find_run

BASE_TOTAL_KEY = b"segcore.base_total"


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary:
    """Words and their frequencies, as the files list them.

    Repeats, bans and spellings that fold together are settled when a `Segmenter` is made from it.
    """

    entries: pa.Table  # word, frequency, tag, and source if it is a generation's
    user_entries: pa.Table  # word, frequency (null: whatever wins; 0: banned), tag
    origin: Location | None = None  # the generation's folder, if it came from a store

    @classmethod
    def load(
        cls, path: PathLike | None = None, user_dicts: Iterable[PathLike] = (), *, encoding: str = "utf-8"
    ) -> "Dictionary":
        """Read a dictionary file, a store or STORE@N. The default is jieba's dictionary."""
        dictionary = (
            cls.of(read_entries(_jieba_file())) if path is None else _read(location_of(path), encoding)
        )
        for user_dict in [user_dicts] if isinstance(user_dicts, str | os.PathLike) else user_dicts:
            dictionary = dictionary.with_user_entries(read_entries(location_of(user_dict), encoding))
        return dictionary

    @classmethod
    def of(cls, entries: pa.Table, origin: Location | None = None) -> "Dictionary":
        """A base with no user words."""
        return cls(entries, entries.slice(0, 0).select(SCHEMA.names), origin)

    @classmethod
    def from_frequencies(cls, frequencies: Mapping[str, int]) -> "Dictionary":
        """A base from words and their whole frequencies."""
        return cls.of(_table(frequencies))

    def with_user_words(self, words: Mapping[str, int | None]) -> "Dictionary":
        """A copy with more user words. None is a frequency just high enough to win, and 0 bans the word."""
        return self.with_user_entries(_table(words))

    def with_user_entries(self, entries: pa.Table) -> "Dictionary":
        layers = [self.user_entries, entries.select(SCHEMA.names)]
        return replace(self, user_entries=pa.concat_tables(layers).replace_schema_metadata().combine_chunks())

    @property
    def bans(self) -> pa.Table:
        """The user entries that ban a word, less those that a later entry for it undoes."""
        entries = latest(self.user_entries)
        return entries.filter(frequencies_of(entries, missing=1) == 0)

    @property
    def total(self) -> int:
        """The sum of the base's frequencies. As in jieba, every repeat of a word adds to it."""
        return round(frequencies_of(self.entries, missing=1).sum(dtype=np.float64))

    @property
    def base_total(self) -> int:
        """What a user's frequency is a share of: for a generation, the total of its store's base."""
        return int((self.entries.schema.metadata or {}).get(BASE_TOTAL_KEY, 0)) or self.total

    @functools.cached_property
    def digests(self) -> tuple[str, str]:
        """Hashes of the contents of the base and of the user words."""
        return _digest(self.entries), _digest(self.user_entries)

    def __len__(self) -> int:
        return len(self.entries) + len(self.user_entries)

    def __repr__(self) -> str:
        return f"<Dictionary of {len(self.entries):,} entries and {len(self.user_entries):,} user entries>"


def _read(path: Location, encoding: str) -> Dictionary:
    (folder, files), source, origin = find_run(path), path, None
    if names.DICTIONARY in files or (folder / names.DICTIONARY).exists():
        source, origin = folder / names.DICTIONARY, folder
    elif (folder / names.table_file(1)).exists():
        source = folder / names.table_file(1)
    require_sound(folder, only(files, source.name))
    entries = read_entries(source, encoding)
    if not len(entries) or not (frequencies_of(entries, missing=1).all() or len(in_force(entries))):
        raise SegcoreError(
            f"The dictionary {path} has no words. Give one with a word on each line, and frequencies above 0."
        )
    return Dictionary.of(entries, origin)


def _digest(table: pa.Table) -> str:
    if not len(table):
        return ""
    arrays = [*rows_of(column(table, "word")), *rows_of(column(table, "tag")), frequencies_of(table, -1)]
    return digest(*(array.data.cast("B") for array in arrays))


def _table(frequencies: Mapping[str, int | None]) -> pa.Table:
    if not hasattr(frequencies, "items"):
        raise SegcoreError(
            f"Give a mapping of words to frequencies, such as {{'云端盘': 900}}, not {frequencies!r:.60}."
        )
    return entries_of(_entry(word, frequency) for word, frequency in frequencies.items())


def _entry(word: object, frequency: object) -> Entry:
    try:
        if not isinstance(word, str) or checked_word(word) != word.strip().strip(PADDING):
            raise ValueError("a word is a string with no space around it")
        if frequency is None:
            return word, None, None
        if isinstance(frequency, Real) and not isinstance(frequency, bool):
            number = frequency if isinstance(frequency, int) else float(frequency)
            if 0 <= number <= MAX_FREQUENCY and number % 1 == 0:
                return word, int(number), None
        raise ValueError(f"a frequency is a whole number from 0 to {MAX_FREQUENCY:,}, not a probability")
    except ValueError as error:
        raise SegcoreError(f"{word!r:.80} with frequency {frequency!r:.40}: {error}.") from None


def _jieba_file() -> Path:
    spec = importlib.util.find_spec("jieba")
    if spec is None or spec.origin is None:
        raise SegcoreError("The base dictionary comes from the jieba package. Install it, or pass --dict.")
    return Path(spec.origin).with_name("dict.txt")
