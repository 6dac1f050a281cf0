"""Removes what the kept generations and the recent unpublished runs no longer need."""

from datetime import UTC, datetime, timedelta

from segcore.formats import names

from ..storage.paths import Place
from .run import Run
from .store import RUN_TIME, Store

UNPUBLISHED_DAYS = 7
_TIME_LENGTH = 16  # of the time that a run's name starts with


def prune(store: Store, keep: int) -> None:
    """Keep the runs of the last `keep` generations. Nothing is touched but folders named as runs are."""
    number, kept = store.number, store.latest(keep)
    used = [each.run.name for each in kept]
    for run in store.runs():
        if run.name not in used:
            spare = [run.folder] if _is_old(run) or _was_published(store, run) else []
        else:
            spare = _survey_of(run) if run.name != used[-1] else []
        for place in spare:
            if store.number == number:  # a rollback may just have taken it up again
                place.remove()
    if used:
        _prune_nights(store, used[-1][:_TIME_LENGTH])


def _is_old(run: Run) -> bool:
    started = datetime.strptime(run.name[:_TIME_LENGTH], RUN_TIME).replace(tzinfo=UTC)
    return datetime.now(UTC) - started > timedelta(UNPUBLISHED_DAYS)


def _was_published(store: Store, run: Run) -> bool:
    """Whether the run was ever published. That can first happen only in the generation after its parent."""
    first = store.readable(run.summary.parent + 1) if run.is_whole else None
    return first is not None and first.run.name == run.name


def _survey_of(run: Run) -> list[Place]:
    """The run's total evidence, if the nights' own can give it again."""
    can_go = run.is_whole and not run.holds_its_night
    return [run.folder / name for name in names.SURVEY if can_go and (run.folder / name).exists()]


def _prune_nights(store: Store, until: str) -> None:
    """Remove the nights that no run lists. One from after `until` may belong to a run in progress."""
    used = {folder for run in store.runs() if run.is_whole for folder in run.summary.night_files}
    for name in filter(names.RUN_NAME.match, (store.root / names.NIGHTS).names()):
        if name[:_TIME_LENGTH] < until and f"{names.NIGHTS}/{name}" not in used:
            (store.root / names.NIGHTS / name).remove()
