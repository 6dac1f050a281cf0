"""Works out which texts `forget` is asked about: counted ones, or ones that wait or have been forgotten."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from segcore.errors import SegcoreError

from ..cluster.examining import Examiner
from ..settings.commands import ForgetSettings
from ..storage.paths import InputFile
from ..store.ledger import Ledger, Text
from ..store.verdicts import Verdicts
from .matching import TextIndex, is_covered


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
        by_content, open_ones = self._in_files[path]
        meant = (open_ones if unsettled else by_content) if by_content else self._last_under[path]
        if generation:  # the name may since have been given to other text
            meant = meant | {text.id for text in chosen if self._is_under(text.path, path)}
        return [text for text in chosen if text.id in meant]

    @functools.cached_property
    def _all(self) -> list[Text]:
        return [*self.ledger.texts, *(mark.text for mark in self.verdicts.marks), *self.waiting]

    @functools.cached_property
    def _in_files(self) -> dict[str, tuple[set[int], set[int]]]:
        """For each path, the texts that its files have now, and those that no settled text covers."""
        index, result = TextIndex(self._all), {}
        for path in self.settings.file:
            place = self.examiner.job.storage.locate(path).qualified()
            files = (
                [each for each in place.walk() if isinstance(each, InputFile) and each.size]
                if place.exists()
                else []
            )
            heads = self.examiner.heads(files)
            ids = {
                id
                for each in self.ledger.recognise(files, self.examiner.settings.where, self._settled).values()
                for id in each.texts
            }
            open_ones = set()
            for found in index.find_in(
                [file for file in files if index.may_be_in(heads[file])], self.examiner
            ).values():
                settled = [text for text in found.texts if text.id in self._settled]
                ids |= {text.id for text in found.texts}
                open_ones |= {text.id for text in found.texts if not is_covered(text, settled)}
            if not files or place.is_dir():  # a folder also stands for the files that have gone from it
                ids, open_ones = (
                    ids | self._last_under[path],
                    open_ones | self._last_under[path] - self._settled,
                )
            result[path] = ids, open_ones
        return result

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
            f"The store {what} no text from {asked}. `segcore status` lists the generations, and the current "
            "run's texts.parquet lists the files and batches."
        )
