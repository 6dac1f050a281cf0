"""`segcore diff`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from segcore.dictionary.entries import column, frequencies_of
from segcore.dictionary.model import Dictionary
from segcore.formats.versioned import json_text
from segcore.reading.local import read_lines
from segcore.report.comparison import BASES, compare, ratio_text, side_of
from segcore.report.recut import Recut
from segcore.wording import plural

from ..cluster.job import Job
from ..settings.commands import DiffSettings
from ..store.dictionaries import make_segmenter
from .console import Console, Line, labelled


def run(job: Job, settings: DiffSettings, console: Console) -> None:
    probe = read_lines(job.storage.find(settings.probe)) if settings.probe else None
    sources = {"before": settings.before, "after": settings.after}
    places = map(job.storage.find, sources.values())
    dictionaries = [Dictionary.load(place, encoding=settings.dict_encoding) for place in places]
    old, new = (make_segmenter(dictionary, settings) for dictionary in dictionaries)
    before, after = map(side_of, dictionaries)
    if not before.history:  # a file may be a generation's dict.txt, which is not the counts but a mixture
        after = after._replace(history=[])
    comparison = compare(before, after)
    words = _all_words(before.entries, after.entries, comparison.removed)
    lists = {name: getattr(comparison, name) for name in ("added", "removed", "rising", "falling")}
    lists["cut_changed"] = Recut(words, old, new).changed_texts().rename_columns(["word", "before", "after"])
    if probe is not None:
        lists["probe_changed"] = Recut(probe, old, new).changed_texts()
    sizes = {"before": len(before.entries), "after": len(after.entries)}
    if settings.json:
        content = {side: {"source": source, "words": sizes[side]} for side, source in sources.items()}
        content |= {name: rows.to_pylist() for name, rows in lists.items()}
        counts = {} if probe is None else {"probe_lines": len(probe)}
        console.write(json_text({**content, "basis": comparison.basis, **counts}) + "\n")
        return
    lines = [(side.title(), f"{source} ({plural(sizes[side], 'word')})") for side, source in sources.items()]
    lines += [("Compared", BASES[comparison.basis]), *_list_lines(lists, settings.top)]
    if probe is not None:
        changed = lists["probe_changed"]
        lines.append(("Probe", f"{len(changed):,} of {plural(len(probe), 'line')} cut differently"))
        lines += _cuts(changed[: settings.top])
    console.write(labelled(lines))


def _all_words(before: pa.Table, after: pa.Table, removed: pa.Table) -> pa.Array:
    """The words of either dictionary, the most probable first."""
    old_total, new_total = (
        max(frequencies_of(side, missing=1).sum(dtype=float), 1) for side in (before, after)
    )
    shares = np.append(
        frequencies_of(after, missing=1) / new_total, frequencies_of(removed, missing=1) / old_total
    )
    words = pa.concat_arrays([column(after, "word"), column(removed, "word")])
    return words.take(np.argsort(-shares, kind="stable"))


def _list_lines(lists: dict[str, pa.Table], top: int) -> Iterator[Line]:
    for name in ("added", "removed", "rising", "falling"):
        rows = lists[name][:top].to_pylist()
        words = (
            row["word"]
            if name in ("added", "removed")
            else f"{row['word']} {ratio_text(row['before'], row['after'])}"
            for row in rows
        )
        listed = "  ".join([*words, *["..."] * (len(lists[name]) > top)])
        yield name.title(), f"{plural(len(lists[name]), 'word')}: {listed}" if rows else "none"
    changed = lists["cut_changed"]
    yield "Cut changed", plural(len(changed), "word") + ", which --json lists" * (len(changed) > top)
    yield from _cuts(changed[:top])


def _cuts(changed: pa.Table) -> Iterator[Line]:
    for row in changed.to_pylist():
        yield "", f"{' '.join(row['before'])}  ->  {' '.join(row['after'])}"
