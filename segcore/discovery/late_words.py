"""Document counts for the words that came in after some of the text was counted, which the IDF export needs.

The words table has such a word only from the time when it was first cut whole. A row here has the `documents`
to add to the table's, and the number of `unseen` records, which nobody has searched for the word.
"""

import numpy as np
import pyarrow as pa

from segcore.compiling.jit import Array
from segcore.dictionary.entries import column, rows_in
from segcore.discovery import roster
from segcore.discovery.evidence import DOCUMENTS
from segcore.discovery.survey import Survey
from segcore.formats import names
from segcore.formats.parquet import read_table
from segcore.formats.tables import CountTables

SCHEMA = pa.schema([("word", pa.string()), ("documents", pa.int64()), ("unseen", pa.int64())])


def kept_with(counts: CountTables) -> pa.Table:
    """The run's rows. Release 0.1.0 wrote none, so those of its finds are worked out from its evidence."""
    if counts.file(names.LATE_WORDS).exists():
        return read_table(counts.file(names.LATE_WORDS))
    words = column(roster.kept_in(counts.file("")), "word")
    if not len(words) or (survey := Survey.kept_in(counts.file(""))) is None:
        return SCHEMA.empty_table()
    return from_evidence(words, counts, survey, is_find=np.ones(len(words), bool))


def from_evidence(words: pa.Array, counts: CountTables, survey: Survey, is_find: Array) -> pa.Table:
    """Rows for words that were not cut whole in the text of `counts`, by what the survey saw of that text.

    A word that the survey lacks is taken to be absent from its text only if discovery has found it since.
    """
    rows = rows_in(words, survey.evidence.words)
    documents = np.append(survey.evidence.tallies[:, DOCUMENTS], 0)[rows]
    surveyed = min(survey.pieces.tokens / max(counts.totals.tokens, 1), 1) * ((rows >= 0) | is_find)
    unseen = np.rint(counts.totals.records * (1 - surveyed)).astype(np.int64)
    return pa.table([words, documents - tabled_documents(words, counts), unseen], schema=SCHEMA)


def without_night(rows: pa.Table, night: CountTables, survey: Survey | None, share: float) -> pa.Table:
    """The rows once the tables have lost a night, which had this share of the records and this survey."""
    words, documents = column(rows, "word"), column(rows, "documents").to_numpy()
    if survey is not None:
        untabled = column(from_evidence(words, night, survey, np.ones(len(words), bool)), "documents")
        documents = documents - np.clip(untabled.to_numpy(), 0, np.maximum(documents, 0))
    unseen = np.rint(column(rows, "unseen").to_numpy() * (1 - share)).astype(np.int64)
    return pa.table([words, documents, unseen], schema=SCHEMA)


def tabled_documents(words: pa.Array, counts: CountTables) -> Array:
    """What the words table has for each word, as it is spelt."""
    documents = np.zeros(len(words) + 1, np.int64)
    for batch in counts.batches(1, ["word", "documents"]) if len(words) else ():
        documents[rows_in(batch["word"], words)] = batch["documents"].to_numpy()
    return documents[:-1]
