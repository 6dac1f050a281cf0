"""Checks every file of a store against its checksum."""

from collections.abc import Iterator
from typing import NamedTuple

from segcore.formats import names
from segcore.formats.checksums import find_damage, only
from segcore.formats.records import Manifest
from segcore.formats.runs import numbers_in

from .run import Run
from .series import mend_record, problem_of
from .store import Generation, Store
from .verdicts import Verdicts, amend, mend_verdicts


class Finding(NamedTuple):
    sentence: str
    path: str  # within the store: the file, or the folder that is of no use without it
    is_vital: bool = False  # whether the current generation cannot be built on


def find_all_damage(store: Store) -> list[Finding]:
    """What is missing or damaged and has not been written off, the vital first."""
    findings = list(_in_records(store))
    generations = list(filter(None, map(store.readable, range(store.number, 0, -1))))
    current = generations[0] if generations and generations[0].number == store.number else None
    there = {run.name for run in store.runs()}
    runs = {
        each.run.name: each.run for each in reversed(generations) if each.run.name in there or each is current
    }
    waiting = store.waiting_runs(current)
    for run in (*runs.values(), *waiting):
        findings += _in_run(run, is_current=current is not None and run.name == current.run.name)
    summaries = [run.summary for run in (*runs.values(), *waiting) if run.is_whole]
    nights = {folder: files for each in summaries for folder, files in each.night_files.items()}
    for folder in (folder for folder in nights if folder.startswith(names.NIGHTS)):
        findings += (
            Finding(sentence, folder)
            for sentence in find_damage(store.root / folder, nights[folder]).values()
        )
    if current and names.DICT_TXT not in current.run.damage:
        findings += _in_dict_txt(store, current)
    spare = set(Verdicts.of(store.root).written_off)
    return sorted(
        (each for each in findings if each.is_vital or each.path not in spare),
        key=lambda each: not each.is_vital,
    )


def restore_records(store: Store) -> None:
    """Put back each damaged record that has a sound copy."""
    for number in range(1, store.number + 1):
        mend_record(Manifest, store.root, names.COMMITS, number)
    mend_verdicts(store.root)


def mend_current(store: Store) -> bool:
    """Put back the current manifest from its copy, and say whether it was damaged."""
    was_damaged = bool(problem_of(Manifest, store.root / names.record_name(names.COMMITS, store.number)))
    mend_record(Manifest, store.root, names.COMMITS, store.number)
    return was_damaged


def write_off(store: Store) -> list[Finding]:
    """Go on without the damaged files that the current generation does not need. Returns them."""
    findings = [each for each in find_all_damage(store) if not each.is_vital and each.path != names.DICT_TXT]
    amend(store.root, lambda verdicts: verdicts.writing_off(each.path for each in findings))
    return findings


def _in_records(store: Store) -> Iterator[Finding]:
    for number in range(1, store.number + 1):
        name = names.record_name(names.COMMITS, number)
        if problem := problem_of(Manifest, store.root / name):
            is_lost = number == store.number and problem_of(Manifest, store.root / names.COPIES / name)
            yield Finding(problem, name, bool(is_lost))
    for number in numbers_in(store.root, names.VERDICTS)[-1:]:
        name = names.record_name(names.VERDICTS, number)
        if problem := problem_of(Verdicts, store.root / name):
            yield Finding(problem, name)


def _in_run(run: Run, is_current: bool) -> Iterator[Finding]:
    folder = f"{names.RUNS}/{run.name}"
    for sentence in (run.damage if is_current else run.lasting_damage).values():
        yield Finding(sentence, folder, is_current)
    files = run.listed or (run.summary.files if run.is_whole else {})
    for path, sentence in find_damage(run.folder, only(files, *names.FOR_PEOPLE)).items():
        yield Finding(sentence, f"{folder}/{path}")


def _in_dict_txt(store: Store, current: Generation) -> Iterator[Finding]:
    files = {names.DICT_TXT: (current.run.folder / names.DICT_TXT).checksum()}
    yield from (Finding(sentence, names.DICT_TXT) for sentence in find_damage(store.root, files).values())
