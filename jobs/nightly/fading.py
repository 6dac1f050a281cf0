"""--half-life: works out the faded counts from the last run's, and from the nights whose weights change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segcore.counting.fading import Faded, weighted_sum
from segcore.counting.kinds import has_han
from segcore.cutting.lexicon import MAX_WORD_CHARACTERS, find_words
from segcore.dictionary.layering import cached_layer
from segcore.formats import names
from segcore.formats.records import Night

from ..store.run import Run
from . import nights
from .plan import Plan

_NEGLIGIBLE = 1e-12


def faded_counts(plan: Plan, earlier: Run, half_life: float, tonight: Night | None) -> Faded:
    """Each night's counts times 2^(-age / half-life), summed. A night's age is the number of nights after it.

    When the half-life is new, the nights that no longer have counts of their own share one mean weight.
    """
    before, after, decay = nights.earlier_nights(plan), nights.in_order(plan, tonight), 0.5 ** (1 / half_life)
    last = Faded.kept_in(earlier.folder) if earlier.summary.settings.half_life == half_life else None
    if last:
        scale, start = decay ** (len(after) - len(before)), (last.words.to_batches(), last.tokens)
    else:
        older = max(earlier.summary.history[-1].generation - len(before), 1)
        scale = decay ** len(after) * float(np.mean(decay ** np.arange(older)))
        start = (_may_enter(plan, earlier.counts.batches()), earlier.summary.totals.tokens)
    factors: dict[str, float] = defaultdict(float)
    for age, night in enumerate(reversed(before)):
        factors[night.name] -= scale * (decay**age if last else 1)
    for age, night in enumerate(reversed(after)):
        factors[night.name] += decay**age
    changed = [
        night
        for night in {each.name: each for each in before + after}.values()
        if abs(factors[night.name]) > _NEGLIGIBLE
    ]

    def terms() -> Iterator[tuple[Iterable[pa.RecordBatch], float]]:
        yield start[0], scale
        for night in changed:
            words = nights.counts_of(plan, night, [names.table_file(1)]).batches()
            yield _may_enter(plan, words), factors[night.name]

    tokens = start[1] * scale + sum(night.read.tokens * factors[night.name] for night in changed)
    return Faded(
        weighted_sum(terms()),
        tokens,
        [(night.read.tokens, decay**age) for age, night in enumerate(reversed(after))],
    )


def _may_enter(plan: Plan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Leave out the numbers, URLs and unknown Latin words, of which there is no end."""
    lexicon = cached_layer(plan.layers.dictionary, plan.settings.fold).lexicon
    for batch in batches:
        words = batch["word"]
        if plan.settings.segmented:
            yield batch.filter(pc.less_equal(pc.utf8_length(words), MAX_WORD_CHARACTERS))
        else:
            yield batch.filter(has_han(words) | np.isfinite(lexicon.weights[find_words(lexicon, words)]))
