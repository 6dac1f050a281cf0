"""A store's state, for people and for monitors. The fields are the keys of `segcore status --json`."""

from datetime import UTC, datetime

from msgspec import Struct, structs

from segcore.formats.records import Attempt, Totals, Verdict

from .attempts import last_attempt
from .store import Generation, Store


class HistoryRow(Struct, frozen=True):
    generation: int
    time: str
    action: str
    restores: int | None
    incremental: bool
    totals: Totals
    kept: bool  # whether its run has not been pruned


class Waiting(Struct, frozen=True):
    run: str
    verdict: Verdict
    time: str
    reasons: list[str]


class Status(Struct, frozen=True):
    store: str
    generation: int | None
    age_seconds: int | None  # since the dictionary was first published
    last_attempt: Attempt | None
    history: list[HistoryRow]
    waiting: list[Waiting]


def describe(store: Store, length: int, up_to: int | None = None) -> tuple[Status, Generation | None]:
    """The status and the current generation, or with `up_to` the store as it was at that generation."""
    generations, kept = store.latest(length, up_to), {run.name for run in store.runs()}
    current = store.current() if up_to is None else store.generation(up_to)
    history = [
        HistoryRow(m.generation, m.time, m.action, m.restores, m.incremental, m.totals, run.name in kept)
        for m, run in generations
    ]
    waiting = [
        Waiting(run.folder.path, run.summary.verdict, run.summary.times.finished, run.summary.reasons)
        for run in (store.waiting_runs(current) if up_to is None else [])
    ]
    number, age = (current.number, _age(store, current)) if current else (None, None)
    return Status(store.root.path, number, age, _last_attempt(store, current), history, waiting), current


def _age(store: Store, generation: Generation) -> int:
    while generation.manifest.restores and (restored := store.readable(generation.manifest.restores)):
        generation = restored
    return int((datetime.now(UTC) - datetime.fromisoformat(generation.manifest.time)).total_seconds())


def _last_attempt(store: Store, current: Generation | None) -> Attempt | None:
    """The last attempt, with full paths. A run that has been promoted since counts as published."""
    if (attempt := last_attempt(store.root)) is None:
        return None
    if current and attempt.run == current.manifest.run and attempt.verdict in ("held", "staged"):
        attempt = structs.replace(attempt, verdict="published")
    run, log = (name and (store.root / name).path for name in (attempt.run, attempt.log))
    return structs.replace(attempt, run=run, log=log)
