"""Writes the store's numbered records. Each gets a copy, so that no one bad file can lose it."""

import contextlib

from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.versioned import Damaged, Record

from ..storage.paths import Place


def append_record(store: Place, series: str, number: int, record: Record) -> bool:
    """Write the record if no other writer has taken its number."""
    name, data = names.record_name(series, number), record.to_bytes()
    if not (store / name).create(data):
        return False
    with contextlib.suppress(Exception):  # the record stands, and the next writer makes the copy
        (store / names.COPIES / name).replace(data)
    return True


def problem_of(kind: type[Record], path: Place) -> str | None:
    """A sentence if the record cannot be read."""
    try:
        kind.load(path)
    except SegcoreError as error:
        return error.sentence if isinstance(error, Damaged) else str(error)
    return None


def mend_record(kind: type[Record], store: Place, series: str, number: int) -> None:
    """If only one of a record and its copy can be read, put it in the other's place."""
    first, second = (folder / names.record_name(series, number) for folder in (store, store / names.COPIES))
    sound = [place for place in (first, second) if not problem_of(kind, place)]
    if len(sound) == 1:
        (second if sound[0] is first else first).replace(sound[0].read_bytes())
