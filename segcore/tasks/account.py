"""What tasks tell the driver."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa

from segcore.reading.records import FileLog
from segcore.tasks.content import Content
from segcore.tasks.quality import Quality


@dataclass
class Account:
    """A task's totals. They travel beside the counts, so a task that runs twice is still counted once."""

    files: dict[str, FileLog] = field(default_factory=dict)
    contents: dict[str, Content] = field(default_factory=dict)  # by file, for a ledger
    qualities: dict[str, Quality] = field(default_factory=dict)  # by file, for the checks
    totals: Counter[str] = field(default_factory=Counter)
    rows: Counter[str] = field(default_factory=Counter)  # by table
    sample: list[str] = field(default_factory=list)  # sentences from all over the text
    pairs: list[tuple[str, str, int]] = field(default_factory=list)  # frequent, close-knit bigrams

    def add(self, other: "Account") -> None:
        for file, log in other.files.items():
            self.files.setdefault(file, FileLog()).add(log)
        for file, content in other.contents.items():
            self.contents.setdefault(file, Content()).add(content)
        for file, quality in other.qualities.items():
            self.qualities.setdefault(file, Quality()).add(quality)
        self.totals.update(other.totals)
        self.rows.update(other.rows)
        self.sample += other.sample
        self.pairs += other.pairs

    def reading(self) -> FileLog:
        """The sum over all files."""
        total = FileLog()
        for log in self.files.values():
            total.add(log)
        return total


Output = tuple[str, pa.RecordBatch] | Account  # rows for the named table, or an account for the driver
