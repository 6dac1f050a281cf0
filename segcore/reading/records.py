"""Records, and the account of how reading them went."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from segcore.errors import SegcoreError
from segcore.reading.settings import ReadSettings

MAX_KEPT_BYTES = 1 << 20  # of a rejected record

UNDECODABLE = "not valid {}"
TOO_LONG = "longer than 64 MB"
BAD_JSON = "not a JSON object"
NO_TEXT = "no text field"
NOT_TEXT = "text field is not a string"
BAD_QUOTES = "unbalanced quotes"
BAD_FIELD_COUNT = "wrong number of fields"
BAD_TAGGING = "not word/tag"
INNER_MARKER = "sentence marker inside the line"

_REMEDIES = {
    TOO_LONG: "Split long records at line ends.",
    BAD_JSON: "Give an object a line, or one array of objects, or pass --input-format.",
    NO_TEXT: "Name the field with --text-column.",
    NOT_TEXT: "Give --text-column the path to the strings, such as messages.content.",
    BAD_QUOTES: "Quote fields as RFC 4180 says, with each inner quote doubled.",
    BAD_FIELD_COUNT: "Quote the fields that hold the delimiter, or pass --input-format.",
    BAD_TAGGING: "Write every token as word/tag, or pass --input-format text.",
    INNER_MARKER: "Put each sentence on a line of its own.",
}


class Reject(NamedTuple):
    reason: str
    record: bytes


class Records(NamedTuple):
    """Some of one file's records."""

    file: str
    text: pa.Array
    rejects: list[Reject]
    fields: pa.RecordBatch | None = None  # every column of the accepted records, if asked for


@dataclass
class FileLog:
    """What was read from one file. Logs of its parts add up."""

    records: int = 0  # accepted, and not empty
    nulls: int = 0
    text_bytes: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    example: Reject | None = None
    sampled: int = 0
    marked_up: int = 0  # of the sampled records

    def add(self, other: "FileLog") -> None:
        self.records += other.records
        self.nulls += other.nulls
        self.text_bytes += other.text_bytes
        self.rejected.update(other.rejected)
        self.example = self.example or other.example
        self.sampled += other.sampled
        self.marked_up += other.marked_up

    def check(self, file: str, settings: ReadSettings, spared: int = 0) -> None:
        """Stop if too many of the file's records were rejected, apart from the `spared` ones."""
        rejected = self.rejected.total()
        if self.example and rejected - spared > settings.max_rejected * (self.records + rejected):
            raise SegcoreError(
                f"{file}: {rejected:,} of {self.records + rejected:,} records could not be read, which is "
                f"more than --max-rejected {settings.max_rejected:g} allows. "
                + explain(self.example, settings)
            )


def explain(reject: Reject, settings: ReadSettings) -> str:
    """The reason, the start of the record and the likely remedy."""
    shown = reject.record[:90].decode("utf-8", "replace")
    if settings.encoding == "utf-8":
        encoding_remedy = "Name the file's encoding, as in --encoding gb18030 or --encoding big5."
    else:
        encoding_remedy = (
            "Check --encoding: utf-8 is the default, gb18030 covers gbk, and big5hkscs covers big5."
        )
    remedy = _REMEDIES.get(reject.reason.partition(";")[0], encoding_remedy)
    return f"One is {shown!r} ({reject.reason}). {remedy}"
