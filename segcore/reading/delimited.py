"""CSV and TSV, by RFC 4180."""

import csv
import io
import itertools
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson
import pyarrow as pa

from segcore.errors import SegcoreError
from segcore.reading.columns import find_column, missing_column, text_columns_in
from segcore.reading.json_lines import JSON_COLUMN
from segcore.reading.records import (
    BAD_FIELD_COUNT,
    BAD_QUOTES,
    MAX_KEPT_BYTES,
    TOO_LONG,
    UNDECODABLE,
    Records,
    Reject,
)
from segcore.reading.settings import ReadSettings
from segcore.reading.streams import BLOCK_BYTES, MAX_RECORD_BYTES

_PADDING = " \t\r\n\u3000\xa0\ufeff\x1a"
_HEAD_LINES = 10
_NO_HEADER = "If its first row is a record, pass --no-header and the column's number, as in --text-column 1."
_DIGIT = re.compile(r"\d")


def read_rows(
    file: str, blocks: Iterator[bytes], settings: ReadSettings, with_fields: bool, opening: bytes = b""
) -> Iterator[Records]:
    """Parse a CSV or TSV file. Blocks that start further in need its `opening` block, for the header.

    Undecodable bytes become lone surrogates, so that their whole row is rejected.
    """
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines, is_tsv = _lines_of(blocks, settings.encoding), settings.format_of(file) == "tsv"
    filled = itertools.dropwhile(_is_preamble, _lines_of([opening], settings.encoding) if opening else lines)
    if not (head := list(itertools.islice(filled, _HEAD_LINES))):
        return
    head[0] = head[0].lstrip("\ufeff")
    find_layout = _named_layout if settings.header else _numbered_layout
    delimiter, names, positions = find_layout(file, head, "\t" if is_tsv else ",", settings)
    lines = lines if opening else itertools.chain(head[settings.header :], filled)

    rows: list[list[str]] = []
    rejects: list[Reject] = []
    size = 0
    for fields, source in _parse(lines, delimiter, len(names), is_tsv):
        size += len(source)
        if problem := _problem(fields, source, len(names), delimiter, settings.encoding):
            rejects.append(
                Reject(problem, source.encode(settings.encoding, "surrogateescape")[:MAX_KEPT_BYTES])
            )
        elif fields and source.strip(_PADDING + delimiter):
            rows.append(fields)
        if size > BLOCK_BYTES:
            yield _records(file, rows, rejects, names if with_fields else None, positions)
            rows, rejects, size = [], [], 0
    yield _records(file, rows, rejects, names if with_fields else None, positions)


class _Layout(NamedTuple):
    delimiter: str
    names: list[str]
    positions: list[int]  # of the text columns


def _lines_of(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    decoded = (block.decode(encoding, "surrogateescape") for block in blocks)
    return itertools.chain.from_iterable(io.StringIO(text, newline="") for text in decoded)


def _is_preamble(line: str) -> bool:
    return not line.strip(_PADDING + ",;") or line.lstrip('\ufeff"').startswith("sep=")


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip(_PADDING) for cell in cells]


def _named_layout(file: str, head: list[str], usual: str, settings: ReadSettings) -> _Layout:
    """Find the delimiter and the columns from the header row. Some locales' spreadsheets use semicolons."""
    if not _is_text(head[0]):
        raise SegcoreError(
            f"The header of {file} is not valid {settings.encoding}. Name the file's encoding, as in "
            "--encoding gb18030."
        )
    delimiters, wanted = (usual, ";", "\t", ","), settings.text_columns
    hint = "If that row is the header, name the column with the text with --text-column."
    for (number, line), delimiter in itertools.product(enumerate(head), delimiters):
        names = _cells(line, delimiter)
        if all((found := find_column(path, names)) and not found.within for path in wanted):
            if number == 0:
                columns = text_columns_in(names, wanted, file)
                return _Layout(delimiter, names, [names.index(name) for name, _ in columns])
            hint = f"If the header is the later row {line.strip()[:60]!r}, delete the rows above it."
            break
    names = max((_cells(head[0], delimiter) for delimiter in delimiters), key=len)
    missing = next(path for path in wanted if (find_column(path, names) or ("", "?"))[1])
    raise missing_column(missing, names, file, f"{_NO_HEADER} {hint}")


