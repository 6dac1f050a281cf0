"""The settings of each command. A class's docstring opens the command's --help."""

import math

from segcore.errors import UsageError
from segcore.export.settings import FORMATS, TABLE_NAMES, ExportSettings

from .options import REQUIRED, option, positive, share, switch
from .shared import (
    CorpusSettings,
    CountingSettings,
    DecoderSettings,
    DictionaryFileSettings,
    DictionarySettings,
    FoldSettings,
    GeneralSettings,
    JsonSettings,
    MemorySettings,
    SegmenterSettings,
    StopWordSettings,
    TextSettings,
    WeightSettings,
)


class CheckSettings(GeneralSettings, heading="checks"):
    gold: tuple[str, ...] = option((), "FILE", "segmented text on which F1 must not fall")
    max_f1_drop: float = share(0.005, "the fall in F1, from 0 to 1, that is tolerated")
    probe: str | None = option(
        None, "FILE", "your own queries, a line each, most of which must be cut as before"
    )
    max_probe_changed: float = share(0.1, "the share of them that may be cut differently")
    min_chinese: float = share(0.05, "the least share of Han characters in the text")
    min_size_ratio: float = share(0.5, "the least size of a full recount, against the last")
    max_unknown_rise: float = share(
        0.02, "the tolerated rise in the share of characters that the dictionary lacks"
    )
    max_night_ratio: float = option(
        10.0,
        "TIMES",
        "the greatest size of an incremental night, against the usual one",
        limits=(1, math.inf),
    )
    max_record_share: float = share(0.5, "the greatest share of the text that copies of one record make up")
    stage: bool = switch("hold the run for a person even if it passes; `segcore promote` publishes it")


class RefreshSettings(
    CheckSettings, CountingSettings, WeightSettings, command="refresh", heading="refreshing"
):
    """Count a corpus, estimate the next dictionary, check it, and publish it to a store.

      segcore refresh corpus/ --store store --discover
      segcore refresh logs/ --store store --incremental --user-dict ours.txt --probe queries.txt

    Readers load STORE/dict.txt. Exit status 3 means that a check held the run back.
    A store keeps its base dictionary and its user words until it is given others.
    """

    store: str = option(REQUIRED, "DIR", "the store; a new or empty folder starts one")
    incremental: bool = switch("read only new text, and add its counts to the last ones")
    batch: str | None = option(None, "NAME", "a name for this text; --incremental adds each batch once")
    allow_replaced: bool = switch("with --incremental, count new files even if they seem to replace old")
    discover: bool = switch("find words that the dictionary lacks, and add the confident ones")
    review: tuple[str, ...] = option((), "FILE", "an edited review.txt; the store remembers its decisions")
    iterations: int = positive(1, "segment, count and estimate up to this many times")
    keep: int = positive(7, "keep the runs of this many generations, to roll back to")
    keep_nights: int = positive(90, "keep the counts of at least this many nights, so as to forget one")
    half_life: float | None = option(
        None,
        "NIGHTS",
        "in the dictionary, halve a night's weight after this many more",
        limits=(0.1, math.inf),
    )
    dry_run: bool = switch("say what would be read, and change nothing")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.discover and self.segmented:
            raise UsageError(
                "Every word of --segmented text enters the dictionary already. Leave out --discover."
            )
        if self.incremental and self.dedupe:
            raise UsageError(
                "--dedupe works within one run, so it cannot go with --incremental. Leave one out."
            )
        if self.batch is not None and not self.batch.strip():
            raise UsageError("--batch is empty. Give a name that only this text has, such as its date.")


class CountSettings(CountingSettings, command="count", heading="counting"):
    """Count a corpus's words and bigrams into Parquet tables with exact MLE probabilities.

    segcore count corpus/ --out counts
    segcore count 'logs/*.jsonl.gz' --text-column body --order 3 --out counts
    """

    out: str = option(REQUIRED, "DIR", "new or empty folder for the tables")


