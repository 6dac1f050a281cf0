"""Splits counts into the buckets of the shuffle, and merges each bucket.

An n-gram goes to the bucket of its first word, so a bucket holds everything that its probabilities need.
Words of up to three bytes (<s>, 的, the comma) lead far more n-grams than others. Theirs are spread by the
second word over a few buckets, each of which also gets the word's own count.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from segcore.compiling.jit import Array, kernel
from segcore.counting.counter import Counter, Counts
from segcore.counting.tally import Grams
from segcore.counting.vocabulary import BOUNDARY, hash_words
from segcore.cutting.spans import rows_of

MAX_BUCKETS = 1 << 16
_MAX_SPREAD = 64
_MAX_PASSES = 1024


def home_buckets(hashes: Array, buckets: int) -> Array:
    return (hashes % np.uint64(buckets)).astype(np.uint32)


def split(counts: Counts, buckets: int) -> Iterator[tuple[int, Counts]]:
    """A part for every bucket. Each part carries the token total."""
    hashes = hash_words(counts.words)
    homes = home_buckets(hashes, buckets)
    spread = max(1, min(buckets // 8, _MAX_SPREAD))
    salts = (hashes >> np.uint64(32)).astype(np.uint32) % np.uint32(spread)
    is_spread = np.diff(rows_of(counts.words).offsets) <= 3

    counted = np.flatnonzero(counts.word_counts).astype(np.uint32)
    copied = counted[is_spread[counted]]
    words = np.concatenate([counted, *[copied] * (spread - 1)])
    targets = np.concatenate([homes[counted], *(homes[copied] + step for step in range(1, spread))])
    groups = [_grouped(targets, buckets)]
    for first, second, *_ in (grams.ids for grams in counts.grams):
        groups.append(_grouped(homes[first] + is_spread[first] * salts[second], buckets))

    local_ids = np.zeros(len(counts.words), np.uint32)
    for bucket, (chosen_words, *chosen_grams) in enumerate(zip(*groups, strict=True)):
        grams = [grams.take(chosen) for grams, chosen in zip(counts.grams, chosen_grams, strict=True)]
        yield bucket, _subset(counts, words[chosen_words], grams, local_ids)


class _Share(NamedTuple):
    """The words whose hash leaves this remainder."""

    remainder: int = 0
    modulus: int = 1

    def quarters(self) -> list["_Share"]:
        return [_Share(self.remainder + step * self.modulus, 4 * self.modulus) for step in range(4)]

    def holds(self, hashes: Array) -> Array:
        held: Array = (hashes >> np.uint64(44)) % np.uint64(self.modulus) == self.remainder
        return held


def merge(parts: Callable[[], Iterable[Counts]], order: int) -> Iterator[tuple[Counts, bool]]:
    """The sum of a bucket's parts. `parts()` may be called many times.

    A bucket that outgrows memory is summed in passes, each for a share of the first words and a share of the
    second. Passes for the same first words repeat those words' counts, and all but one are flagged so.
    """
    pending = [(_Share(), _Share())]
    while pending:
        firsts, seconds = pending.pop()
        counter, passes = Counter(order), firsts.modulus * seconds.modulus
        for part in parts():
            counter.add_counts(part if passes == 1 else _restricted(part, firsts, seconds))
            if counter.is_full and passes < _MAX_PASSES:
                if counter.is_mostly_counted_words:
                    pending += [(quarter, seconds) for quarter in firsts.quarters()]
                else:
                    pending += [(firsts, quarter) for quarter in seconds.quarters()]
                break
        else:
            merged = counter.counts()
            del counter
            yield merged, seconds.remainder > 0


def _grouped(targets: Array, buckets: int) -> list[Array]:
    """For each bucket, the positions of the targets that are that bucket, modulo their number."""
    keys = (targets % np.uint32(buckets)).astype(np.uint16)
    return np.split(np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys, minlength=buckets))[:-1])


def _restricted(part: Counts, firsts: _Share, seconds: _Share) -> Counts:
    hashes = hash_words(part.words)
    may_lead, may_follow = firsts.holds(hashes), seconds.holds(hashes)
    grams = [grams.take(may_lead[grams.ids[0]] & may_follow[grams.ids[1]]) for grams in part.grams]
    counted = np.flatnonzero(part.word_counts).astype(np.uint32)
    return _subset(part, counted[may_lead[counted]], grams, np.zeros(len(part.words), np.uint32))


def _subset(counts: Counts, words: Array, grams: list[Grams], local_ids: Array) -> Counts:
    """These words' counts and these n-grams, with only the words that they use. Both are renumbered."""
    columns = [words.copy(), *(ids for each in grams for ids in each.ids)]
    used = np.full(1 + sum(map(len, columns)), BOUNDARY, np.uint32)
    size = 1
    for ids in columns:
        size = _renumber(ids, local_ids, used, size)
    local_ids[used[:size]] = 0
    word_counts, documents = np.zeros((2, len(words) + 1), np.int64)
    word_counts[columns[0]], documents[columns[0]] = counts.word_counts[words], counts.documents[words]
    narrow = [Grams(tuple(map(_narrow, each.ids)), _narrow(each.counts)) for each in grams]
    kept = counts.words.take(used[:size])
    return Counts(kept, _narrow(word_counts), _narrow(documents), narrow, counts.tokens, counts.role)


def _narrow(values: Array) -> Array:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


@kernel
def _renumber(ids: Array, local_ids: Array, used: Array, size: int) -> int:
    for at in range(len(ids)):
        word = ids[at]
        if word != BOUNDARY and not local_ids[word]:
            local_ids[word], used[size] = size, word
            size += 1
        ids[at] = local_ids[word]
    return size
