"""Sorts the listed files' text into what is counted, what is forgotten, and what is to be read."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from segcore.tasks.content import Point

from ..cluster.examining import Examiner
from ..cluster.partitioning import Window
from ..storage.paths import InputFile
from ..store.ledger import Ledger, Sighting, Text
from ..store.verdicts import Mark, Verdicts
from .last_lines import start_of_last_line
from .matching import Found, TextIndex, gaps_in, is_covered, new_text, starts_of


@dataclass
class Intake:
    """What a run does with each file. The ledger is the one that it started from."""

    ledger: Ledger = field(default_factory=Ledger)
    # The files to read, each with its new texts. A file that is like no known text has none until it is read.
    fresh: dict[InputFile, list[Text]] = field(default_factory=dict)
    windows: dict[str, Window] = field(default_factory=dict)
    held: dict[InputFile, list[int]] = field(default_factory=dict)  # the known texts in each listed file
    partly: dict[InputFile, list[int]] = field(default_factory=dict)  # those that an old copy stops within
    found: dict[InputFile, Found] = field(default_factory=dict)  # the files that had to be hashed
    marked: list[tuple[str, Mark]] = field(default_factory=list)  # verdicts on the fresh text, with its paths
    shortened: dict[int, Text] = field(default_factory=dict)  # counted texts whose last line has gone on

    @classmethod
    def starting_with(cls, ledger: Ledger, recognised: Mapping[InputFile, Sighting]) -> "Intake":
        held = {file: sighting.texts for file, sighting in recognised.items()}
        return cls(ledger, held=held, partly={file: sighting.partly for file, sighting in recognised.items()})

    @property
    def present(self) -> set[int]:
        return {id for ids in self.held.values() for id in ids}

    def read(self, file: InputFile, texts: list[Text]) -> None:
        """Have some texts read from a file that has been hashed."""
        if texts:
            self.fresh[file] = texts
            if window := self.found[file].window(texts):
                self.windows[file.path] = window


def sort_out(files: Sequence[InputFile], ledger: Ledger, verdicts: Verdicts, examiner: Examiner) -> Intake:
    """The intake of an incremental night, which reads each text once under whatever names it has."""
    known = {text.id: text for text in (*verdicts.forgotten, *ledger.texts)}
    intake = Intake.starting_with(ledger, ledger.recognise(files, examiner.settings.where, known))
    heads = examiner.heads([file for file in files if file not in intake.held])
    if not heads:
        return intake
    texts = [*known.values(), *(mark.text for mark in verdicts.marks if mark.text.id not in known)]
    index, whole = TextIndex(texts), Counter(heads.values())
    starts = Counter(start for each in heads.values() for start in starts_of(each))

    def is_suspect(own: bytes) -> bool:
        is_like_another = starts[own] > 1 or any(start in whole for start in starts_of(own) if start != own)
        return is_like_another or index.may_be_in(own)

    intake.fresh = {file: [] for file, own in heads.items() if not is_suspect(own)}
    intake.found = index.find_in([file for file in heads if file not in intake.fresh], examiner)
    _share_out(intake, known, _nested(intake, known, texts, index, examiner))
    counted = {text.id for text in ledger.texts}
    for file, found in intake.found.items():
        _note_marks(intake, file, verdicts, [text for text in found.texts if text.id in known])
        ended = (text for text in found.texts if text.id in counted and text != known[text.id])
        intake.shortened |= {text.id: text for text in ended}
    intake.fresh = {file: intake.fresh[file] for file in heads if file in intake.fresh}
    return intake


def take_all(
    files: Sequence[InputFile], ledger: Ledger, verdicts: Verdicts, examiner: Examiner, *, has_history: bool
) -> Intake:
    """The intake of a full refresh, which reads all but the forgotten text.

    With `has_history` it finds out which of the ledger's texts the files have.
    """
    counted, forgotten = {text.id for text in ledger.texts}, {text.id for text in verdicts.forgotten}
    intake = Intake.starting_with(ledger, ledger.recognise(files, examiner.settings.where, counted))
    if verdicts.marks or has_history:
        index = TextIndex(
            [*ledger.texts, *(mark.text for mark in verdicts.marks if mark.text.id not in counted)]
        )
        intake.found = index.search([file for file in files if file not in intake.held], examiner)
    for file in files:
        if (found := intake.found.get(file)) is None:
            intake.fresh[file] = []
            continue
        kept = [text for text in found.texts if text.id in counted]
        left_out = [text for text in found.texts if text.id in forgotten and not is_covered(text, kept)]
        intake.held[file] = [text.id for text in (*kept, *left_out)]
        intake.read(file, gaps_in(file.path, found, left_out))
        _note_marks(intake, file, verdicts, kept + left_out)
    return intake


_End = tuple[bytes, Point]  # a whole file, by its heads and its end


def _nested(
    intake: Intake, known: dict[int, Text], texts: list[Text], index: TextIndex, examiner: Examiner
) -> dict[InputFile, Found]:
    """Hash again each file that may start with another one's new text, such as a log beside its backup."""
    ends: list[Text] = []
    least: dict[bytes, int] = {}  # the size of the shortest such file, by its heads
    for file, found in intake.found.items():
        if gaps_in(file.path, found, (text for text in found.texts if text.id in known)):
            whole = new_text(file.path, found.heads, Point(), found.end)
            ends.append(
                structs.replace(whole, id=-1, last_line=start_of_last_line(file, found.end, examiner))
            )
            least[found.heads] = min(least.get(found.heads, found.end.size), found.end.size)
    longer = {
        text.id
        for heads, size in least.items()
        for text in index.going_on_from(heads)
        if text.end.size > size
    }
    files = [file for file, ids in intake.held.items() if longer.intersection(ids)]
    for file, found in intake.found.items():
        files += [file] * any(
            least.get(start, found.end.size) < found.end.size for start in starts_of(found.heads)
        )
    return TextIndex(texts + ends).find_in(files, examiner) if files else {}


