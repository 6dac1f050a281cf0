"""A last line with no line end may be unfinished. It is counted, and taken out again if the line goes on."""

import os
from collections.abc import Iterable

from msgspec import structs

from segcore.cutting.spans import rows_of, split_on_gaps, tokens_of
from segcore.reading.heads import named_format
from segcore.reading.parsing import blocks_in_chunks, records_in_blocks
from segcore.reading.records import Records
from segcore.reading.streams import codec_of, opened
from segcore.segmenter import Segmenter
from segcore.tasks.content import Point, point_of

from ..cluster.corpus import read_start
from ..cluster.examining import Examiner
from ..storage.paths import InputFile
from ..store.ledger import Text

_LINE_BYTES = 1 << 15
_WATCHED_FILES = 100  # of each night
_BY_LINES = ("text", "jsonl", "tagged", "csv", "tsv")


def may_be_written_to(files: Iterable[InputFile]) -> set[InputFile]:
    """The files whose last lines are kept: those that were written last."""
    return set(sorted(files, key=lambda file: -file.mtime_ns)[:_WATCHED_FILES])


def start_of_last_line(file: InputFile, end: Point, examiner: Examiner) -> Point | None:
    """Where the last line starts, if it has no line end."""
    line = _last_line(file, examiner)
    return end.minus(point_of(line)) if line else None


def cut_short(files: Iterable[InputFile], examiner: Examiner) -> frozenset[str]:
    """The files whose last line is rejected, and may only be unfinished. One that is all of a file is not."""
    lines = ((file, _last_line(file, examiner)) for file in may_be_written_to(files))
    return frozenset(
        file.path
        for file, line in lines
        if 0 < len(line) < file.size
        and any(records.rejects for records in _parsed(line, file, examiner) or ())
    )


def with_last_line(text: Text, file: InputFile, examiner: Examiner, segmenter: Segmenter) -> Text:
    """The text that ends the file, with a note of how its last line was counted if that has no line end."""
    line = _last_line(file, examiner)
    start, batches = text.end.minus(point_of(line)), _parsed(line, file, examiner) if line else None
    if batches is None or start.size < text.start.size:
        return text
    tokens: list[str] = []
    size = 0
    for rows in (rows_of(records.text) for records in batches):
        if {ord("\n"), ord("\r")} & set(rows.text.tobytes()):  # tokens alone would not give its sentences
            return text
        spans = split_on_gaps(rows) if examiner.reading.segmented else segmenter.spans(rows)
        tokens, size = tokens + tokens_of(rows.text, spans).to_pylist(), size + len(rows.text)
    if tokens and (examiner.settings.where or examiner.settings.recorded().dedupe):  # it may not be counted
        return text
    return structs.replace(text, last_line=start, last_tokens=tokens, last_bytes=size)


def _parsed(line: bytes, file: InputFile, examiner: Examiner) -> list[Records] | None:
    """What a file's last line gives, or None if it cannot be read by itself."""
    blocks = blocks_in_chunks(file.path, iter([read_start(examiner.job.storage, file)]), examiner.reading)
    if blocks.format not in _BY_LINES or (len(line) == file.size and blocks.format in ("csv", "tsv")):
        return None
    alone = blocks._replace(lines=iter([line + b"\n"]), opening=next(blocks.lines))
    return list(records_in_blocks(alone, examiner.reading))


def _last_line(file: InputFile, examiner: Examiner) -> bytes:
    if not file.is_local or codec_of(file.path) or named_format(file.path, examiner.reading) not in _BY_LINES:
        return b""
    with opened(file.path) as stream:
        size = min(file.size, _LINE_BYTES)
        tail = os.pread(stream.fileno(), size, file.size - size)
    start = max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1
    return tail[start:] if start or size == file.size else b""
