"""Keeps each night's own counts and evidence, from which a night can be taken out or weighed again."""

from collections.abc import Iterable

import pyarrow as pa
from msgspec import structs

from segcore.discovery.survey import Survey
from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.checksums import find_damage, only, without
from segcore.formats.records import Night, Totals
from segcore.formats.tables import CountTables

from ..storage.paths import Place
from ..store.run import Run, copy_files, write_files
from .plan import Plan

_SLACK = 10  # evidence is settled for a tenth of the nights at a time, and not every night


def earlier_nights(plan: Plan) -> list[Night]:
    """The earlier run's nights that have not been written off, oldest first."""
    nights = plan.earlier.summary.nights if plan.earlier else []
    return [night for night in nights if night.folder not in plan.verdicts.written_off]


def staying_nights(plan: Plan) -> list[Night]:
    return [night for night in earlier_nights(plan) if night not in plan.removed]


def in_order(plan: Plan, tonight: Night | None) -> list[Night]:
    """The run's nights, oldest first. Text that is counted again takes the place of the night that had it."""
    nights: list[Night | None] = list(earlier_nights(plan))
    place = nights.index(plan.removed[-1]) if plan.removed else len(nights)
    nights.insert(place, tonight)
    return [night for night in nights if night and night not in plan.removed]


def sound_folder(plan: Plan, night: Night, *wanted: str) -> Place:
    """The night's folder, once the wanted files have passed their checksums."""
    folder = plan.store.root / night.folder
    if damage := find_damage(folder, only(night.files, *wanted)):
        raise SegcoreError(
            f"{next(iter(damage.values()))} Restore it from a copy, or run `segcore verify {plan.store.root} "
            "--repair` to go on without it. That night can then no longer be forgotten."
        )
    return folder


def counts_of(plan: Plan, night: Night, tables: Iterable[str] = names.TABLE_FILES) -> CountTables:
    read = night.read
    totals = Totals(records=read.records, tokens=read.tokens, sentences=read.sentences, words=read.tokens)
    return CountTables.in_folder(sound_folder(plan, night, *tables), night.settings, totals)


def has_evidence(night: Night | None) -> bool:
    return night is not None and names.EVIDENCE in night.files


def survey_of(plan: Plan, nights: Iterable[Night | None], user: pa.Table) -> Survey:
    """The nights' evidence, added up in their order."""
    survey = Survey.blank(user)
    for night in nights:
        if night and has_evidence(night) and night.folder not in plan.verdicts.written_off:
            survey = survey.plus_kept_in(sound_folder(plan, night, *names.SURVEY))
    return survey


def keep_nights(plan: Plan, run: Run, tonight: Night | None) -> tuple[list[Night], Night | None]:
    """The run's nights and its settled evidence. What only the earlier run's folder has is copied out."""
    nights, settled = in_order(plan, tonight), plan.earlier.summary.settled if plan.earlier else None
    if plan.earlier and plan.earlier.summary.format_version == 1:
        files = {
            name: (plan.earlier.folder / name).checksum()
            for name in plan.earlier.folder.names()
            if name in names.SURVEY
        }
        settled = Night(name="", folder=f"{names.RUNS}/{plan.earlier.name}", files=files) if files else None
    if plan.earlier and not plan.has_same_base:  # the evidence was about other pieces
        nights = [
            each if each is tonight else structs.replace(each, files=without(each.files, *names.SURVEY))
            for each in nights
        ]
        settled = None
    keep = plan.settings.keep_nights
    if len(nights) > keep + keep // _SLACK:
        expired, nights = nights[:-keep], nights[-keep:]
        if any(map(has_evidence, expired)):
            files_to_write = survey_of(plan, [settled, *expired], plan.layers.user).files()
            with (folder := _new_folder(plan, run, "settled")).closed(plan.withheld):
                write_files(folder, files_to_write)
            settled = Night(name="", folder=f"{names.NIGHTS}/{folder.name}", files=folder.checksums())
    nights = [each if each is tonight else _copied_out(plan, run, each, "first") for each in nights]
    return nights, settled and _copied_out(plan, run, settled, "settled")


def _copied_out(plan: Plan, run: Run, night: Night, label: str) -> Night:
    if not night.folder.startswith(names.RUNS):
        return night
    with (folder := _new_folder(plan, run, label)).closed(plan.withheld):
        copy_files(plan.store.root / night.folder, night.files, folder)
    return structs.replace(night, folder=f"{names.NIGHTS}/{folder.name}")


def _new_folder(plan: Plan, run: Run, label: str) -> Place:
    return plan.store.root / names.NIGHTS / f"{run.name}-{label}"
