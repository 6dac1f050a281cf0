"""The checks on the text that a refresh has read. A verdict stays with the text that failed."""

import shlex
import statistics
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from segcore.compiling.cache import digest
from segcore.formats.records import Check, HistoryEntry, Read
from segcore.tasks.quality import Quality
from segcore.wording import plural, some

from ..store.ledger import Text
from ..store.verdicts import Mark
from .plan import Plan

_LIMITS = {
    "chinese": "min_chinese",
    "unknown": "max_unknown_rise",
    "record": "max_record_share",
    "flood": "max_night_ratio",
}
_LARGE_CHARACTERS, _LARGE_SHARE, _HUGE_CHARACTERS = 1000, 0.01, 1_000_000  # for a file to be judged alone
_MANY_RECORDS = 1000  # below this, one record may well be most of the text
_FLOOD_TOKENS = 10_000  # a smaller night is never a flood
_USUAL_NIGHTS = 30
_LISTED_FILES = 200

_Measured = Quality | Read


class _Finding(NamedTuple):
    name: str
    passed: bool
    sentence: str  # with no full stop
    files: list[str]  # those that are to blame


def check_texts(
    plan: Plan, read: Read, qualities: Mapping[str, Quality], texts: Mapping[str, list[Text]]
) -> tuple[list[Check], list[Mark]]:
    """Judge the new text, whole and file by file. Returns the checks, and marks for the texts that fail."""
    known = {text.id for text in plan.intake.ledger.texts}
    new = {path for path, found in texts.items() if any(text.id not in known for text in found)}
    files = {path: quality for path, quality in qualities.items() if path in new and not plan.corpus.table}
    whole = Quality()
    for quality in qualities.values():
        whole.add(quality)
    checks, marks = [], []
    for name, passed, sentence, blamed in _findings(plan, read, whole, files):
        flag = f"--{_LIMITS[name].replace('_', '-')} {getattr(plan.settings, _LIMITS[name]):g}"
        remedies = "" if passed else _remedies(plan, blamed)
        checks.append(Check(name, passed, f"{sentence}{remedies} ({flag}).", _rows(blamed)))
        marks += [Mark(text, "held", name, _terms(plan, name)) for path in blamed for text in texts[path]]
    return checks + list(_earlier_verdicts(plan, {mark.text.path for mark in marks})), marks


def _findings(plan: Plan, read: Read, whole: Quality, files: Mapping[str, Quality]) -> Iterator[_Finding]:
    settings, last = plan.settings, plan.basis.summary if plan.basis else None
    history = [night for night in last.history if night.tokens_read] if last else []

    def judged(name: str, total: _Measured, test: Callable[..., tuple[bool, str]]) -> _Finding:
        """If the whole fails, each file that fails is to blame. If not, only a large one can fail it."""
        passed, sentence = test(total)
        least = (
            max(_LARGE_CHARACTERS, min(_LARGE_SHARE * read.total_characters, _HUGE_CHARACTERS))
            if passed
            else 1
        )
        failed = [path for path, each in files.items() if each.characters >= least and not test(each)[0]]
        failed.sort(key=lambda path: -files[path].size)
        if failed and (passed or len(files) > 1):
            passed, sentence = False, test(files[failed[0]])[1]
        return _Finding(
            name,
            passed,
            f"In {failed[0]}, {sentence}" if failed else sentence[0].upper() + sentence[1:],
            failed,
        )

    def is_chinese(text: _Measured) -> tuple[bool, str]:
        return text.han_share >= settings.min_chinese, f"{text.han_share:.1%} of the characters are Chinese"

    def is_known(text: _Measured) -> tuple[bool, str]:
        rate = text.unknown_rate
        jumped = rate - usual > settings.max_unknown_rise and rate > 2 * usual
        against = "last time" if history else "in most files"
        return (
            not jumped,
            f"{rate:.2%} of the characters are unknown to the dictionary, against {usual:.2%} {against}",
        )

    def is_varied(text: Quality) -> tuple[bool, str]:
        passed = text.record_share <= settings.max_record_share or text.records <= _MANY_RECORDS
        return passed, f"copies of one record make up {text.record_share:.0%} of the text"

    was_chinese = (
        last is not None and (last.nights[-1] if last.nights else last).read.han_share >= settings.min_chinese
    )
    if read.total_characters and (was_chinese or not settings.segmented):
        yield judged("chinese", read, is_chinese)
    if history or len(files) > 1:
        usual = (
            history[-1].unknown_rate
            if history
            else statistics.median_low(each.unknown_rate for each in files.values())
        )
        yield judged("unknown", read, is_known)
    if whole.records > _MANY_RECORDS:
        yield judged("record", whole, is_varied)
    if plan.earlier and history and read.tokens:
        yield _flood(plan, read, history[-_USUAL_NIGHTS:], files, whole)


