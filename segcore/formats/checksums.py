"""The sizes and checksums of a folder's files, by which damage is found before anything is built on them."""

import zlib

from msgspec import Struct

from segcore.errors import SegcoreError
from segcore.formats.locations import Location, names_in

_CHUNK_BYTES = 1 << 20


class Checksum(Struct, frozen=True):
    size: int
    crc32: int  # as zlib, Java and Spark SQL compute it


Files = dict[str, Checksum]  # by path within the folder


def checksum_of(file: Location) -> Checksum:
    if hasattr(file, "checksum_in_place"):  # a remote file, which need not be fetched for this
        return Checksum(*file.checksum_in_place())
    size = crc = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            size, crc = size + len(chunk), zlib.crc32(chunk, crc)
    return Checksum(size, crc)


def only(files: Files, *names: str) -> Files:
    """The files that have these names, or lie in folders that do."""
    return {path: checksum for path, checksum in files.items() if path.partition("/")[0] in names}


def without(files: Files, *names: str) -> Files:
    return {path: checksum for path, checksum in files.items() if path.partition("/")[0] not in names}


def find_damage(folder: Location, files: Files) -> dict[str, str]:
    """A sentence for each file that is missing, has changed or has been put into a table, by its path."""
    problems = {}
    for path, listed in files.items():
        if not (folder / path).exists():
            problems[path] = "is missing"
        elif (found := checksum_of(folder / path)).size != listed.size:
            problems[path] = f"is damaged: it has {found.size:,} bytes, and was written with {listed.size:,}"
        elif found != listed:
            problems[path] = "is damaged: it fails its checksum"
    for table in {path.rpartition("/")[0] for path in files if ".parquet/" in path}:
        parts = (f"{table}/{name}" for name in names_in(folder / table) if not name.startswith(("_", ".")))
        problems |= {part: "does not belong to its table" for part in parts if part not in files}
    return {path: f"{folder / path} {problem}." for path, problem in problems.items()}


def require_sound(folder: Location, files: Files) -> None:
    if damage := find_damage(folder, files):
        raise damage_error(next(iter(damage.values())))


def damage_error(sentence: str) -> SegcoreError:
    return SegcoreError(
        f"{sentence} Restore the folder from a copy, or count again. For a store, `segcore verify STORE` "
        "gives the remedy."
    )
