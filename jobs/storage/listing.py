"""Lists a corpus's files, each once, and says what it leaves out."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from segcore.errors import SegcoreError
from segcore.formats import names
from segcore.reading.streams import refuse_foreign_codec

from ..settings.shared import CorpusSettings
from .lakehouses import refuse_table_folders
from .locating import Storage
from .paths import HIDDEN, InputFile, Place, Unread, is_hidden

_OUR_TABLE = re.compile(rf"(.*?)(/runs/{names.RUN_NAME.pattern})?/words\.parquet/")
_BOOKKEEPING = re.compile(r"/(?:_SUCCESS|_(?:started|committed)_\w+|\.[^/]*\.crc|\.DS_Store)$")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Listing:
    files: list[InputFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # paths that nobody excluded, each with the reason
    is_bare: bool = False  # whether the inputs hold no file at all, not even an empty or an excluded one


def list_inputs(storage: Storage, settings: CorpusSettings, output: Place) -> Listing:
    """List the files that the settings choose. Empty and hidden files and segcore's outputs are skipped."""
    found: dict[str, InputFile] = {}
    skipped, is_bare = {}, bool(settings.input)
    for written in settings.input:
        roots = _roots(storage, written)
        entries = [entry for root in roots for entry in root.walk()]
        files = [entry for entry in entries if isinstance(entry, InputFile)]
        ours = tuple(f"{folder}/" for folder in _our_folders(roots, files, output))
        if files and all(file.identity.startswith(ours) for file in files):
            raise SegcoreError(f"{written} is a store or a counts folder, or is inside one. Give the corpus.")
        chosen, is_bare = [], is_bare and not files
        for entry in (each for each in entries if _is_chosen(each.path, settings.include, settings.exclude)):
            identity = roots[0].at(entry.path).identity if isinstance(entry, Unread) else entry.identity
            if identity.startswith(ours):
                skipped[min(filter(identity.startswith, ours))[:-1]] = "it is a store or a counts folder"
            elif isinstance(entry, InputFile) and entry.size:
                chosen.append(_checked(entry, found.setdefault(entry.identity, entry)))
            elif isinstance(entry, Unread) and entry.reason != HIDDEN:
                raise SegcoreError(f"Cannot read {entry.path}: {entry.reason}. Mend that, or use --exclude.")
            elif not _BOOKKEEPING.search(entry.path) and not entry.path.endswith(".tmp"):
                skipped[entry.path] = HIDDEN if isinstance(entry, Unread) else "it is empty"
        refuse_table_folders(roots, entries, chosen)
    return Listing(list(found.values()), [f"{path} ({reason})" for path, reason in skipped.items()], is_bare)


def require_text(listing: Listing, settings: CorpusSettings) -> None:
    if settings.input and not listing.files:
        chosen = " that --include and --exclude let through" if settings.include or settings.exclude else ""
        raise SegcoreError(
            f"The corpus is empty: {', '.join(settings.input)} has no file with text{chosen}. "
            "Check the path and its mount; names that start with _ or . are skipped."
        )


def require_unchanged(
    read: list[InputFile], now: Listing, has_grown: Callable[[InputFile, InputFile], bool] | None = None
) -> None:
    """Stop if a file has changed since it was listed: it may have been read too far, or not far enough.

    `has_grown` is given the file as it was and as it is, and says whether the change is harmless.
    """
    latest = {file.identity: file for file in now.files}

    def is_intact(file: InputFile) -> bool:
        after = latest.get(file.identity)
        return after is not None and (
            after.version == file.version or bool(has_grown and has_grown(file, after))
        )

    if changed := next((file for file in read if not is_intact(file)), None):
        raise SegcoreError(
            f"{changed.path} changed or went while it was being read, so nothing was written. "
            "Run again when it is complete, or leave it out with --exclude."
        )


def _our_folders(roots: list[Place], files: list[InputFile], output: Place) -> set[str]:
    """The output, and the stores and counts folders that hold some of the files."""
    folders = {output.qualified().identity}
    if not roots:
        return folders
    tables = {found.groups(): file for file in files if (found := _OUR_TABLE.match(file.identity))}
    for (folder, run), file in tables.items():
        above = (place for place in roots[0].at(file.path).parents if place.identity == folder)
        if run or any((place / names.SUMMARY).exists() and (place / names.BASE).exists() for place in above):
            folders.add(folder)
    for root in roots:
        if root.name == names.DICT_TXT and (root.parent / names.COMMITS).is_dir():
            folders.add(root.parent.identity)
    return folders


def _checked(file: InputFile, first: InputFile) -> InputFile:
    """The file, unless its name is unusable or it differs from `first`, the same file as listed earlier."""
    refuse_foreign_codec(file.path)
    if _UNDECODED.search(file.path + file.identity):
        raise SegcoreError(f"The name {file.path!r} is not UTF-8. Rename the file, or use --exclude.")
    if first.path != file.path and first.version != file.version:
        raise SegcoreError(f"{first.path} and {file.path} count as one file, and they differ. Rename one.")
    return file


def _roots(storage: Storage, written: str) -> list[Place]:
    """The places that an input names. A path that exists is taken as written, and any other as a glob."""
    place = storage.locate(written).qualified()
    if place.exists():
        return [place]
    fixed = re.split(r"[*?\[{]", place.path)[0].rpartition("/")[0]
    matches = place.matches() if re.search(r"[*?\[{]", written) else []
    if not matches:
        raise SegcoreError(f"{written} does not exist and matches no file. Check the path.")
    return [match for match in matches if not any(map(is_hidden, match.path[len(fixed) :].split("/")))]


def _is_chosen(path: str, include: Sequence[str], exclude: Sequence[str]) -> bool:
    """Whether --include and --exclude let a path through. A pattern matches its end, or a folder on it."""

    def matches(pattern: str) -> bool:
        pattern = pattern.removeprefix("./").removeprefix("**/").rstrip("/")
        if "/" not in pattern:
            return any(fnmatch.fnmatchcase(name, pattern) for name in path.split("/"))
        return any(
            fnmatch.fnmatchcase(path, form.format(pattern)) for form in ("{}", "*/{}", "{}/*", "*/{}/*")
        )

    return (not include or any(map(matches, include))) and not any(map(matches, exclude))
