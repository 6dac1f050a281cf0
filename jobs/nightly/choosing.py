"""Works out which texts `forget` is asked about: counted ones, or ones that wait or have been forgotten."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from segcore.errors import SegcoreError

from ..cluster.examining import Examiner
from ..settings.nightly import ForgetSettings
from ..storage.paths import InputFile
from ..store.ledger import Ledger, Text, unpacked
from ..store.verdicts import Verdicts
from .matching import Found, TextIndex, is_covered


class _Meant(NamedTuple):
    ids: set[int]
    unsettled: set[int]  # those that no counted or forgotten text covers


@dataclass
class Choice:
    settings: ForgetSettings
    ledger: Ledger
    verdicts: Verdicts
    waiting: list[Text]  # of the runs that wait to be promoted
    examiner: Examiner

    def __post_init__(self) -> None:
        counted = {text.id for text in self.ledger.texts}
        uncounted = [mark for mark in self.verdicts.marks if mark.text.id not in counted]
        self._forgotten = [mark.text for mark in uncounted if mark.kind == "forgotten"]
        self._marked = [mark for mark in uncounted if mark.kind != "forgotten"]
        self._settled = counted | {text.id for text in self._forgotten}

    def to_forget(self) -> tuple[list[Text], list[Text]]:
        """The counted texts and the uncounted ones.

        Of a file that holds a run back, only the text that has not been published is meant.
        """
        counted: list[Text] = []
        uncounted: list[Text] = []
        undone = [
            mark.text for mark in self._marked if mark.kind == "rolled back" or not self.settings.generation
        ]
        waiting = (
            []
            if self.settings.generation
            else [text for text in self.waiting if text.id not in self._settled]
        )
        for path in self.settings.file or [None]:
            in_tables = self._among(self.ledger.texts, path)
            pending = self._among(undone, path, unsettled=True) or self._among(waiting, path, unsettled=True)
            if pending and path is not None and not self.settings.generation:
                in_tables = []
            if not (in_tables or pending or self._among(self._forgotten, path)):
                raise self._no_such(path, "has counted or holds back")
            counted, uncounted = counted + in_tables, uncounted + pending
        return counted, uncounted

    def to_ask_back(self) -> list[Text]:
        texts = []
        for path in self.settings.file or [None]:
            if not (found := self._among(self.verdicts.forgotten, path)):
                raise self._no_such(path, "has forgotten")
            texts += found
        return texts

    def _among(self, texts: Iterable[Text], path: str | None, unsettled: bool = False) -> list[Text]:
        generation, batch = self.settings.generation, self.settings.batch
        chosen = [
            text for text in texts if generation in (None, text.generation) and batch in (None, text.batch)
        ]
        if path is None:
            return chosen
        meant = self._in_files[path].unsettled if unsettled else self._in_files[path].ids
        if generation:  # the name may since have been given to other text
            meant = meant | {text.id for text in chosen if self._is_under(text.path, path)}
        return [text for text in chosen if text.id in meant]

    @functools.cached_property
    def _all(self) -> list[Text]:
        return [*self.ledger.texts, *(mark.text for mark in self.verdicts.marks), *self.waiting]

    @functools.cached_property
    def _in_files(self) -> dict[str, _Meant]:
        return {path: self._meant_by(path) for path in self.settings.file}

    def _meant_by(self, path: str) -> _Meant:
        """The texts that the path's files have now, or else those that it had."""
        place, last = self.examiner.job.storage.locate(path).qualified(), self._last_under[path]
        files = [each for each in place.walk() if isinstance(each, InputFile)] if place.exists() else []
        recognised = self.ledger.recognise(files, self.examiner.settings.where, self._settled)
        ids, unsettled = {id for sighting in recognised.values() for id in sighting.texts}, set()
        shared: set[int] = set()
        for file, found in self._index.search([each for each in files if each.size], self.examiner).items():
            settled = [text for text in found.texts if text.id in self._settled]
            # A header or a banner that was once a file of its own does not tie that file to this one.
            shared |= {text.id for text in found.texts if text.path != file.path and _is_opening(text, found)}
            ids |= {text.id for text in found.texts}
            unsettled |= {text.id for text in found.texts if not is_covered(text, settled)}
        if not place.is_dir():
            ids, unsettled, last = ids - shared, unsettled - shared, last - shared
        if not ids and files and not place.is_dir() and not self.settings.generation:
            self._refuse_rotated(files[0], last)
        if not ids or place.is_dir():  # a folder also stands for the files that have gone from it
            return _Meant(ids | last, unsettled | last - self._settled)
        if ids < last and not unsettled:  # the file has been edited, and still has its first texts
            return _Meant(last if self.settings.undo else last - ids, unsettled)
        return _Meant(ids, unsettled)

    def _refuse_rotated(self, file: InputFile, last: set[int]) -> None:
        """Stop if the text that the name once had is now in another file, since either may be meant."""
        index = TextIndex(text for text in self._all if text.id in last)
        for other, found in index.search(self.examiner.files_beside([file.path]), self.examiner).items():
            if found.texts:
                raise SegcoreError(
                    f"The store has not seen the text that {file.path} has now, and its earlier text is in "
                    f"{other.path}. Name that file, or keep the new text out with --exclude."
                )

    @functools.cached_property
    def _index(self) -> TextIndex:
        return TextIndex(self._all)

    @functools.cached_property
    def _last_under(self) -> dict[str, set[int]]:
        """For each path, the texts that were last seen there, or else the last file that was read there."""
        result = {}
        for path in self.settings.file:
            seen = {
                each.path: each.texts for each in self.ledger.sightings if self._is_under(each.path, path)
            }
            read: dict[str, list[int]] = {}
            for text in sorted(
                (text for text in self._all if self._is_under(text.path, path)),
                key=lambda text: (text.generation, text.start),
            ):
                read[text.path] = [*(read.get(text.path, []) if text.start.size else []), text.id]
            pending = {id for ids in read.values() for id in ids} - self._settled
            result[path] = pending | {id for ids in (read | seen).values() for id in ids}
        return result

    def _is_under(self, listed: str, path: str) -> bool:
        return any(listed == each or listed.startswith(f"{each}/") for each in self._spellings[path])

    @functools.cached_property
    def _spellings(self) -> dict[str, set[str]]:
        places = {path: self.examiner.job.storage.locate(path).qualified() for path in self.settings.file}
        return {path: {place.path, place.identity} for path, place in places.items()}

    def _no_such(self, path: str | None, what: str) -> SegcoreError:
        named = {"generation": self.settings.generation, "the batch": self.settings.batch, "the file": path}
        asked = " and ".join(f"{label} {value}" for label, value in named.items() if value)
        return SegcoreError(
            f"The store {what} no text from {asked}. The current run's texts.parquet lists its files and "
            "batches, each with the generation that last counted it."
        )


def _is_opening(text: Text, found: Found) -> bool:
    """Whether the text is one record at most, at the start of a file that has more."""
    return not text.start.size and text.end != found.end and sum(unpacked(text.records).values()) <= 1