class EstimateSettings(
    DictionarySettings, FoldSettings, WeightSettings, command="estimate", heading="estimating"
):
    """Make a dictionary from a counts folder, by the same rules as `refresh`.

      segcore estimate counts --out dict.txt

    The base and the user words are those that the text was counted with, unless others are given.
    """

    counts: str = option(
        REQUIRED, "COUNTS", "a folder that `segcore count` wrote, or a store", positional=True
    )
    out: str = option(REQUIRED, "FILE", "new file, in jieba's format or, if it ends .parquet, as a table")


class SegmentSettings(CorpusSettings, command="segment", heading="segmenting"):
    """Write a corpus as Parquet, with its own columns and a column of tokens.

    segcore segment articles.parquet --text-column body --out segmented
    """

    out: str = option(REQUIRED, "DIR", "new or empty folder for the Parquet files")
    tokens_column: str = option("tokens", "NAME", "name of the new column")
    offsets: bool = switch("add a column `offsets`: each token's start and end, in characters")


class CutSettings(StopWordSettings, TextSettings, command="cut", heading="what to cut"):
    """Segment files, or standard input, without Spark.

    Each line or record in gives a line out.

      echo 辣白菜五花肉盖饭 | segcore cut
      segcore cut news.txt.gz --dict STORE --delimiter /
    """

    file: tuple[str, ...] = option(
        (), "FILE", "files to read; none, or -, is standard input", positional=True
    )
    delimiter: str = option(" ", "S", "what goes between tokens (default: a space)")


class EvaluateSettings(
    SegmenterSettings, TextSettings, JsonSettings, command="evaluate", heading="what to score"
):
    """Score segmentation against gold text by exact span, as in the SIGHAN bakeoffs.

    Gold is a sentence a line with spaces between its words, word/tag text, or CoNLL-U. Unknown (OOV) words
    are the gold words that the dictionary lacks.

      segcore evaluate gold.txt
      segcore evaluate dev.conllu test.txt.gz --dict STORE --decoder bigram --json
    """

    gold: tuple[str, ...] = option(REQUIRED, "GOLD", "segmented files; - is standard input", positional=True)
    errors: int = option(10, "N", "list this many of the commonest errors", limits=(0, 1_000_000))


class ScoreSettings(SegmenterSettings, TextSettings, MemorySettings, command="score", heading="scoring"):
    """Score text with a language model made from counts.

    Each line or record gives a line: its base-2 log probability, its tokens and its unknown words, with tabs
    between them. Where the probability is 0, the n-gram that made it so follows. The perplexity comes last.
    Raw text is cut as the corpus was, unless a dictionary option is given.

      echo 我想吃辣白菜 | segcore score --counts counts
      segcore score test.txt --counts STORE --total-only --json
    """

    file: tuple[str, ...] = option(
        (), "FILE", "files to read; none, or -, is standard input", positional=True
    )
    counts: str = option(REQUIRED, "DIR", "a counts folder, a store or STORE@N")
    segmented: bool = switch("the text is already segmented: spaced words, word/tag or CoNLL-U")
    raw: bool = switch("the text is not segmented (default: it is as the counted corpus was)")
    end_marker: bool = switch("leave out the probability that each sentence ends", True)
    total_only: bool = switch("print only the perplexity")
    json: bool = switch("print the last line as JSON; with --total-only there is no other")
    smoothing: str = option(
        "kneser-ney", "", "mle is exact, and gives 0 to what is unseen", choices=("kneser-ney", "mle")
    )
    order: int | None = option(None, "", "(default: the highest that was counted)", choices=(2, 3))
    min_count: int = positive(1, "prune the words and n-grams that were seen fewer than N times")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.raw and self.segmented:
            raise UsageError("--raw and --segmented are at odds. Give one of them.")


