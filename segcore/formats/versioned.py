"""JSON files that carry the format version, and perhaps their own checksum."""

import re
import zlib
from typing import Any, ClassVar, Self

import msgspec
from msgspec import Struct

from segcore.errors import SegcoreError
from segcore.formats.locations import Location
from segcore.formats.names import FORMAT_VERSION

_SEAL = re.compile(rb'\{"crc32": (\d+),')


class Damaged(SegcoreError):
    """A record is missing or cannot be read. `sentence` says so without the remedy."""

    def __init__(self, sentence: str) -> None:
        super().__init__(
            f"{sentence} Restore it from a copy. For a store, `segcore verify STORE` gives other remedies."
        )
        self.sentence = sentence


class Record(Struct, frozen=True, kw_only=True):
    """A JSON file that carries the format version. A sealed one opens with the CRC-32 of the rest."""

    IS_SEALED: ClassVar[bool] = False
    INDENT: ClassVar[int | None] = 2

    format_version: int = FORMAT_VERSION

    @classmethod
    def load(cls, path: Location) -> Self:
        if not path.exists():
            raise Damaged(f"{path} is missing.")
        data = path.read_bytes()
        try:
            if (version := msgspec.json.decode(data, type=_Version).format_version) <= FORMAT_VERSION:
                if seal := _SEAL.match(data):
                    is_sound = int(seal[1]) == zlib.crc32(data[seal.end() :])
                else:
                    is_sound = version == 1 or not cls.IS_SEALED
                if not is_sound:
                    raise ValueError("it fails its checksum")
                return msgspec.json.decode(data, type=cls)
        except (msgspec.MsgspecError, ValueError) as error:
            raise Damaged(f"{path} is damaged, or was not written by segcore ({error}).") from None
        raise SegcoreError(
            f"{path} has format version {version}, and this segcore reads up to {FORMAT_VERSION}. "
            "Upgrade segcore."
        )

    def to_bytes(self) -> bytes:
        data = json_text(self, self.INDENT).encode(errors="replace") + b"\n"
        return b'{"crc32": %d,%s' % (zlib.crc32(data[1:]), data[1:]) if self.IS_SEALED else data


class _Version(Struct):
    format_version: int


def json_text(value: Any, indent: int | None = None) -> str:
    """Records, or anything that holds them, as JSON."""
    import json  # which, unlike msgspec's encoder, takes the name of a file that is not UTF-8

    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=indent)
