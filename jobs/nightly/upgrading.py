"""Hashes the files that a store of format 1 has counted, so that their text is known by its content."""

import posixpath

from msgspec import structs

from segcore.reading.streams import codec_of
from segcore.tasks.content import Content

from ..cluster.examining import Examiner
from ..cluster.partitioning import Window
from ..storage.paths import InputFile
from ..store.ledger import Ledger, Text, packed, unpacked
from .matching import heads_at


def with_content(ledger: Ledger, files: list[InputFile], known: set[int], examiner: Examiner) -> Ledger:
    """The ledger, with hashes for each text of format 1 that one of the files has.

    It is done only on a night that brings other files. A file that has changed is taken to have an old text
    if its start has that text's size and sketch.
    """
    old = {text.id: text for text in ledger.texts if not text.heads and not text.is_table}
    held = ledger.recognise(files, examiner.settings.where, known) if old else {}
    if not old or len(held) == len(files):
        return ledger
    pairs = {file: old[id] for file, sighting in held.items() for id in sighting.texts if id in old}
    unmatched = {id: old[id] for id in old.keys() - {text.id for text in pairs.values()}}
    guesses = _guesses(ledger, [file for file in files if file not in held], unmatched)
    windows = {
        file.path: Window([(0, text.end.size)])
        for file, text in guesses.items()
        if not codec_of(text.path) and not examiner.is_columnar(file)
    }
    contents = examiner.sketch([*pairs, *guesses], windows)
    pairs |= {
        file: text
        for file, text in guesses.items()
        if _is_same(text, file, contents[file], file.path in windows)
    }
    hashed = {}
    for file, heads in examiner.heads(list(pairs), {file.path: contents[file] for file in pairs}).items():
        content = contents[file]
        hashed[pairs[file].id] = structs.replace(
            pairs[file],
            heads=heads_at(heads, content.read) if file.path in windows else heads,
            end=content.read,
            records=packed(content.records),
            sequences=packed(content.sequences),
        )
    return ledger._replace(texts=[hashed.get(text.id, text) for text in ledger.texts])


def _guesses(ledger: Ledger, files: list[InputFile], texts: dict[int, Text]) -> dict[InputFile, Text]:
    """For each file, the old text that its place, its size or its name suggests."""
    sighted = [
        (each, texts[each.texts[0]]) for each in ledger.sightings if each.texts[:1] and each.texts[0] in texts
    ]
    by_place = {key: text for each, text in sighted for key in (each.identity, each.inode) if key}
    by_size = {text.end.size: text for text in texts.values()}
    by_name = {posixpath.basename(text.path): text for text in texts.values()}
    by_both = {(posixpath.basename(text.path), text.end.size): text for text in texts.values()}
    guesses = {}
    for file in files:
        name = posixpath.basename(file.path)
        stems = (name[:at] for at in range(len(name) - 1, 0, -1) if name[at] in ".-_ ")
        named = next((by_name[stem] for stem in stems if stem in by_name), None)
        alike = by_both.get((name, file.size)) or by_size.get(file.size)
        if text := alike or by_place.get(file.identity) or named or by_place.get(file.inode):
            guesses[file] = text
    return guesses


def _is_same(text: Text, file: InputFile, content: Content, is_start: bool) -> bool:
    """Whether the file has an old text. Where records recur, other texts may well have the same sketch."""
    sketch = list(unpacked(text.records))
    if not sketch or sorted(content.records)[: len(sketch)] != sketch:
        return False
    is_distinctive = 2 * sum(content.records[value] == 1 for value in sketch) >= len(sketch)
    ends_there = not is_start or content.read.size - text.end.size in (0, 1)  # a last line end may be missing
    return file.size == text.end.size or (ends_there and is_distinctive)