def _flood(
    plan: Plan, read: Read, history: list[HistoryEntry], files: Mapping[str, Quality], whole: Quality
) -> _Finding:
    """Compare the night with the median one, and with several if the job has not run for some time."""
    times = [datetime.fromisoformat(night.time) for night in history]
    gap = statistics.median_low([(later - time).days for time, later in pairwise(times)] or [1])
    due = max(1, (datetime.now(UTC) - times[-1]).days // max(gap, 1))
    usual = statistics.median_high(night.tokens_read for night in history) * due
    limit = max(plan.settings.max_night_ratio * usual, _FLOOD_TOKENS)
    sentence = f"The new text has {plural(read.tokens, 'token')}, against the usual {usual:,}"
    sentence += f" of {due} nights" * (due > 1)
    tokens = {path: read.tokens * quality.size / max(whole.size, 1) for path, quality in files.items()}
    blamed = [path for path in tokens if tokens[path] > limit]
    if read.tokens - sum(tokens[path] for path in blamed) > limit:
        blamed = list(tokens)
    blamed.sort(key=lambda path: -tokens[path])
    sentence += f", mostly in {some(blamed)}" * bool(blamed)
    return _Finding("flood", read.tokens <= limit, sentence, blamed)


def _earlier_verdicts(plan: Plan, blamed: set[str]) -> Iterator[Check]:
    """Hold the run if it has text that failed by the same settings, or that was rolled back."""
    standing = {
        path: mark
        for path, mark in plan.intake.marked
        if path not in blamed and (mark.kind != "held" or mark.terms == _terms(plan, mark.reason))
    }
    if standing:
        path, mark = next(iter(standing.items()))
        what = f"The batch {mark.text.batch}" if mark.text.is_table else path
        why = f"failed the check '{mark.reason}' earlier" if mark.kind == "held" else f"was {mark.kind}"
        others = f" ({plural(len(standing), 'file')} have such text)" * (len(standing) > 1)
        message = f"{what} has text that {why}{others}{_remedies(plan, list(standing))}."
        yield Check("verdict", False, message, _rows([] if mark.text.is_table else list(standing)))


def _remedies(plan: Plan, files: list[str]) -> str:
    store, batch = shlex.quote(plan.store.root.path), plan.settings.batch
    if plan.corpus.table:
        chosen = f"--batch {shlex.quote(batch)}" if batch else ""
    else:
        chosen = " ".join(f"--file {shlex.quote(path)}" for path in files[:5])
    remedies = f". `segcore forget {store} {chosen}` keeps it out, and `segcore promote {store}` accepts it"
    return remedies if chosen else ""


def _rows(files: list[str]) -> list[dict[str, str]]:
    return [{"file": path} for path in files[:_LISTED_FILES]]


def _terms(plan: Plan, check: str) -> str:
    """A hash of the settings by which a check judges a text."""
    base = plan.layers.dictionary.digests[0] if check == "unknown" else ""
    reading = plan.examiner.reading
    how = (reading.input_format, reading.encoding, reading.text_columns, reading.strip_markup, reading.drop)
    return digest(how, float(getattr(plan.settings, _LIMITS[check])), base)
