"""Works out who may read what quotes a corpus: nobody who could not read the corpus itself."""

import posixpath
from collections.abc import Sequence

from .locating import Storage
from .paths import Access, InputFile, Place

_GROUP, _OTHERS = 0o070, 0o007
_READ, _ENTER = 0o444, 0o111


def withheld_by(storage: Storage, files: Sequence[InputFile], output: Place) -> int:
    """The permission bits to take from files under `output` that quote these.

    The folders on the way to a file count too, unless they are also on the way to the output.
    """
    above = [output, *output.parents]
    nearest = next((place for place in above if place.exists()), None)
    if not files or nearest is None:
        return 0
    group, shared = nearest.group_of_new_files(), {place.identity for place in above}
    folders: dict[str, Place] = {}
    for folder in {posixpath.dirname(file.identity if file.is_local else file.path) for file in files}:
        start = storage.at(folder)
        folders |= {place.path: place for place in (start, *start.parents) if place.identity not in shared}

    def barred(access: Access, needed: int) -> int:
        allowed = access.mode & needed
        is_group_in = allowed & (_GROUP if access.group == group else _OTHERS)
        return 0 if allowed & _OTHERS and is_group_in else _OTHERS if is_group_in else _OTHERS | _GROUP

    withheld = 0
    for access in {file.access for file in files}:
        withheld |= barred(access, _READ)
    for place in folders.values():
        withheld |= barred(place.access(), _ENTER)
    return withheld
