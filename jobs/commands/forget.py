"""`segcore forget`."""

from collections import Counter
from collections.abc import Iterator

from segcore.formats.names import DICT_TXT
from segcore.wording import plural, size_text

from ..cluster.job import Job
from ..nightly.forgetting import Forgetting, run_forget
from ..settings.nightly import ForgetSettings
from ..store.ledger import Text
from .console import Console, Line, counted, labelled

_LISTED = 20


def run(job: Job, settings: ForgetSettings, console: Console) -> None:
    result = run_forget(job, settings)
    if result.counted or result.uncounted:
        console.tell(labelled(_lines(result, settings)))
    else:
        console.tell("Nothing to do: that text has been forgotten already.\n")


def _lines(result: Forgetting, settings: ForgetSettings) -> Iterator[Line]:
    if settings.undo:
        yield from _listed("Ask back", _names(result.uncounted))
        yield "", "A refresh that is given this text will count it again."
    else:
        yield from _listed("Take out", _names(result.counted))
        yield from _listed("Keep out", _names(result.uncounted))
        yield from _listed("Count again", [file.path for file in result.recounted])
        yield from _listed("Discard", [f"the waiting run {name}" for name in result.discarded])
    if result.nights:
        tokens = sum(night.read.tokens for night in result.nights)
        yield "Subtract", f"{plural(len(result.nights), 'night')} of {plural(tokens, 'token')}"
    if settings.dry_run:
        yield "Dry run", "Nothing was changed."
    elif result.published:
        manifest, run = result.published
        found = run.summary.discovery
        yield "Counted", counted(manifest.totals)
        yield from [("Not kept", "  ".join(found.dropped_words[:_LISTED]))] * bool(found.dropped)
        yield "Published", f"generation {manifest.generation}: {run.folder.parent.parent / DICT_TXT}"
    elif not settings.undo:
        yield "", "No generation has this text, so none was published. The next refresh leaves it out."


def _names(texts: list[Text]) -> list[str]:
    """Each text by the name that it was read under, which rotation may since have given to another."""
    sizes: Counter[str] = Counter()
    for text in texts:
        name = f"the batch {text.batch}" if text.is_table and text.batch else text.path
        sizes[f"read from {name} for generation {text.generation}"] += text.end.size - text.start.size
    return [f"{size_text(size) if size else 'the rows'} {name}" for name, size in sizes.items()]


def _listed(label: str, names: list[str]) -> Iterator[Line]:
    shown = names[:_LISTED] + [f"and {len(names) - _LISTED:,} more"] * (len(names) > _LISTED)
    return ((label * (number == 0), name) for number, name in enumerate(shown))
