"""The report's cards about the corpus: collocations, rank and frequency, history and rejected records."""

from collections.abc import Iterator

from segcore.formats.records import HistoryEntry
from segcore.masking import masked, masked_tokens
from segcore.report.charts import Measure, rank_plot, trend
from segcore.report.findings import LISTED, Findings
from segcore.report.markup import Html, card, chinese, compact, number, percent, table, tag

_TRENDS = {
    "tokens_read": Measure("Tokens read", compact, 1, from_zero=True, bars=True),
    "dictionary_words": Measure("Dictionary words", "{:,.0f}".format, 5),
    "unknown_rate": Measure("Unknown characters", percent, 1e-5, from_zero=True),
    "f1": Measure("F1 on gold text", "{:.3f}".format, 0.001),
}


def corpus_cards(findings: Findings) -> Iterator[tuple[str, Html]]:
    """The cards about the corpus, each with its name in the page's menu."""
    yield "Corpus", tag("div.pair", _collocations(findings), _ranks(findings))
    yield "History", _history(findings.summary.history)
    yield "Rejects", _rejects(findings)


def _collocations(findings: Findings) -> Html:
    pairs = findings.profile.collocations()
    if not len(pairs):
        if not findings.summary.read.tokens:
            return card("Collocations", "This run read no text.")
        return card("Collocations", "No pair of Chinese words recurs often enough.")
    rows = (
        [
            tag(
                "bdi.cut",
                [tag("i", word) for word in masked_tokens([row["first"], row["second"]])],
                lang="zh",
            ),
            number(row["count"]),
            number(row["probability"], ".0%"),
            number(row["significance"], ",.0f"),
        ]
        for row in pairs[:LISTED].to_pylist()
    )
    columns = {"Pair": "word", "Seen": "number", "Follows": "number", "G²": "number"}
    note = "Follows is how often the first word leads to the second."
    return card("Collocations", note, table("Collocations", columns, rows))


def _ranks(findings: Findings) -> Html:
    words, profile = findings.summary.totals.rows["words"], findings.profile
    note = (
        f"{words:,} distinct tokens, {percent(profile.seen_once / words)} of them seen once. "
        "Count against rank; the dashed line is Zipf's law."
    )
    top = (
        tag("li", chinese(masked(word)[:20]), " ", tag("small", compact(count)))
        for word, count in findings.summary.top_words[:12]
    )
    commonest = tag("ul.chips", top, aria_label="Commonest words")
    return card("Rank and frequency", note, rank_plot(profile.rank_curve()), commonest)


def _history(history: list[HistoryEntry]) -> Html:
    figures = []
    for key, measure in _TRENDS.items():
        values = {run.generation: getattr(run, key) for run in history if getattr(run, key) is not None}
        if len(values) > 1:
            caption = tag("figcaption", measure.label, " ", tag("b", measure.show(values[max(values)])))
            figures.append(tag("figure", caption, trend(measure, values)))
    rows = (
        [
            number(run.generation, ""),
            run.time[:16].replace("T", " "),
            number(run.tokens_read),
            number(run.dictionary_words),
            number(run.unknown_rate, ".3%"),
            number(run.f1, ".4f"),
        ]
        for run in reversed(history)
    )
    columns = {"Gen.": "number", "Started (UTC)": "minor", "Tokens": "number", "Words": "number.minor"}
    listing = table("History", columns | {"Unknown": "number", "F1": "number"}, rows)
    if not figures:
        return card("History", "Charts begin with the second generation.", listing)
    details = tag("details", tag("summary", "As a table"), listing)
    return card("History", "By generation; the last is this run.", tag("div.figures", figures), details)


def _rejects(findings: Findings) -> Html:
    total, tallies = findings.summary.read.rejected, findings.summary.rejects
    if not total:
        return card("Rejected records", "Every record was read.", amount=0)
    reasons = (
        tag("li", reason, " ", tag("small", f"{count:,}")) for reason, count in tallies.by_reason.items()
    )
    rows = (
        [tag("bdi", file.rpartition("/")[2], title=file), number(line), masked(reason)]
        for file, line, reason in findings.rejects
    )
    files = ([tag("bdi", file), number(count)] for file, count in tallies.by_file.items())
    return card(
        "Rejected records",
        "They were not counted. rejects.parquet has them all, with their text.",
        tag("ul.chips", reasons),
        table("Rejected records", {"File": "text", "Line": "number", "Reason": "text"}, rows, total),
        tag(
            "details",
            tag("summary", "By file"),
            table("By file", {"File": "text", "Records": "number"}, files),
        ),
        amount=total,
    )
