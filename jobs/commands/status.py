"""`segcore status`."""

from collections.abc import Iterator

from msgspec import structs

from segcore.formats.names import DICT_TXT
from segcore.formats.runs import split_generation
from segcore.formats.versioned import json_text
from segcore.wording import plural, size_text

from ..cluster.job import Job
from ..settings.nightly import StatusSettings
from ..store.status import Status, describe
from ..store.store import Generation, Store
from .console import Console, Line, counted, labelled


def run(job: Job, settings: StatusSettings, console: Console) -> None:
    root, number = split_generation(job.storage.find(settings.store))
    status, current = describe(Store.existing(root), settings.history, number)
    if not settings.json:
        console.write(labelled(_lines(status, current)))
        return
    content = structs.asdict(status)
    if current:
        manifest, run = current
        content |= {"run": run.folder.path, "time": manifest.time, "totals": manifest.totals}
        content |= {"settings": manifest.settings, **run.paths()}
    console.write(json_text(content) + "\n")


def _lines(status: Status, current: Generation | None) -> Iterator[Line]:
    yield "Generation", f"{current.number}, of {current.manifest.time}" if current else "none yet"
    if current:
        yield "Counted", f"{size_text(current.manifest.totals.bytes)}, {counted(current.manifest.totals)}"
        yield from [("Dictionary", f"{status.store}/{DICT_TXT}"), ("Tables", current.run.folder.path)]
        if report := current.run.paths().get("report"):
            yield "Report", report
    if attempt := status.last_attempt:
        yield "Last try", f"{attempt.started}  {attempt.verdict}  {attempt.log or ''}"
        yield from (("", reason) for reason in attempt.reasons if attempt.verdict == "failed")
    for number, row in enumerate(reversed(status.history)):
        action = f"rollback to {row.restores}" if row.restores else row.action
        action = "incremental" if action == "refresh" and row.incremental else action
        amount = plural(row.totals.tokens, "token") + " (pruned)" * (not row.kept)
        yield "History" * (number == 0), f"{row.generation:>4}  {row.time}  {action:<16}{amount}"
    for waiting in status.waiting:
        yield "Staged" if waiting.verdict == "staged" else "Held back", waiting.run
        yield from (("", reason) for reason in waiting.reasons)
