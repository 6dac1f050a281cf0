"""The command's standard output and standard error."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from ..cluster.log import TICK


class OutputClosed(BaseException):
    """The reader of a command's result has gone, as `head` does. That is no failure."""


class Terminal(logging.Handler):
    """Prints a command's output on the process's streams, and shows the log on standard error."""

    verbose = False

    def write(self, data: str | bytes | memoryview) -> None:
        try:
            sys.stdout.write(data) if isinstance(data, str) else sys.stdout.buffer.write(data)
            sys.stdout.flush()
        except OSError as error:
            _discard(sys.stdout)
            raise OutputClosed if isinstance(error, BrokenPipeError) else error from None

    def tell(self, text: str) -> None:
        _offer(sys.stdout, text)

    def complain(self, text: str) -> None:
        _offer(sys.stderr, f"{text}\n")

    def emit(self, record: logging.LogRecord) -> None:
        """Show a log record. On a terminal, progress is one line that updates."""
        if record.levelno == logging.DEBUG and not self.verbose:
            return
        if sys.stderr.isatty():
            is_progress = record.levelno == TICK or record.getMessage().startswith(" ")
            _offer(sys.stderr, f"\r{record.getMessage()}\033[K" + "\n" * (not is_progress))
        elif record.levelno > TICK:
            self.complain(record.getMessage())


@contextlib.contextmanager
def terminal() -> Iterator[Terminal]:
    """The streams, in UTF-8 whatever cron's locale is, with the log shown on them."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115 - open until the process ends
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    console, log = Terminal(), logging.getLogger("segcore")
    level = log.level
    log.setLevel(TICK)
    log.addHandler(console)
    silence = logging.NullHandler()  # with no handler on the root, py4j's first error adds one that prints
    logging.root.addHandler(silence)
    try:
        yield console
    finally:
        log.removeHandler(console)
        logging.root.removeHandler(silence)
        log.setLevel(level)
        _offer(sys.stdout, "")


def _offer(stream: TextIO, text: str) -> None:
    """Print if the stream still takes text. A closed pipe or a full log never changes what a job does."""
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Send what is left, and all that follows, nowhere. Python would otherwise fail on it as it exits."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
