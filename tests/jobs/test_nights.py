"""Refreshes from night to night, on real Spark."""

import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest
from support.tables import counts, current_run, frequencies, summary

from segcore import Dictionary, LanguageModel, Segmenter
from segcore.dictionary import kept
from segcore.evaluation import evaluate
from segcore.reading.local import read_texts
from segcore.reading.settings import ReadSettings

pytestmark = pytest.mark.spark

BASE = "我们 50 r\n学习 30 v\n图书馆 10 n\n图书 5 n\n馆 5 n\n云端 5 n\n盘 5 n\n在 20 p\n"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.txt").write_text("我们在图书馆学习\n云端盘\n")
    return tmp_path / "logs"


@pytest.fixture
def refresh(segcore, logs, store, tmp_path):
    """The first run gives the store a small base, which it keeps."""
    (tmp_path / "base.txt").write_text(BASE)

    def run(*options, status=0, source=logs):
        base = [] if (store / "commits").exists() else ["--dict", tmp_path / "base.txt"]
        return segcore("refresh", source, "--store", store, *base, *options, status=status)

    return run


def generation(segcore, store):
    return json.loads(segcore("status", store, "--json").out)["generation"]


def test_jieba_loads_what_is_published_and_sees_a_rollback(segcore, sample, store, tmp_path):
    def jieba_cut(text):
        code = f"import jieba; jieba.set_dictionary({str(store / 'dict.txt')!r}); "
        code += f"print(*jieba.cut({text!r}, HMM=False))"
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], text=True, env=environment).split()

    (tmp_path / "latin.txt").write_text("用 Ku be r net es 部署\n" * 50)
    (tmp_path / "user.txt").write_text("云端盘\n")
    segcore("refresh", sample, tmp_path / "latin.txt", "--store", store)
    segcore("refresh", sample, tmp_path / "latin.txt", "--store", store, "--user-dict", tmp_path / "user.txt")
    assert jieba_cut("Kubernetes云端盘") == ["Kubernetes", "云端盘"]
    segcore("rollback", store)
    assert jieba_cut("Kubernetes云端盘") == ["Kubernetes", "云端", "盘"]


def test_a_retry_does_nothing_and_user_words_last_until_withdrawn(refresh, segcore, logs, store, tmp_path):
    user = tmp_path / "user.txt"
    user.write_text("云端盘 nz\n图书馆 0\n")
    refresh("--user-dict", user)
    (store / "dict.txt").unlink()
    assert "Nothing to do" in refresh(source=logs / "../logs").out
    assert "云端盘" in frequencies(store / "dict.txt") and generation(segcore, store) == 1

    (logs / "b.txt").write_text("云端盘\n")
    refresh()
    assert counts(current_run(store)) == {"我们": 1, "在": 1, "图书": 1, "馆": 1, "学习": 1, "云端盘": 2}
    assert Segmenter(kept.cutting_dictionary(current_run(store))).cut("图书馆云端盘") == [
        "图书",
        "馆",
        "云端盘",
    ]

    user.write_text("")
    refresh("--user-dict", user)
    assert set(frequencies(store / "dict.txt")) == set(BASE.split()[::3])
    assert counts(current_run(store)) == {"我们": 1, "在": 1, "图书馆": 1, "学习": 1, "云端": 2, "盘": 2}

    shutil.move(store, tmp_path / "moved")
    assert Segmenter(Dictionary.load(tmp_path / "moved")).cut("图书馆") == ["图书馆"]


def test_base_weight_zero_gives_the_counts_and_iterations_settle(refresh, store):
    assert "settled" in refresh("--base-weight", 0, "--iterations", 9).err
    assert frequencies(store / "dict.txt") == counts(current_run(store))
    assert len(summary(current_run(store))["log_likelihoods"]) == 2


def test_incremental_counts_each_file_once(refresh, logs, store, tmp_path):
    refresh("--incremental")
    (logs / "a.txt").rename(logs / "a.txt.1")
    (logs / "a.txt").write_text("学习\n")
    (tmp_path / "link").symlink_to(logs)
    assert refresh("--incremental", "--dry-run").out.count(str(logs)) == 1
    refresh("--incremental", "--iterations", 2, source=tmp_path / "link")
    assert "Nothing to do" in refresh("--incremental").out

    (logs / "a.txt.1").unlink()
    (logs / "b.txt").write_text("学习学习\n")
    refresh("--incremental")
    assert counts(current_run(store)) == {"我们": 1, "在": 1, "图书馆": 1, "学习": 4, "云端": 1, "盘": 1}
    assert summary(current_run(store))["totals"]["records"] == 4

    assert "--no-fold" in refresh("--incremental", "--no-fold", status=1).err
    assert "history" in refresh("--min-size-ratio", 0, status=3).out
    (logs / "b.txt").write_text("学习学习学习\n")
    assert "b.txt has changed" in refresh("--incremental", status=1).err