def _share_out(intake: Intake, known: dict[int, Text], nested: dict[InputFile, Found]) -> None:
    """Give each new text to the shortest file that has it."""
    covers: dict[_End, list[Text]] = defaultdict(list)  # for a file, the texts that it need not be read for
    swallowed: dict[_End, InputFile] = {}  # a file that stops within a line of a longer one
    for file, found in nested.items():
        for start in starts_of(found.heads):
            for point in found.content.passed - {found.end}:
                covers[start, point] += [
                    text for text in found.texts if text.id in known and text.start < point
                ]
            swallowed |= {(start, point): file for point in found.content.continued}
    made: dict[_End, list[Text]] = {}
    for file, found in sorted(intake.found.items(), key=lambda item: item[1].end):
        covered = [text for text in found.texts if text.id in known] + covers.get(
            (found.heads, found.end), []
        )
        for point in nested.get(file, found).content.passed:
            covered += [text for start in starts_of(found.heads) for text in made.get((start, point), ())]
        gaps = gaps_in(file.path, found, covered)
        if gaps and (found.heads, found.end) in swallowed:
            gaps = []
        intake.read(file, gaps)
        intake.held[file] = [text.id for text in covered + gaps if text.end <= found.end]
        intake.partly[file] = [text.id for text in covered if text.end > found.end]
        made.setdefault((found.heads, found.end), []).extend(gaps)
    for file, found in intake.found.items():
        if longer := swallowed.get((found.heads, found.end)):
            intake.partly[file] = [id for id in intake.held[longer] if id not in intake.held[file]]


def _note_marks(intake: Intake, file: InputFile, verdicts: Verdicts, settled: list[Text]) -> None:
    """Note the verdicts on the file's texts, unless those are counted or forgotten."""
    unsettled = {text.id for text in intake.found[file].texts if not is_covered(text, settled)}
    if unsettled:
        intake.marked += [(file.path, mark) for mark in verdicts.marks if mark.text.id in unsettled]
