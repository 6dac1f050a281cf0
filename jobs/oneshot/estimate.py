"""Writes the dictionary for a counts folder."""

from msgspec import structs

from segcore.dictionary.kept import Layers
from segcore.errors import SegcoreError
from segcore.estimation import estimate_from
from segcore.export.jieba import described
from segcore.formats.parquet import parquet_bytes
from segcore.formats.records import DictionaryFacts, Totals
from segcore.formats.tables import CountTables

from ..settings.commands import EstimateSettings
from ..storage.locating import Storage
from ..store.dictionaries import load_layers


def run_estimate(storage: Storage, settings: EstimateSettings) -> tuple[Totals, DictionaryFacts]:
    out, counts = storage.locate(settings.out), CountTables.open(storage.find(settings.counts))
    taken = SegcoreError(f"{out} already exists. Remove it, or give another --out.")
    if out.exists():
        raise taken
    needs_base = bool(settings.base_weight) or not counts.settings.segmented
    layers = load_layers(storage, settings, Layers.kept_in(counts.file("")), needs_base=needs_base)
    estimate = estimate_from(counts, layers.dictionary, base_weight=settings.base_weight, fold=settings.fold)
    data, facts = described(estimate)
    if out.name.lower().endswith(".parquet"):
        data = parquet_bytes(estimate.table)
        facts = structs.replace(facts, not_in_dict_txt=[], unmatched_by_jieba=[])
    if not out.create(data, counts.withheld * counts.settings.segmented):
        raise taken
    return counts.totals, facts