def test_compaction_and_partition_overwrite_stop_the_run(refresh, logs, store):
    (logs / "dt=1").mkdir()
    (logs / "dt=1/part-0-abc.txt").write_text("图书\n")
    refresh("--incremental")
    (logs / "all.txt").write_text("学习\n" + (logs / "a.txt").read_text())
    (logs / "a.txt").unlink()
    assert f"The folder {logs} " in refresh("--incremental", status=1).err
    (logs / "dt=1/part-0-def.txt").write_text("图书馆\n")
    (logs / "dt=1/part-0-abc.txt").unlink()
    assert f"The folder {logs}/dt=1 " in refresh("--incremental", "--exclude", "all.txt", status=1).err
    refresh("--incremental", "--allow-replaced")
    assert counts(current_run(store))["学习"] == 3


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("only English here, and more of it than before\n", [], "Chinese"),
        ("学习\n", [], "--min-size-ratio"),
        ("我们学习鎴戜滑瀛︿範\n" * 2, [], "unknown"),
        ("图书\n馆\n" * 999, ["--base-weight", 0, "--probe"], "图书馆  ->  图书 馆"),
        ("图书\n馆\n" * 999, ["--base-weight", 0, "--gold"], "F1"),
        ("我们学习\n" * 9, ["--stage"], "Staged"),
    ],
    ids=["chinese", "size", "unknown", "probe", "gold", "stage"],
)
def test_a_held_run_changes_nothing_until_it_is_promoted(
    refresh, segcore, logs, store, tmp_path, text, options, reason
):
    refresh()
    before = (store / "dict.txt").read_bytes()
    (logs / "a.txt").write_text(text)
    (tmp_path / "ours.txt").write_text("图书馆\n")
    sample = [tmp_path / "ours.txt"] if options[-1:] in (["--probe"], ["--gold"]) else []
    assert reason in refresh(*options, *sample, status=3).out
    assert (store / "dict.txt").read_bytes() == before and generation(segcore, store) == 1
    assert len(json.loads(segcore("status", store, "--json").out)["waiting"]) == 1
    segcore("promote", store)
    assert (store / "dict.txt").read_bytes() != before and generation(segcore, store) == 2
    segcore("promote", store, status=1)


def test_cron_cannot_undo_a_rollback(refresh, segcore, logs, store):
    refresh("--incremental")
    (logs / "spam.txt").write_text("盘盘盘\n")
    refresh("--incremental")
    segcore("rollback", store)
    (logs / "c.txt").write_text("学习\n")
    assert "rolled back" in refresh("--incremental", status=3).out
    refresh("--incremental", "--exclude", "spam.txt")
    assert counts(current_run(store))["盘"] == 1 and counts(current_run(store))["学习"] == 2
    segcore("promote", store, status=1)
    assert "rollback to 1" in segcore("status", store).out


def test_pruning_touches_only_our_runs(refresh, segcore, logs, store):
    refresh()
    others = [
        store / "runs/notes",
        store / "runs/29990101T000000Z-00000000",
        store / "runs/20200101T000000Z-00000000",
    ]
    for folder in others:
        folder.mkdir()
    for number in range(2):
        (logs / f"{number}.txt").write_text("学习\n")
        refresh("--keep", 2)
    assert [folder.exists() for folder in others] == [True, True, False]
    assert len(list((store / "runs").iterdir())) == 4
    assert "pruned" in segcore("rollback", store, "--to", 1, status=1).err


def test_a_store_is_never_read_as_input(segcore, logs, tmp_path):
    for store in (logs / "one", logs / "two"):
        segcore("refresh", logs, "--store", store, "--segmented")
        assert summary(current_run(store))["totals"]["files"] == 1
    for source in (store, store / "dict.txt"):
        assert "is a store" in segcore("count", source, "--out", tmp_path / "out", status=1).err


