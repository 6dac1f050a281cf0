"""Makes an earlier generation current again. The undone text is marked, and reviews stay in force."""

from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from segcore.dictionary.entries import SCHEMA, latest
from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.parquet import read_optional
from segcore.formats.runs import pruned

from ..cluster.job import Job
from ..settings.shared import GeneralSettings
from ..store.ledger import Ledger, Text
from ..store.store import Generation, Store
from ..store.verdicts import Mark, Verdicts, amend
from ..store.verifying import mend_current, write_off


class Restored(NamedTuple):
    generation: Generation
    decisions: int  # of later reviews, that were kept
    forgotten: list[Text]  # that the restored tables have
    without_forgotten: Generation | None = None  # which does again a `forget` that was lost to damage


def roll_back(
    job: Job, settings: GeneralSettings, store: Store, number: int | None = None, drop_decisions: bool = False
) -> Restored | None:
    """Publish generation `number` again, by default the one before. It is None if that is current.

    A rollback from damage goes to the nearest sound generation, and blames none of the damaged ones' text.
    """
    parent = store.number or store.generation().number
    current, is_damaged = store.readable(parent), mend_current(store)
    is_damaged = is_damaged or current is None or bool(current.run.damage)
    sound = store.last_sound(store.before(parent)) if is_damaged else current
    target = _target(store, number, sound if is_damaged else None, is_damaged)
    if current and not is_damaged and target.run.name == current.run.name:
        return None

    ledger = Ledger.of(target.run)
    if sound:
        marks = [Mark(text, "rolled back") for text in _added(Ledger.of(sound.run), ledger)]
        amend(store.root, lambda verdicts: verdicts.with_marks(marks))
    last = sound.number if is_damaged and sound else parent
    undone = {*(current.manifest.undoes if current else ()), *range(target.number + 1, last + 1)}
    undoes = [
        each for each in sorted(undone) if (past := store.readable(each)) and past.run.name != target.run.name
    ]
    has_decisions = current and names.DECISIONS not in current.run.damage
    before, decided = _decisions(target), _decisions(current if has_decisions else sound)
    old = before.to_pylist()
    later = [] if drop_decisions else [row for row in decided.to_pylist() if row not in old]
    if later:
        decisions = latest(pa.concat_tables([before, decided]).combine_chunks())
        generation = _restate(job, settings, store, parent, target, decisions, undoes)
    else:
        generation = store.publish(target.run, parent, "rollback", target.number, undoes)
    if is_damaged:
        write_off(store)
    counted = {text.id for text in ledger.texts}
    forgotten = [text for text in Verdicts.of(store.root).forgotten if text.id in counted]
    abandoned = filter(None, map(store.readable, range(max(last, target.number) + 1, parent + 1)))
    if forgotten and is_damaged and any(each.manifest.action == "forget" for each in abandoned):
        from .forgetting import forget_again  # imports PySpark

        return Restored(generation, len(later), [], forget_again(job, settings, store, forgotten))
    return Restored(generation, len(later), forgotten)


def _target(store: Store, number: int | None, sound: Generation | None, is_damaged: bool) -> Generation:
    if number is None and is_damaged:
        if sound is not None:
            return sound
        store.sound_current()  # names the damage, and the remedy that is left
    if not (number := number or store.before(store.number)):
        raise SegcoreError(
            f"Generation {store.number} has the store's first run, so there is none before it."
        )
    target = store.generation(number)
    if not target.run.folder.exists():
        raise pruned(number)
    if damage := target.run.lasting_damage:
        raise SegcoreError(
            f"{next(iter(damage.values()))} Restore it from a copy, or choose another generation with --to."
        )
    return target


def _added(later: Ledger, earlier: Ledger) -> list[Text]:
    """The texts that the earlier ledger lacks. A table is known only by its batch's name."""
    known = {text.id for text in earlier.texts}
    return [text for text in later.texts if text.id not in known and (text.heads or text.batch)]


def _decisions(generation: Generation | None) -> pa.Table:
    return (
        read_optional(generation.run.folder / names.DECISIONS, SCHEMA) if generation else SCHEMA.empty_table()
    )


def _restate(
    job: Job,
    general: GeneralSettings,
    store: Store,
    parent: int,
    target: Generation,
    decisions: pa.Table,
    undoes: list[int],
) -> Generation:
    """Publish a new run that has the target's tables, and a dictionary that obeys the decisions."""
    from ..cluster.examining import Examiner  # these import PySpark, which a plain rollback need not wait for
    from .building import build
    from .intake import Intake
    from .pipeline import publish
    from .planning import plan_revision, settings_again

    recorded = target.run.summary.settings
    examiner = Examiner(job, settings_again(general, store, recorded, recorded))
    plan = plan_revision("rollback", store, parent, target.run, examiner, Intake(Ledger.of(target.run)))
    plan = replace(plan, layers=replace(plan.layers, decisions=decisions), restores=target.number)
    build(plan, run := store.new_run())
    return publish(plan, run, undoes)
