"""Makes a job's summary from the account that its tasks gave."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from segcore import __version__
from segcore.cutting.folding import folding_map
from segcore.formats.names import TABLES
from segcore.formats.records import Inputs, Read, Rejects, Summary, Totals
from segcore.tasks.account import Account

from .corpus import Corpus

_TOP_WORDS = 20
_LISTED_FILES = 100
_MARKUP_SHARE = 0.02


def summarize(corpus: Corpus, account: Account, earlier: Totals | None = None) -> Summary:
    """The summary of what was read and counted. `earlier` is the totals of counts that were added to."""
    settings, log, earlier = corpus.settings, account.reading(), earlier or Totals()
    read = msgspec.structs.replace(
        msgspec.convert(dict(account.totals), Read),
        files=len(corpus.files),
        file_bytes=sum(map(corpus.file_bytes, corpus.files)),
        bytes=log.text_bytes,
        rejected=log.rejected.total(),
    )
    totals = Totals(
        files=earlier.files + read.files,
        bytes=earlier.bytes + read.bytes,
        records=earlier.records + read.records,
        rejected=earlier.rejected + read.rejected,
        tokens=account.totals["all_tokens"] or read.tokens,
        sentences=account.totals["all_sentences"],
        **{table: rows for table, rows in account.rows.items() if table in TABLES.values()},
    )
    by_file = sorted((file, each.rejected.total()) for file, each in account.files.items() if each.rejected)
    corpus.job.log.debug("%r, %r; skipped: %s", read, totals, corpus.listing.skipped)
    return Summary(
        segcore_version=__version__,
        command=settings.COMMAND,
        settings=settings.recorded(),
        inputs=Inputs(
            paths=list(settings.input),
            table=corpus.table,
            include=list(settings.include),
            exclude=list(settings.exclude),
            skipped=corpus.listing.skipped[:_LISTED_FILES],
        ),
        read=read,
        totals=totals,
        rejects=Rejects(dict(log.rejected), dict(by_file[:_LISTED_FILES])),
        has_markup=log.marked_up > _MARKUP_SHARE * log.sampled,
        times=corpus.job.times(),
    )


def top_words(batches: Iterable[pa.RecordBatch], stop_words: list[str], fold: bool) -> list[tuple[str, int]]:
    """The commonest words, without punctuation, numbers and stop words."""
    folding = folding_map() if fold and stop_words else {}
    stopped = {word.translate(folding) for word in stop_words}
    leaders: list[tuple[int, str]] = []
    for batch in batches:
        words = batch.filter(pc.is_in(batch["kind"], pa.array(["han", "latin"])))
        if len(words):
            by_rank = [("count", "descending"), ("word", "ascending")]
            best = words.take(pc.select_k_unstable(words, _TOP_WORDS + 3 * len(stopped), by_rank)).to_pylist()
            leaders += [
                (-row["count"], row["word"]) for row in best if row["word"].translate(folding) not in stopped
            ]
    return [(word, -count) for count, word in sorted(leaders)[:_TOP_WORDS]]
