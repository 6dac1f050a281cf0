"""What has been decided about texts, and about damaged files. It lasts whichever generation is current."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct, field, structs

from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.formats.runs import numbers_in, read_record
from segcore.formats.versioned import Damaged, Record

from ..storage.paths import Place
from .ledger import Text
from .series import append_record, mend_record

_KEPT_RECORDS = 10  # enough that no slow writer finds a number free again


class Mark(Struct, frozen=True):
    """A verdict on a text. It has no effect while the current generation counts that text."""

    text: Text
    kind: Literal["forgotten", "held", "rolled back"]
    reason: str = ""  # the name of the check that it failed
    terms: str = ""  # a hash of the settings by which it failed, since it may pass by others


class Verdicts(Record, frozen=True, kw_only=True):
    """All the verdicts in force. Each change writes the next record of the series."""

    IS_SEALED, INDENT = True, None

    marks: list[Mark] = field(default_factory=list)
    written_off: list[str] = field(default_factory=list)  # damaged files that the store goes on without

    @classmethod
    def of(cls, store: Place) -> "Verdicts":
        return _latest(store)[1]

    @property
    def forgotten(self) -> list[Text]:
        return [mark.text for mark in self.marks if mark.kind == "forgotten"]

    def with_marks(self, marks: Iterable[Mark]) -> "Verdicts":
        """These marks in place of earlier ones on the same texts, unless those are forgotten."""
        added = {
            mark.text.id: structs.replace(mark, text=structs.replace(mark.text, last_tokens=[]))
            for mark in marks
        }
        forgotten = {mark.text.id: mark for mark in self.marks if mark.kind == "forgotten"}
        merged = {mark.text.id: mark for mark in self.marks} | added
        merged |= {id: mark for id, mark in forgotten.items() if merged[id].kind != "forgotten"}
        return structs.replace(self, marks=list(merged.values()))

    def without(self, texts: Iterable[Text]) -> "Verdicts":
        lifted = {text.id for text in texts}
        return structs.replace(self, marks=[mark for mark in self.marks if mark.text.id not in lifted])

    def writing_off(self, paths: Iterable[str]) -> "Verdicts":
        return structs.replace(self, written_off=sorted({*self.written_off, *paths}))


def amend(store: Place, change: Callable[[Verdicts], Verdicts]) -> None:
    """Change the verdicts, on top of whatever another writer has just changed."""
    while True:
        number, before = _latest(store)
        if (after := change(before)) == before:
            return
        if append_record(store, names.VERDICTS, number + 1, after):
            break
    for old in numbers_in(store, names.VERDICTS)[:-_KEPT_RECORDS]:
        for folder in (store / names.COPIES, store):
            (folder / names.record_name(names.VERDICTS, old)).remove()


def mend_verdicts(store: Place) -> None:
    for number in numbers_in(store, names.VERDICTS)[-1:]:
        mend_record(Verdicts, store, names.VERDICTS, number)


def _latest(store: Place) -> tuple[int, Verdicts]:
    if not (number := max(numbers_in(store, names.VERDICTS), default=0)):
        return 0, Verdicts()
    try:
        return number, read_record(Verdicts, store, names.VERDICTS, number)
    except Damaged as error:
        raise SegcoreError(
            f"{error.sentence} It says which text is forgotten or held. Restore it from a copy, or delete it "
            f"and its copy in {store / names.COPIES} to go back to the record before."
        ) from None