def _numbered_layout(file: str, head: list[str], usual: str, settings: ReadSettings) -> _Layout:
    """Find the layout of a file with no header. An unusual delimiter must split all the first rows alike."""
    widths = {
        delimiter: [len(row) for row in csv.reader(head, delimiter=delimiter) if row]
        for delimiter in (usual, ";", "\t")
    }
    even = [each for each, found in widths.items() if len(found) > 1 and min(found) == max(found) > 1]
    delimiter = even[0] if even and usual != "\t" else usual
    columns, wanted = statistics.mode(widths[delimiter]), settings.text_columns
    if wanted == ("text",) and columns == 1:
        wanted = ("1",)
    if not all(number.isdecimal() and 1 <= int(number) <= columns for number in wanted):
        raise SegcoreError(
            f"{file} has {columns} columns, and with --no-header they go by number. "
            f"Give --text-column one from 1 to {columns}, in place of {', '.join(wanted)}."
        )
    return _Layout(delimiter, [f"_c{at}" for at in range(columns)], [int(number) - 1 for number in wanted])


def _parse(
    lines: Iterator[str], delimiter: str, columns: int, is_tsv: bool
) -> Iterator[tuple[list[str] | None, str]]:
    """Each row with its source text. A stray quote costs its own line, not the lines that it swallowed."""
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        closed = 0
        while (line := again.popleft() if again else next(lines, None)) is not None:
            closed = closed + ('"' in line.replace('""', "")) if used else 0
            used.append(line)
            if closed > columns:  # the row has too many fields already, and reading on would be quadratic
                return
            yield line

    reader = csv.reader(feed(), delimiter=delimiter, strict=True)
    while True:
        used.clear()
        try:
            fields: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            fields = None
        if fields is None or (len(used) > 1 and _swallows_rows(fields, used, delimiter, columns)):
            again.extendleft(reversed(used[1:]))
            del used[1:]
            reader = csv.reader(feed(), delimiter=delimiter, strict=True)
            fields = used[0].rstrip("\r\n").split("\t") if is_tsv else None  # plain TSV has no quoting
        yield fields, "".join(used)


def _swallows_rows(fields: list[str], lines: list[str], delimiter: str, columns: int) -> bool:
    """Whether the lines of one quoted row are really rows of their own, between two stray quotes.

    They are if nearly all have the header's number of fields. A comma may do that by chance, so in CSV no
    quote may be escaped, and the lines must have numbers where the row has or, with none, be more than two.
    """
    if len(fields) != columns or columns == 1:
        return len(fields) != columns
    rows, numeric = [line.split(delimiter) for line in lines if line.strip()], []
    if delimiter != "\t":
        spanning = [field for field in fields if re.search("[\r\n]", field)]
        numeric = [at for at, field in enumerate(fields) if field not in spanning and _DIGIT.search(field)]
        if '"' in "".join(spanning) or not (numeric or (len(rows) > 2 and len(rows[0]) == columns)):
            return False

    def is_alike(row: list[str]) -> bool:
        same = (_DIGIT.search(row[at]) and row[at].isascii() == fields[at].isascii() for at in numeric)
        return len(row) == columns and (not numeric or any(same))

    return sum(map(is_alike, rows)) >= 0.8 * len(rows)


def _problem(
    fields: list[str] | None, source: str, columns: int, delimiter: str, encoding: str
) -> str | None:
    if len(source) > MAX_RECORD_BYTES // 4 and len(source.encode(errors="replace")) > MAX_RECORD_BYTES + 2:
        return TOO_LONG
    if not _is_text(source):
        return UNDECODABLE.format(encoding)
    if fields is None:
        return BAD_QUOTES
    is_ragged = len(fields) < columns or any(fields[columns:])
    return BAD_FIELD_COUNT if is_ragged and source.strip(_PADDING + delimiter) else None


def _is_text(source: str) -> bool:
    try:
        source.encode("utf-16")  # the quickest codec that refuses lone surrogates
    except UnicodeEncodeError:
        return False
    return True


def _records(
    file: str, rows: list[list[str]], rejects: list[Reject], names: list[str] | None, positions: list[int]
) -> Records:
    text = pa.array(["\n".join([row[at] for at in positions if row[at]]) for row in rows], pa.string())
    if names is None:
        return Records(file, text, rejects)
    labels = [name if name and name not in names[:at] else f"_c{at}" for at, name in enumerate(names)]
    objects = [
        orjson.dumps({label: cell or None for label, cell in zip(labels, row, strict=False)}) for row in rows
    ]
    return Records(
        file, text, rejects, pa.record_batch([pa.array(objects, pa.string())], names=[JSON_COLUMN])
    )
