"""Finds the known texts in a file, and the gaps that they leave."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from segcore.tasks.content import Checkpoints, Content, Point, head_levels

from ..cluster.examining import Examiner
from ..cluster.partitioning import Window
from ..storage.paths import InputFile
from ..store.ledger import Text, id_of

_HASH_BYTES = 4


class Found(NamedTuple):
    """A file that has been hashed."""

    heads: bytes
    content: Content
    texts: list[Text]  # the known ones that it has; one whose last line it goes on with is shortened

    @property
    def end(self) -> Point:
        return self.content.read

    def window(self, texts: Iterable[Text]) -> Window | None:
        """Where these texts are in the file. It is None if they are all of it."""
        ranges = sorted((text.start.size, text.end.size) for text in texts)
        return None if ranges == [(0, self.end.size)] else Window(ranges, self.content.is_plain)


class TextIndex:
    """Texts by their heads, which say cheaply whether a file may hold one."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self._ends: dict[bytes, dict[Point, list[Text]]] = defaultdict(lambda: defaultdict(list))
        for text in texts:
            if text.heads and text.start != text.end:
                self._ends[text.heads][text.end].append(text)
        self._sorted = sorted(self._ends)
        self._checkpoints: dict[bytes, Checkpoints] = {}

    def __bool__(self) -> bool:
        return bool(self._ends)

    def may_be_in(self, heads: bytes) -> bool:
        """Whether a file with these heads may start with a known text, or be the start of one."""
        return any(self._starts_of(heads)) or any(self.going_on_from(heads))

    def going_on_from(self, heads: bytes) -> Iterator[Text]:
        """The texts of which a file with these heads may be the start."""
        for at in range(bisect.bisect_left(self._sorted, heads), len(self._sorted)):
            if not self._sorted[at].startswith(heads):
                return
            yield from (text for texts in self._ends[self._sorted[at]].values() for text in texts)

    def search(self, files: Sequence[InputFile], examiner: Examiner) -> dict[InputFile, Found]:
        """Hash those of the files whose heads say that they may have one of the texts."""
        heads = examiner.heads(files if self._ends else [])
        return self.find_in([file for file in heads if self.may_be_in(heads[file])], examiner)

    def find_in(self, files: Sequence[InputFile], examiner: Examiner) -> dict[InputFile, Found]:
        """Hash the files, and find the texts that each one has."""
        heads = examiner.heads(files)
        contents = examiner.hash(
            {file: list(map(self._group, self._starts_of(heads[file]))) for file in files}
        )
        return {
            file: Found(heads[file], content, self._texts_in(heads[file], content))
            for file, content in contents.items()
        }

    def _texts_in(self, heads: bytes, content: Content) -> list[Text]:
        texts = []
        for ends in map(self._ends.__getitem__, self._starts_of(heads)):
            texts += [text for point in content.passed for text in ends.get(point, ())]
            texts += [
                text.shortened()
                for point in content.continued
                for text in ends.get(point, ())
                if text.is_open
            ]
        return sorted(texts, key=lambda text: (text.start, text.end))

    def _starts_of(self, heads: bytes) -> Iterator[bytes]:
        return (start for start in starts_of(heads) if start in self._ends)

    def _group(self, heads: bytes) -> Checkpoints:
        if heads not in self._checkpoints:
            ends = self._ends[heads]
            open = [end for end, texts in ends.items() if any(text.is_open for text in texts)]
            self._checkpoints[heads] = Checkpoints.of(list(ends), open)
        return self._checkpoints[heads]


def starts_of(heads: bytes) -> Iterator[bytes]:
    """The heads that a file had at each smaller size, and last those that it has."""
    return (heads[:size] for size in range(2 * _HASH_BYTES, len(heads) + 1, _HASH_BYTES))


def heads_at(heads: bytes, end: Point) -> bytes:
    """The heads that a file had when it ended here."""
    return heads[: _HASH_BYTES * (1 + head_levels(end.size))]


def new_text(path: str, heads: bytes, start: Point, end: Point) -> Text:
    return Text(id=id_of(heads, start, end), path=path, heads=heads, start=start, end=end)


def gaps_in(path: str, found: Found, covered: Iterable[Text]) -> list[Text]:
    """New texts for the parts of the file that the `covered` ones leave."""
    gaps, at = [], Point()
    for text in sorted(covered, key=lambda text: text.start):
        if at.size < text.start.size < found.end.size:
            gaps.append(new_text(path, heads_at(found.heads, text.start), at, text.start))
        if text.start.size < found.end.size:
            at = max(at, text.end)
    return [*gaps, new_text(path, found.heads, at, found.end)] if at.size < found.end.size else gaps


def is_covered(text: Text, others: Iterable[Text]) -> bool:
    """Whether others of the same file have all of a text's bytes between them."""
    at = text.start.size
    for other in sorted(others, key=lambda other: other.start):
        at = max(at, other.end.size) if other.start.size <= at else at
    return at >= text.end.size
