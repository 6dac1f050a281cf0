"""The evidence that a run keeps for the next one, with the user words that its text was cut with."""

from typing import NamedTuple

import pyarrow as pa

from segcore.dictionary.files import read_entries
from segcore.dictionary.kept import Layers
from segcore.discovery import evidence
from segcore.discovery.evidence import Evidence
from segcore.discovery.pieces import NO_PIECES, PieceCounts
from segcore.formats import names
from segcore.formats.locations import Location
from segcore.formats.parquet import parquet_bytes, read_table


class Survey(NamedTuple):
    evidence: Evidence
    pieces: PieceCounts
    user: pa.Table

    @classmethod
    def blank(cls, user: pa.Table) -> "Survey":
        return cls(evidence.merge([]), NO_PIECES, user)

    @classmethod
    def kept_in(cls, run: Location) -> "Survey | None":
        """Read a run's survey, if it has one."""
        if not (run / names.EVIDENCE).exists():
            return None
        return cls.blank(user_words_of(run)).plus_kept_in(run)

    def plus_kept_in(self, folder: Location) -> "Survey":
        """The survey with the evidence in a run's or a night's folder added."""
        more, pieces = (read_table(folder / name) for name in names.SURVEY)
        return self.plus(Evidence.of(more), PieceCounts.from_table(pieces))

    def plus(self, more: Evidence, pieces: PieceCounts) -> "Survey":
        both = evidence.merge([self.evidence.table(), more.table()]) if len(self.evidence.words) else more
        return Survey(evidence.strongest(both, evidence.MAX_CANDIDATES), self.pieces.plus(pieces), self.user)

    def files(self) -> dict[str, bytes]:
        """The evidence and the pieces. Sorted examples overlap their neighbours, and so compress well."""
        tables = (self.evidence.table().sort_by("example"), self.pieces.table())
        return dict(zip(names.SURVEY, map(parquet_bytes, tables), strict=True))


def user_words_of(run: Location) -> pa.Table:
    """The user words that a run's survey is cut with. Runs of 0.1.0 have no such file, and use their own."""
    has_file = (run / names.SURVEY_USER).exists()
    return read_entries(run / names.SURVEY_USER) if has_file else Layers.kept_in(run).user
