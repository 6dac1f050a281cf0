"""Finds the lines of a run's first rejected records, so that the report can point to them without quoting."""

import contextlib
import itertools
import time
from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.parquet import read_batches
from segcore.reading.streams import chunks_of, line_blocks, opened
from segcore.report.findings import Rejected
from segcore.tasks.content import hash_lines, plain_lines, point_of

from ..store.run import Run
from .plan import Plan

_SHOWN = 30
_SECONDS = 5  # for the search; a line that lies further into a large file is left without its number


def first_rejects(plan: Plan, run: Run) -> list[Rejected]:
    if not (table := run.folder / names.REJECTS).exists():
        return []
    rows = (row for batch in read_batches(table, rows=_SHOWN) for row in batch.to_pylist())
    shown, deadline = list(itertools.islice(rows, _SHOWN)), time.monotonic() + _SECONDS
    wanted: dict[str, dict[int, deque[int]]] = defaultdict(lambda: defaultdict(deque))  # by file and hash
    for number, row in enumerate(shown):
        line = (row["record"].splitlines() or [b""])[0]
        with contextlib.suppress(UnicodeError):  # one that was rejected after decoding is kept as UTF-8
            line = line.decode().encode(plan.examiner.reading.encoding)
        wanted[row["file"]][point_of(line).digest].append(number)
    lines: dict[int, int] = {}
    for file in plan.corpus.files:
        if file.path in wanted and not plan.examiner.is_columnar(file):
            with contextlib.suppress(SegcoreError):
                lines.update(_lines_in(plan, file.path, wanted[file.path], deadline))
    return [Rejected(row["file"], lines.get(number), row["reason"]) for number, row in enumerate(shown)]


def _lines_in(
    plan: Plan, file: str, wanted: dict[int, deque[int]], deadline: float
) -> Iterator[tuple[int, int]]:
    """Each wanted record's number with its line's, counted from 1."""
    window, lines, size = plan.corpus.windows.get(file), 0, 0
    with opened(file, plan.job.storage.at(file).open_start()) as stream:
        for text, offsets in map(plain_lines, line_blocks(chunks_of(stream.read))):
            hashes = hash_lines(text, offsets)
            is_new = size + offsets[:-1] >= (window.ranges[0][0] if window else 0)
            for line in np.flatnonzero(is_new & np.isin(hashes, np.array(list(wanted), np.uint64))).tolist():
                if waiting := wanted[int(hashes[line])]:
                    yield waiting.popleft(), lines + line + 1
            lines, size = lines + len(hashes), size + len(text)
            if not any(wanted.values()) or time.monotonic() > deadline:
                return
