"""Records each call of `refresh` in the store, for monitors, and keeps the logs of those that fail."""

import contextlib
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from segcore.formats.names import LOGS
from segcore.formats.records import Attempt, now
from segcore.formats.runs import is_store
from segcore.formats.versioned import Damaged

from ..storage.paths import Place, unique_name

_KEPT_FILES = 200


def last_attempt(store: Place) -> Attempt | None:
    """Read the record of the attempt that started last, if there is one that can be read."""
    records = [name for name in (store / LOGS).names() if name.endswith(".json")]
    with contextlib.suppress(Damaged):
        return Attempt.load(store / LOGS / records[-1]) if records else None
    return None


class AttemptRecorder:
    """Writes one attempt's record. It makes no store of a new folder, and its own failure fails no run."""

    def __init__(self, store: Place) -> None:
        self._store, self._attempt = store, Attempt(started=now())
        self.withheld = 0  # permission bits, for a failure's message and log may quote the corpus
        self._name = f"{LOGS}/{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{unique_name()}"

    def update(self, **changes: Any) -> None:
        self._attempt = structs.replace(self._attempt, **changes)
        self._write(f"{self._name}.json", self._attempt.to_bytes())

    def finish(self, **changes: Any) -> None:
        self.update(finished=now(), **changes)
        with contextlib.suppress(Exception):
            for name in (self._store / LOGS).names()[:-_KEPT_FILES]:
                (self._store / LOGS / name).remove()

    def fail(self, reason: str, log: bytes) -> Place | None:
        """Record the failure, and say where its log is, if that could be written."""
        name = f"{self._name}.log"
        is_kept = self._write(name, log)
        self.finish(verdict="failed", reasons=[reason], run=None, log=name if is_kept else None)
        return self._store / name if is_kept else None

    def _write(self, name: str, data: bytes) -> bool:
        with contextlib.suppress(Exception):
            if is_store(self._store):
                (self._store / name).replace(
                    data, self.withheld * (name.endswith(".log") or self._attempt.verdict == "failed")
                )
                return True
        return False
