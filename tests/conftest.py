import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT

from segcore import Dictionary, Segmenter
from segcore.counting.counter import Counter
from segcore.counting.tables import gram_rows, word_rows
from segcore.cutting.spans import rows_of, split_on_gaps
from segcore.dictionary import kept
from segcore.dictionary.entries import SCHEMA
from segcore.formats.names import TABLES
from segcore.formats.tables import SCHEMAS
from segcore_jobs.cli import main as cli
from segcore_jobs.cluster.session import start_session
from segcore_jobs.settings.shared import GeneralSettings


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, gold text and dictionaries."""
    if not os.environ.get("SEGCORE_TEST_DATA"):
        pytest.skip("SEGCORE_TEST_DATA is not set")
    return Path(os.environ["SEGCORE_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def sample():
    return ROOT / "examples" / "corpus.txt"


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter()


@pytest.fixture(scope="session")
def spark():
    """The one Spark session, which commands run by the `segcore` fixture use too."""
    return start_session(GeneralSettings(), None).result()


@pytest.fixture
def segcore(capfd):
    """Runs a command in this process, and checks its exit status unless `status` is None."""

    def run(*arguments, status=0):
        capfd.readouterr()
        result = Result(cli.main([str(argument) for argument in arguments]), *capfd.readouterr())
        assert status in (None, result.status), result
        assert "Traceback" not in result.err
        return result

    return run


@pytest.fixture(scope="session")
def make_counts(segmenter):
    """Writes a counts folder without Spark, in format 1, which has no checksums."""

    def make(lines, folder, order=2, segmented=True):
        rows, counter = rows_of(pa.array(lines, pa.string())), Counter(order)
        counter.add_tokens(
            rows.text, (split_on_gaps if segmented else segmenter.spans)(rows), lines_only=segmented
        )
        counts = counter.counts()
        tables = {"words": word_rows(counts, np.arange(1, len(counts.words)))}
        tables |= {TABLES[length]: gram_rows(counts, length) for length in range(2, order + 1)}
        totals = {"records": len(lines), "tokens": counts.tokens, "sentences": int(counts.word_counts[0])}
        for name, batches in tables.items():
            table = pa.Table.from_batches(batches, SCHEMAS[name])
            (folder / f"{name}.parquet").mkdir(parents=True)
            pq.write_table(table, folder / f"{name}.parquet" / "part-00000.parquet")
            totals[name] = len(table)
        base = Dictionary(SCHEMA.empty_table(), SCHEMA.empty_table()) if segmented else Dictionary.load()
        for name, content in kept.files_to_keep(base).items():
            (folder / name).write_bytes(content)
        settings = {"segmented": segmented, "fold": True, "order": order, "decoder": "unigram"}
        summary = {
            "format_version": 1,
            "command": "count",
            "settings": settings,
            "totals": totals,
        }
        (folder / "summary.json").write_text(json.dumps(summary))
        return folder

    return make
