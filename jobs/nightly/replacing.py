"""Stops a night whose new files stand in for counted text that their content does not show them to hold.

That is so after an edit, a compaction or an overwritten partition. Log rotation is none of these.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from segcore.errors import SegcoreError
from segcore.tasks.content import RECORD_SAMPLES, Content, Sketch

from ..cluster.examining import Examiner
from ..storage.paths import InputFile
from ..store.ledger import Sighting, Text, unpacked
from .intake import Intake
from .matching import TextIndex

_RECOUNT = "Run with --no-incremental to count everything again"
_REMEDY = f"{_RECOUNT}, skip the new files with --exclude, or pass --allow-replaced if their text is new."
_PART = re.compile(r"/(?:part-[^/]*|\d{6}_\d[^/]*|[^/=]+=[^/]*/[^/]+)$")
_EARLIER_TEXTS = 5000  # of the folders that have new files, to compare with
_ENOUGH_SAMPLES = 4
_REPEATED = 0.75  # the share of a sketch that must recur, each hash as often as it was counted
_TELLING_BYTES = 64


class _Watched(NamedTuple):
    path: str
    sketches: list[Sketch]
    least: int  # the samples that a sketch needs


@dataclass
class Watch:
    """Counted text that must not turn up in the new files. Only reading them can tell."""

    files: list[_Watched] = field(default_factory=list)
    longer: dict[InputFile, list[Text]] = field(default_factory=dict)  # of which a file may be an old copy

    @property
    def hashes(self) -> list[int]:
        return [value for each in self.files for sketch in each.sketches for value in sketch]

    def refuse_echoes(self, contents: Mapping[str, Content]) -> None:
        """Stop if one new file has a watched text again, or if all of them together have."""
        echoes: dict[int, Counter[str]] = defaultdict(Counter)
        for path, content in contents.items():
            for value, count in content.echoes.items():
                echoes[value][path] = count
        due: Counter[int] = Counter()  # in all the files that have just gone
        for sketch in (sketch for each in self.files if each.least == 1 for sketch in each.sketches):
            due.update(sketch)
        for gone in self.files if echoes else ():
            for sketch in (sketch for sketch in gone.sketches if len(sketch) >= gone.least):
                alike: Counter[str | None] = Counter()
                for value, count in sketch.items():
                    found = [*echoes[value].items(), (None, echoes[value].total())]
                    alike.update(path for path, times in found if times and times in (count, due[value]))
                if max(alike.values(), default=0) >= _REPEATED * len(sketch):
                    new = sum((echoes[value] for value in sketch), Counter()).most_common(1)[0][0]
                    raise _replaced(gone.path, f"the new file {new} repeats its text")
        for file, texts in self.longer.items():
            if old := next((text for text in texts if _may_start(text, file, contents[file.path])), None):
                raise SegcoreError(
                    f"{file.path} seems to be an earlier copy of the counted file {old.path}, which is not "
                    f"there to compare it with. {_REMEDY}"
                )


def sightings_after(intake: Intake, files: list[InputFile], examiner: Examiner) -> list[Sighting]:
    """The ledger's sightings of the files that are not listed now, each with its state.

    One is dropped once a listed file has its text. Folders are looked into only where a file has just left
    the listing, or where there are new ones.
    """
    where, present = examiner.settings.where, intake.present
    listed, busy = {file.identity: file for file in files}, {_folder(file.identity) for file in intake.fresh}
    names: dict[str, set[str]] = {}
    sightings = []
    for old in intake.ledger.sightings:
        if old.where != where or (old.state == "gone" and not present.issuperset(old.texts)):
            sightings.append(old)
        elif not present.issuperset(old.texts):
            is_gone = old.identity in listed
            if not is_gone and (old.state == "listed" or _folder(old.identity) in busy):
                if (folder := _folder(old.path)) not in names:
                    names[folder] = set(examiner.job.storage.at(folder).names())
                is_gone = posixpath.basename(old.path) not in names[folder]
            sightings.append(structs.replace(old, state="gone" if is_gone else "unlisted"))
    return sightings


def watch_for_replacements(
    intake: Intake, sightings: list[Sighting], forgotten: list[Text], examiner: Examiner
) -> Watch:
    """Stop at a name that holds other text or at an overwritten partition, and say what else to look for."""
    _refuse_corrections_of(forgotten, intake)
    displaced, names = _require_rotation(intake, examiner), {file.path for file in intake.fresh}
    gone, present = [each for each in sightings if each.state == "gone"], intake.present
    # A file that was forgotten and then corrected is meant to be counted, however much of it is as before.
    corrected = {id for each in gone if each.path in names for id in each.texts}
    forgotten = [text for text in forgotten if text.path not in names and text.id not in corrected]
    texts = {text.id: text for text in (*forgotten, *intake.ledger.texts) if text.start != text.end}
    _refuse_overwritten_partitions(intake, gone)

    busy = {_folder(file.path) for file in intake.fresh}
    sighted = {id for each in sightings for id in each.texts}
    near = [text for text in texts.values() if _folder(text.path) in busy][-_EARLIER_TEXTS:]
    # A record that the counted files which are still there have too says nothing by being seen once more.
    usual = {value for text in near if text.id in present for sketch in _sketches([text]) for value in sketch}

    def watched(path: str, absent: Iterable[Text], least: int) -> _Watched:
        sketches = _sketches(absent)
        telling = [
            {value: n for value, n in each.items() if n > 1 or value not in usual} for each in sketches
        ]
        return _Watched(
            path, [new for new, old in zip(telling, sketches, strict=True) if 2 * len(new) > len(old)], least
        )

    watch = Watch()
    for each in gone:
        watch.files.append(
            watched(each.path, (texts[id] for id in each.texts if id in texts and id not in present), 1)
        )
    watch.files += [
        watched(text.path, [text], _ENOUGH_SAMPLES)
        for text in near
        if text.id not in present and text.id not in sighted
    ]
    watch.files += [_Watched(path, _sketches(old)[1:], _ENOUGH_SAMPLES) for path, old in displaced.items()]
    index = TextIndex(text for text in texts.values() if text.id not in present)
    for file, found in intake.found.items():
        if (last := intake.fresh.get(file, [None])[-1]) and last.end == found.end:
            longer = index.going_on_from(found.heads)
            watch.longer[file] = [text for text in longer if text.start == last.start and text.end > last.end]
    return watch


def _require_rotation(intake: Intake, examiner: Examiner) -> dict[str, list[Text]]:
    """Stop if a name has new text, and its old text is nowhere. Returns the old texts that are elsewhere."""
    counted, present = {text.id: text for text in intake.ledger.texts}, intake.present
    before = {
        each.identity: each
        for each in intake.ledger.sightings
        if each.where == examiner.settings.where and each.state != "gone"
    }
    displaced, missing = {}, {}
    for file, new in intake.fresh.items():
        if (old := before.get(file.identity)) is None:
            continue
        now = set(intake.held.get(file, ())) - {text.id for text in new}
        lost = [counted[id] for id in old.texts if id in counted and id not in now]
        # A name that rotation passes text through, such as a.log.1, is expected to lose it in the end.
        came_by_rotation = any(
            _folder(text.path) == _folder(file.path) and text.path != file.path for text in lost
        )
        if lost and not now.difference(old.texts):
            displaced[file.path] = lost
            if not came_by_rotation:
                missing[file] = [text for text in lost if text.id not in present]
    if index := TextIndex(text for texts in missing.values() for text in texts):
        others = examiner.files_beside(file.path for file, texts in missing.items() if texts)
        beside = index.search([file for file in others if file not in intake.held], examiner)
        present |= {text.id for found in beside.values() for text in found.texts}
    for file, texts in missing.items():
        if any(text.id not in present for text in texts):
            raise SegcoreError(
                f"{file.path} has changed since it was counted: it no longer starts with the counted text, "
                f"and no file beside it does. {_RECOUNT}, take the old text out with `segcore forget "
                "--file`, or pass --allow-replaced if the file's text is new."
            )
    return displaced


def _refuse_corrections_of(forgotten: list[Text], intake: Intake) -> None:
    """Stop at a forgotten file that was edited past its first texts, which would stay out unnoticed."""
    out = {text.id for text in forgotten} - {text.id for text in intake.ledger.texts}
    before = {each.identity: out.intersection(each.texts) for each in intake.ledger.sightings if out}
    for file in intake.fresh:
        had, has = before.get(file.identity, set()), set(intake.held.get(file, ()))
        if had & has and had - has:
            raise SegcoreError(
                f"{file.path} has been edited since it was forgotten, and still starts with forgotten text. "
                "To count all of it, run `segcore forget` with --undo and this --file. To count only the "
                "rest, pass --allow-replaced."
            )


def _refuse_overwritten_partitions(intake: Intake, gone: list[Sighting]) -> None:
    """A job has replaced all the part files in a folder. Whatever they hold, they stand for the old text."""
    rewritten = {_folder(file.identity): file for file in intake.fresh if _PART.search(file.path)}
    intact = {_folder(file.identity) for file in intake.held if file not in intake.fresh}
    counted = {text.id for text in intake.ledger.texts}
    for old in gone:
        folder = _folder(old.identity)
        if (
            _PART.search(old.path)
            and folder in rewritten
            and folder not in intact
            and counted.intersection(old.texts)
        ):
            raise _replaced(old.path, f"{rewritten[folder].path} has taken its place")


def _may_start(text: Text, file: InputFile, content: Content) -> bool:
    """Whether a file's new part may be the start of a longer text. One record that it lacks says no."""
    sketch = unpacked(text.records)
    highest = max(sketch) if len(sketch) == RECORD_SAMPLES else 1 << 64
    samples = {value: count for value, count in content.records.items() if value <= highest}
    is_telling = samples or text.start.size or file.size >= _TELLING_BYTES
    return bool(is_telling) and all(count <= sketch.get(value, 0) for value, count in samples.items())


def _sketches(texts: Iterable[Text]) -> list[Sketch]:
    """The sketches of records and of sequences for some texts together."""
    whole = Content()
    for text in texts:
        whole.add(Content(records=unpacked(text.records), sequences=unpacked(text.sequences)))
    return [whole.records, whole.sequences]


def _replaced(path: str, evidence: str) -> SegcoreError:
    return SegcoreError(
        f"The folder {_folder(path)} seems to have been compacted or overwritten: the counted file "
        f"{posixpath.basename(path)} has gone or changed, and {evidence}. {_REMEDY}"
    )


def _folder(path: str) -> str:
    return posixpath.dirname(path)