class ExportFileSettings(DictionarySettings, MemorySettings, command="export", heading="what to export"):
    """Write a store's or a counts folder's words for another tool.

      segcore export STORE --format ik --out words.dic
      segcore export counts --format arpa --min-count 2 --out model.arpa

    For a counts folder, --dict and --user-dict replace the dictionaries that it was counted with.
    """

    source: str = option(REQUIRED, "SOURCE", "a store, STORE@N or a counts folder", positional=True)
    format: str = option(REQUIRED, "NAME", ", ".join(FORMATS), choices=FORMATS)
    out: str = option(REQUIRED, "PATH", "the file to write; for hanlp, a folder for its two files")
    overwrite: bool = switch("replace an existing file, in one step")
    min_count: int | None = option(None, "N", "leave out what the corpus has fewer than N times")
    normalize: tuple[str, ...] = option((), "LIST", "merge spellings by any of width,case,simplified")
    rows: str | None = option(
        None,
        "",
        "for csv and parquet (default: a store's dictionary, or the counts' words)",
        choices=TABLE_NAMES,
    )
    order: int | None = option(None, "", "for arpa (default: the highest that was counted)", choices=(2, 3))

    def content(self) -> ExportSettings:
        foldings = tuple(name.strip() for names in self.normalize for name in names.split(","))
        return ExportSettings(
            self.format, self.min_count or 0, foldings, self.rows, self.order, self.max_bytes
        )


class StoreSettings(GeneralSettings, heading="store"):
    store: str = option(REQUIRED, "STORE", "the store's folder", positional=True)


class StatusSettings(StoreSettings, JsonSettings, command="status", heading="store"):
    """Show a store's current generation, its last attempt, its history and its waiting runs.

    segcore status store
    """

    history: int = positive(20, "how many generations to list")


class RollbackSettings(StoreSettings, command="rollback", heading="store"):
    """Make an earlier generation current again, with its counts, input ledger and user words.

      segcore rollback store
      segcore rollback store --to 12

    It becomes a new generation, and the decisions of later reviews stay in force. A refresh that would bring
    back the undone text is held.
    """

    to: int | None = positive(None, "the generation to restore (default: the one before)")
    drop_decisions: bool = switch("also undo the reviews that were given since that generation")


class ForgetSettings(StoreSettings, command="forget", heading="store"):
    """Publish a generation without some text, and keep that text out from now on.

      segcore forget store --generation 20
      segcore forget store --file logs/spam.txt --dry-run
      segcore forget store --batch 2027-01-02 --undo

    The other files of the same night are counted again, so they must still be there.
    """

    generation: int | None = positive(None, "the text that this generation added")
    file: tuple[str, ...] = option((), "PATH", "the text of this file, or of the files in this folder")
    batch: str | None = option(None, "NAME", "the text of this batch")
    undo: bool = switch("ask forgotten text back, so that the next refresh counts it again")
    dry_run: bool = switch("say what would be done, and change nothing")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.generation or self.file or self.batch):
            raise UsageError("Say which text is meant, with --generation, --file or --batch.")


class VerifySettings(StoreSettings, command="verify", heading="store"):
    """Check every file of a store against its checksum.

      segcore verify store

    Exit status 1 means damage. The message names each file, and gives the remedy.
    """

    repair: bool = switch("restore what has a copy, roll back if need be, and go on without the rest")


class PromoteSettings(StoreSettings, command="promote", heading="store"):
    """Publish a run that was staged or held back, without counting again.

    segcore promote store
    """

    run: str | None = option(None, "NAME", "which of the waiting runs (default: the latest)")


class DiffSettings(
    DictionaryFileSettings, DecoderSettings, JsonSettings, command="diff", heading="comparing"
):
    """Compare two dictionaries: words added, removed, rising, falling and cut differently.

      segcore diff store@6 store
      segcore diff old.txt new.txt --probe queries.txt --json

    A and B are dictionary files, stores, run folders, or STORE@N for a store's generation N.
    Documents that hold a word whose cut changed need reindexing. --json lists every such word.
    """

    before: str = option(REQUIRED, "A", "the earlier dictionary", positional=True)
    after: str = option(REQUIRED, "B", "the later dictionary", positional=True)
    probe: str | None = option(None, "FILE", "your own queries, a line each, to cut with both")
    top: int = positive(10, "how many of each list to print")


COMMANDS: dict[str, type[GeneralSettings]] = {
    settings.COMMAND: settings
    for settings in (
        *(RefreshSettings, CountSettings, EstimateSettings, SegmentSettings, CutSettings, EvaluateSettings),
        *(
            ScoreSettings,
            ExportFileSettings,
            StatusSettings,
            RollbackSettings,
            PromoteSettings,
            ForgetSettings,
        ),
        *(VerifySettings, DiffSettings),
    )
}
