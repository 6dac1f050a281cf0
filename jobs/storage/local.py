"""Places on the local disk."""

import contextlib
import errno
import glob
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, Self

from segcore.errors import SegcoreError

from .paths import HIDDEN, Access, InputFile, Place, Unread, is_hidden, unique_name


class LocalPlace(Place):
    def __fspath__(self) -> str:
        return self.path

    @property
    def identity(self) -> str:
        return os.path.realpath(self.path)

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def is_dir(self) -> bool:
        return os.path.isdir(self.path)

    def iterdir(self) -> Iterator[Self]:
        return (self / name for name in os.listdir(self.path))

    def open(self, mode: Literal["rb"], /) -> IO[bytes]:
        return open(self.path, mode)

    def read_bytes(self) -> bytes:
        return Path(self.path).read_bytes()

    def open_start(self) -> IO[bytes]:
        return self.open("rb")

    def copy_to(self, target: Self) -> None:
        """Copy the file. A hard link would let one bad block damage every generation that shares it."""
        os.makedirs(target.parent.path, exist_ok=True)
        shutil.copy(self.path, target.path)
        for written in (target, target.parent):
            flush_to_disk(written.path)

    def matches(self) -> list[Self]:
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", self.path):
            before, after = self.path[: braces.start()], self.path[braces.end() :]
            forms = (self.at(before + each + after) for each in braces[1].split(","))
            return [match for form in forms for match in form.matches()]
        return [self.at(path) for path in sorted(glob.glob(self.path, recursive=True))]

    def walk(self) -> Iterator[InputFile | Unread]:
        return _walk(self.path, self.identity, set())

    def access(self) -> Access:
        return _access(os.stat(self.path))

    def group_of_new_files(self) -> str:
        access = self.access()
        return access.group if access.mode & stat.S_ISGID else str(os.getegid())

    def set_mode(self, mode: int) -> None:
        os.chmod(self.path, mode)

    def make_folder(self) -> None:
        os.makedirs(self.path, exist_ok=True)

    def replace(self, data: bytes, withheld: int = 0) -> None:
        with self._written(data, withheld) as draft:
            with contextlib.suppress(FileNotFoundError):
                old = os.stat(self.path)
                os.chmod(draft, stat.S_IMODE(old.st_mode) & ~withheld)
                if os.stat(draft).st_mtime_ns <= old.st_mtime_ns:
                    os.utime(draft, ns=(old.st_mtime_ns + 10**6,) * 2)
            os.replace(draft, self.path)

    def create(self, data: bytes, withheld: int = 0) -> bool:
        """Write the file if its name is free.

        On NFS a link can succeed and report an error, so it is read back.
        """
        with self._written(data, withheld) as draft:
            try:
                os.link(draft, self.path)
            except OSError as error:
                if error.errno in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS) and not self.exists():
                    raise SegcoreError(
                        f"The file system of {self.parent} has no hard links, which segcore needs to publish "
                        "a file in one step. Use a local disk, NFS, or the path's hdfs:// or s3a:// form."
                    ) from None
                if not self.exists():
                    raise
        return self.read_bytes() == data

    def claim(self) -> bool:
        with contextlib.suppress(FileExistsError):
            Path(self.path).touch(exist_ok=False)
            return True
        return False

    def prepare_store(self) -> None:
        probe = self / f".{unique_name()}"
        probe.create(b"")
        probe.remove()

    def remove(self) -> None:
        if self.is_dir() and not os.path.islink(self.path):
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            Path(self.path).unlink(missing_ok=True)

    @contextlib.contextmanager
    def filling(self) -> Iterator[Self]:
        """Give a draft folder to write in, and rename it at the end, so that a new folder appears whole."""
        if self.exists():
            with super().filling() as folder:
                yield folder
            return
        draft = self.draft()
        os.makedirs(draft.path)
        try:
            yield draft
            try:
                os.rename(draft.path, self.path)
            except OSError:
                self.require_unused()
                raise
        finally:
            draft.remove()

    @contextlib.contextmanager
    def _written(self, data: bytes, withheld: int) -> Iterator[str]:
        draft = self.draft()
        os.makedirs(self.parent.path, exist_ok=True)
        try:
            Path(draft).touch(0o666 & ~withheld)
            Path(draft).write_bytes(data)
            flush_to_disk(draft.path)
            yield draft.path
            flush_to_disk(self.parent.path)
        finally:
            draft.remove()


def flush_to_disk(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _access(status: os.stat_result) -> Access:
    return Access(stat.S_IMODE(status.st_mode), str(status.st_gid))


def _walk(path: str, identity: str, seen: set[str]) -> Iterator[InputFile | Unread]:
    try:
        status = os.stat(path)
        is_folder = stat.S_ISDIR(status.st_mode)
        entries = sorted(os.scandir(path), key=lambda entry: entry.name) if is_folder else None
    except OSError as error:
        yield Unread(path, "it is a link to nothing" if error.errno == errno.ENOENT else f"{error.strerror}")
        return
    if stat.S_ISREG(status.st_mode):
        yield InputFile(path, identity, status.st_size, status.st_mtime_ns, status.st_ino, _access(status))
    elif entries is None:
        yield Unread(path, "it is a pipe or a device, so save its text to a file")
    elif identity not in seen:
        seen.add(identity)
        for entry in entries:
            real = os.path.realpath(entry.path) if entry.is_symlink() else os.path.join(identity, entry.name)
            is_skipped = is_hidden(entry.name)
            yield from [Unread(entry.path, HIDDEN)] if is_skipped else _walk(entry.path, real, seen)