def test_a_newer_format_is_refused(refresh, segcore, store):
    refresh()
    (store / "commits/000002.json").write_text('{"format_version": 3}')
    assert "Upgrade segcore" in refresh(status=1).err


def thirty_nights(segcore, source, folder):
    lines = [line for batch in read_texts(source) for line in batch.to_pylist()]
    (folder / "logs").mkdir()
    for night in range(30):
        (folder / f"logs/{night}.txt").write_text("\n".join(lines[night::30]))
        segcore("refresh", folder / "logs", "--store", folder / "store", "--incremental")
        yield current_run(folder / "store")


def test_thirty_raw_nights_do_not_drift(segcore, data, tmp_path):
    names = ("news-1998-test.txt.gz", "zh_gsdsimp-ud-dev.conllu", "zh_gsd-ud-dev.conllu")
    gold = [list(read_texts(data / "gold" / name, ReadSettings(segmented=True))) for name in names]
    nights = thirty_nights(segcore, data / "raw/news-1998.txt.gz", tmp_path)
    segmenters = (Segmenter(Dictionary.load(run)) for run in itertools.islice(nights, 0, None, 29))
    first, last = ([evaluate(segmenter, each).f1 for each in gold] for segmenter in segmenters)
    assert last == pytest.approx(first, abs=0.003)
    assert generation(segcore, tmp_path / "store") == 30


def test_estimate_gives_a_store_s_own_dictionary(segcore, sample, store, tmp_path):
    segcore("refresh", sample, "--store", store, "--discover")
    segcore("estimate", store, "--out", tmp_path / "dict.txt")
    assert "算力" in frequencies(tmp_path / "dict.txt")
    assert (tmp_path / "dict.txt").read_bytes() == (store / "dict.txt").read_bytes()


def test_every_estimate_keeps_a_review_s_bans(refresh, segcore, store, tmp_path):
    (tmp_path / "review.txt").write_text("图书馆 0\n")
    (tmp_path / "user.txt").write_text("云端盘\n")
    refresh("--review", tmp_path / "review.txt")
    for name, options in (
        ("a", ["--user-dict", tmp_path / "user.txt"]),
        ("b", ["--dict", tmp_path / "base.txt"]),
    ):
        segcore("estimate", store, "--out", tmp_path / name, *options)
        assert set(BASE.split()[::3]) - set(frequencies(tmp_path / name)) == {"图书馆"}


def test_an_earlier_generation_is_read_wherever_a_store_is(refresh, segcore, logs, store, tmp_path):
    (tmp_path / "user.txt").write_text("云端盘\n")
    refresh()
    first = (store / "dict.txt").read_bytes()
    refresh("--user-dict", tmp_path / "user.txt")
    assert "云端 盘" in segcore("cut", logs / "a.txt", "--dict", f"{store}@1").out
    assert Segmenter(Dictionary.load(f"{store}@1")).cut("云端盘") == ["云端", "盘"]
    assert LanguageModel.load(f"{store}@1").probability("盘") > LanguageModel.load(store).probability("盘")
    assert generation(segcore, f"{store}@1") == 1
    segcore("estimate", f"{store}@1", "--out", tmp_path / "a")
    segcore("export", f"{store}@1", "--format", "jieba", "--out", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == first
    assert "no generation 3" in segcore("cut", logs / "a.txt", "--dict", f"{store}@3", status=1).err


def test_the_bigram_decoder_s_model_stays_fixed_and_obeys_bans(segcore, logs, store, tmp_path):
    (tmp_path / "gold.txt").write_text("我们 在 图书馆 学习\n我们 学习 图书\n" * 20)
    (tmp_path / "user.txt").write_text("图书馆 0\n")
    segcore("refresh", tmp_path / "gold.txt", "--segmented", "--store", tmp_path / "model")
    options = ["refresh", logs, "--store", store, "--decoder", "bigram", "--iterations", 2]
    segcore(*options, "--dict", tmp_path / "model")
    assert counts(current_run(store))["图书馆"] == 1
    model = {path.name: path.read_bytes() for path in (current_run(store) / "decoder").iterdir()}
    shutil.rmtree(tmp_path / "model")
    segcore(*options, "--user-dict", tmp_path / "user.txt")
    assert "图书馆" not in counts(current_run(store))
    assert {path.name: path.read_bytes() for path in (current_run(store) / "decoder").iterdir()} == model
    assert "图书馆" not in segcore("cut", logs / "a.txt", "--dict", store, "--decoder", "bigram").out
