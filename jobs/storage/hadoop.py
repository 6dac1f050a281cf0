"""Places reached through Hadoop's FileSystem, which has the cluster's credentials."""

import contextlib
import functools
import io
import re
from collections.abc import Iterator
from typing import IO, Any, Literal, Self

from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError

from segcore.errors import SegcoreError

from .gateway import Entry, Hadoop, entry_of
from .paths import HIDDEN, OPEN, Access, InputFile, Place, Unread, is_hidden

# Here a file appears whole when it is closed, and a rename is a copy.
_OBJECT_STORES = ("s3", "s3a", "s3n", "gs", "oss", "cosn", "obs", "tos")
_CONDITIONAL_CREATE = "fs.option.create.conditional.overwrite"
_ROOT = re.compile(r"[^:/]+:(//[^/]*)?")


class HadoopPlace(Place):
    def __init__(self, path: str, hadoop: Hadoop, listed: Entry | None = None) -> None:
        super().__init__(path)
        self._hadoop, self._listed = hadoop, listed

    def at(self, path: str) -> Self:
        return type(self)(path, self._hadoop)

    def qualified(self) -> Self:
        return self.at(self._system.makeQualified(self._path).toString())

    @functools.cached_property
    def _path(self) -> JavaObject:
        """This place as Hadoop's Path.

        s3a://bucket gets a slash, or Hadoop would take it for a home folder.
        """
        return self._hadoop.path(self.path + "/" * bool(_ROOT.fullmatch(self.path)))

    @property
    def _system(self) -> JavaObject:
        root = _ROOT.match(self.path)
        return self._hadoop.file_system(f"{root[0] if root else ''}/")

    @property
    def _is_object_store(self) -> bool:
        return self.path.partition(":")[0] in _OBJECT_STORES

    @property
    def identity(self) -> str:
        """The path without its name node, since one name node may go by several names."""
        return re.sub(r"^(?:hdfs|s?webhdfs):(?://[^/]*)?", "hdfs:", re.sub("^s3[an]:", "s3:", self.path))

    def exists(self) -> bool:
        return bool(self._system.exists(self._path))

    def is_dir(self) -> bool:
        return bool(self._system.isDirectory(self._path))

    def iterdir(self) -> Iterator[Self]:
        return (self / entry.path.rpartition("/")[2] for entry in self._children())

    def open(self, mode: Literal["rb"], /) -> IO[bytes]:
        """Open a local copy of the file, which is fetched once in a job."""
        if (entry := self._entry()) not in self._hadoop.copies:
            self._hadoop.copies[entry] = self._hadoop.download(self._system.open(self._path))
        return self._hadoop.copies[entry].open(mode)

    def open_start(self) -> IO[bytes]:
        return io.BufferedReader(_JavaStream(self._system.open(self._path), self._hadoop))

    def read_bytes(self) -> bytes:
        copy = self._hadoop.download(self._system.open(self._path))
        data = copy.read_bytes()
        copy.unlink()
        return data

    def checksum_in_place(self) -> tuple[int, int]:
        return self._hadoop.size_and_crc32(self._system.open(self._path))

    def copy_to(self, target: Self) -> None:
        self._hadoop.copy(self._system.open(self._path), self._system.create(target._path, True))

    def matches(self) -> list[Self]:
        if "**" in self.path:
            raise SegcoreError(
                f"Hadoop's globs have no **, so {self} would miss files. Give the folder, which is read to "
                "any depth, and choose its files with --include."
            )
        found = self._hadoop.entries(self._system.globStatus(self._path))
        return [type(self)(entry.path, self._hadoop, entry) for entry in found]

    def walk(self) -> Iterator[InputFile | Unread]:
        entry = self._listed or self._entry()
        if entry.size is not None and is_hidden(self.name):
            raise SegcoreError(
                f"Spark skips {self}, as it does any name that starts with _ or a dot. Rename it."
            )
        # An object store may give milliseconds in a listing, and whole seconds for a single file.
        step = 1000 if self._is_object_store else 1
        within = set(self._within()) if entry.size is None else {entry}
        for found in sorted(within, key=lambda each: each.path):
            if isinstance(found, Unread):
                yield found
            elif found.size is not None:
                mtime_ns = found.mtime_ms // step * step * 10**6
                access = OPEN if self._is_object_store else found.access
                yield InputFile(found.path, self.at(found.path).identity, found.size, mtime_ns, 0, access)

    def access(self) -> Access:
        return OPEN if self._is_object_store else self._entry().access

    def group_of_new_files(self) -> str:
        return self.access().group

    def set_mode(self, mode: int) -> None:
        if not self._is_object_store:
            self._system.setPermission(self._path, self._hadoop.permission(mode))

    def make_folder(self) -> None:
        self._system.mkdirs(self._path)

    def replace(self, data: bytes, withheld: int = 0) -> None:
        if self._is_object_store:
            self._hadoop.upload(data, self._system.create(self._path, True))
        else:
            self._write_and_rename(data, "OVERWRITE", withheld)

    def create(self, data: bytes, withheld: int = 0) -> bool:
        """Write the file if its name is free. A write can succeed and report an error, so it is read back."""
        try:
            if not self._is_object_store:
                self._write_and_rename(data, "NONE", withheld)
            elif self._system.hasPathCapability(self._path, _CONDITIONAL_CREATE):
                stream = self._system.createFile(self._path).must(_CONDITIONAL_CREATE, True).build()
                self._hadoop.upload(data, stream)
            else:
                self._hadoop.upload(data, self._system.create(self._path, False))
        except Py4JJavaError:
            if not self.exists():
                raise
        return self.read_bytes() == data

    def remove(self) -> None:
        self._system.delete(self._path, True)

    def _entry(self) -> Entry:
        return entry_of(self._system.getFileStatus(self._path))._replace(path=self.path)

    def _children(self) -> list[Entry]:
        return self._hadoop.entries(self._system.listStatus(self._path))

    def _within(self) -> Iterator[Entry | Unread]:
        """All that this folder holds. An object store lists a whole tree as cheaply as one folder."""
        if is_flat := self._is_object_store:
            to_list = self._hadoop.java("org.apache.hadoop.util.functional.RemoteIterators").toList
            entries = self._hadoop.entries(to_list(self._system.listFiles(self._path, True)).toArray())
        else:
            entries = self._children()
        root = self.path.rstrip("/")
        for entry in entries:
            names = entry.path[len(root) + 1 :].split("/") if is_flat else [entry.path.rpartition("/")[2]]
            if (hidden := next((at for at, name in enumerate(names) if is_hidden(name)), None)) is not None:
                yield Unread("/".join([root, *names[: hidden + 1]]), HIDDEN)
            else:
                yield from self.at(entry.path)._within() if entry.size is None else [entry]

    def _write_and_rename(self, data: bytes, mode: str, withheld: int) -> None:
        draft = self.draft()
        try:
            stream = self._system.create(draft._path, False)
            if withheld:
                draft.withhold(withheld)
            self._hadoop.upload(data, stream)
            self._hadoop.rename(draft._path, self._path, mode)
        except BaseException:
            with contextlib.suppress(Py4JJavaError):
                draft.remove()
            raise


class _JavaStream(io.RawIOBase):
    def __init__(self, stream: JavaObject, hadoop: Hadoop) -> None:
        self._stream, self._java = stream, hadoop.java

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        some = self._java("org.apache.commons.io.input.BoundedInputStream")(self._stream, len(buffer))
        data = self._java("org.apache.commons.io.IOUtils").toByteArray(some)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()
