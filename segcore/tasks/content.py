"""Knows a file's text by its content, whatever its name, compression, line ends or byte order mark.

A text's digest is the sum of its lines' hashes, so the tasks that share a file can each hash their part.
Ledgers store these values, which makes them part of the store's format.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from segcore.compiling.jit import Array
from segcore.counting.vocabulary import MIX, hash_words
from segcore.cutting.spans import rows_of, strings_of
from segcore.reading.lines import BOM
from segcore.reading.streams import MAX_RECORD_BYTES

HEAD_LIMIT = 1 << 14  # bytes
RECORD_SAMPLES, SEQUENCE_SAMPLES = 20, 12
_SEQUENCE_RECORDS = 4
_WRAP = 1 << 64

Ranges = Sequence[tuple[int, int]]  # of a text's bytes, in order
Sketch = dict[int, int]  # the lowest hashes, each with how often it occurs


class Point(NamedTuple):
    """A place between two lines of a text: the size and the digest of what lies before it."""

    size: int = 0
    digest: int = 0

    def plus(self, other: "Point") -> "Point":
        return Point(self.size + other.size, (self.digest + other.digest) % _WRAP)

    def minus(self, other: "Point") -> "Point":
        return Point(self.size - other.size, (self.digest - other.digest) % _WRAP)


class Checkpoints(NamedTuple):
    """The ends of known texts, to look for in a file."""

    sizes: Array
    digests: Array
    open: list[Point]  # those whose last line had no line end, and so may have gone on

    @classmethod
    def of(cls, points: Sequence[Point], open: list[Point]) -> "Checkpoints":
        sizes, digests = zip(*points, strict=True)
        return cls(np.array(sizes, np.int64), np.array(digests, np.uint64), open)


@dataclass
class Content:
    """What was learnt of one file's text. The findings of several tasks add up."""

    heads: bytes | None = None  # None unless the file's start was seen
    read: Point = field(default_factory=Point)  # the size and the digest of all that was read
    records: Sketch = field(default_factory=dict)
    sequences: Sketch = field(default_factory=dict)  # of a few records in a row
    echoes: Counter[int] = field(default_factory=Counter)  # the hashes that were being watched for
    passed: set[Point] = field(default_factory=set)  # the checkpoints that the text has
    continued: set[Point] = field(default_factory=set)  # the open ones whose last line it goes on with
    is_plain: bool = True  # whether a task can seek to a place in the text, as the same byte of the file

    def add(self, other: "Content") -> None:
        self.heads, self.read = self.heads or other.heads, self.read.plus(other.read)
        self.records = _lowest(self.records, other.records, RECORD_SAMPLES)
        self.sequences = _lowest(self.sequences, other.sequences, SEQUENCE_SAMPLES)
        self.echoes.update(other.echoes)
        self.passed |= other.passed
        self.continued |= other.continued
        self.is_plain &= other.is_plain

    def take_in(self, block: bytes, checkpoints: Sequence[Checkpoints] = ()) -> None:
        """Add the next block of lines, and note the checkpoints that lie in it."""
        text, offsets = plain_lines(block)
        self.is_plain &= text is block
        hashes = hash_lines(text, offsets)
        if checkpoints:
            digests = np.cumsum(np.append(np.uint64(self.read.digest), hashes))
            for group in checkpoints:
                self._look_for(group, text, offsets, digests)
        self.read = self.read.plus(Point(len(text), int(hashes.sum())))

    def _look_for(self, group: Checkpoints, text: bytes, offsets: Array, digests: Array) -> None:
        places = group.sizes - self.read.size
        lines = np.minimum(np.searchsorted(offsets, places), len(offsets) - 1)
        found = (offsets[lines] == places) & (digests[lines] == group.digests)
        self.passed.update(map(Point, group.sizes[found].tolist(), group.digests[found].tolist()))
        for point in group.open:
            if 0 <= (end := point.size - 1 - self.read.size) < len(text) and text[end] != ord("\n"):
                line = np.searchsorted(offsets, end, "right") - 1
                if (int(digests[line]) + point_of(text[offsets[line] : end]).digest) % _WRAP == point.digest:
                    self.continued.add(point)


def plain_lines(block: bytes) -> tuple[bytes, Array]:
    """A block of whole lines with LF for each line end and no byte order marks, and the lines' offsets."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if len(block) > MAX_RECORD_BYTES:  # how much is kept of a line past the limit depends on the reader
        block = b"".join(line[: MAX_RECORD_BYTES + 4] + b"\n" for line in block.splitlines())
    data = np.frombuffer(block, np.uint8)
    offsets = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
    starts = offsets[:-1]
    for at, byte in enumerate(BOM):
        starts = starts[data[starts + at] == byte]
    return (
        plain_lines(block.removeprefix(BOM).replace(b"\n" + BOM, b"\n")) if len(starts) else (block, offsets)
    )


def hash_lines(text: bytes, offsets: Array) -> Array:
    return hash_words(strings_of(np.frombuffer(text, np.uint8), offsets))


def point_of(line: bytes) -> Point:
    """The size and the digest of one line, given without its line end."""
    content = Content()
    content.take_in(line + b"\n")
    return content.read


def heads_of(start: bytes) -> bytes:
    """Four bytes of hash for each of the text's first 1, 2, 4 and so on bytes, up to HEAD_LIMIT.

    The heads of a text that has grown therefore start with those that it had before.
    """
    text = plain_lines(start[: 4 * HEAD_LIMIT].removesuffix(b"\n").removesuffix(b"\r") + b"\n")[0]
    return b"".join(zlib.crc32(text[: 1 << level]).to_bytes(4) for level in range(head_levels(len(text))))


def head_levels(size: int) -> int:
    """How many heads a text of this size has. They leave out its last line end, which may be missing."""
    return min(max(size - 1, 1), HEAD_LIMIT).bit_length()


def within(blocks: Iterable[bytes], ranges: Ranges) -> Iterator[bytes]:
    """The lines that start in the ranges."""
    done = 0
    for text, offsets in map(plain_lines, blocks):
        for bounds in ranges:
            first, last = offsets[np.searchsorted(offsets[:-1], np.subtract(bounds, done))]
            if first < last:
                yield text[first:last]
        if (done := done + len(text)) >= ranges[-1][1]:
            return


def sketched(records: pa.Array, watched: Array, *, are_lines: bool) -> Content:
    """The sketches of some records. Where a file has no lines, its records make its digest."""
    offsets = rows_of(records).offsets
    hashes = hash_words(records)[np.diff(offsets) > 0]
    sequences = hashes
    for step in range(1, _SEQUENCE_RECORDS):
        sequences = sequences[:-1] * np.uint64(MIX) + hashes[step:]
    content = Content(read=Point() if are_lines else Point(int(offsets[-1]), int(hashes.sum())))
    for sketch, values, size in (
        (content.records, hashes, RECORD_SAMPLES),
        (content.sequences, sequences, SEQUENCE_SAMPLES),
    ):
        distinct, counts = np.unique(values, return_counts=True)
        sketch.update(zip(distinct[:size].tolist(), counts[:size].tolist(), strict=True))
        if len(watched):
            found = watched[np.searchsorted(watched, distinct) % len(watched)] == distinct
            content.echoes.update(dict(zip(distinct[found].tolist(), counts[found].tolist(), strict=True)))
    return content


def _lowest(first: Sketch, second: Sketch, size: int) -> Sketch:
    if not (first and second):
        return first or second
    return {value: first.get(value, 0) + second.get(value, 0) for value in sorted({*first, *second})[:size]}
