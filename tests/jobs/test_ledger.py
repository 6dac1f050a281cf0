"""An incremental store knows text by its content: rotation, copies, growth, and what must stop a night."""

import gzip
import json
import os
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.nights import Nights
from support.tables import counts, summary

from segcore.reading import streams
from segcore_jobs.cluster import examining, partitioning
from segcore_jobs.nightly import building


@pytest.fixture
def nights(segcore, tmp_path):
    return Nights(segcore, tmp_path)


@pytest.mark.parametrize("setup", ["create", "copytruncate\ncompress", "create\ncompress\ndelaycompress"])
def test_seven_nights_of_the_real_logrotate(nights, tmp_path, setup):
    if not (program := shutil.which("logrotate", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("logrotate is not installed")
    (tmp_path / "rotate.conf").write_text(f"{nights.logs}/a.log {{\nrotate 3\n{setup}\n}}\n")
    lines = []
    for _ in range(7):
        lines += nights.append("a.log")
        nights.night()
        nights.assert_has(lines)
        lines += nights.append("a.log")
        subprocess.run([program, "-f", "-s", tmp_path / "state", tmp_path / "rotate.conf"], check=True)
    assert len(list(nights.logs.iterdir())) == 4


def test_copies_moves_and_twins_are_counted_once_and_read_once(nights, tmp_path, monkeypatch):
    lines = nights.write("day.txt")
    nights.write("day.txt.gz", lines)
    nights.write("day (1).txt", lines)
    nights.night()
    (nights.logs / "saved on windows.txt").write_bytes("\ufeff".encode() + "\r\n".join(lines).encode())
    nights.write("archive/old.txt", lines)
    os.utime(nights.logs / "day.txt", (1, 1))
    shutil.copytree(nights.logs, tmp_path / "logs2")
    assert "Nothing to do" in nights.night().out + nights.night(source=tmp_path / "logs2").out

    with monkeypatch.context() as patch:
        patch.delattr(examining, "read_start")
        assert "Nothing to do" in nights.night(source=tmp_path / "logs2").out
    shutil.rmtree(nights.logs)
    nights.logs = tmp_path / "logs2"
    lines += nights.write("next.txt")
    nights.night()
    nights.assert_has(lines)
    assert summary(nights.current)["totals"]["files"] == 2


def test_a_count_and_a_full_refresh_count_every_copy(nights, segcore, tmp_path):
    lines = nights.write("a.txt")
    nights.write("b.txt", lines)
    nights.night("--no-incremental")
    nights.assert_has(lines * 2)
    segcore("count", nights.logs, "--segmented", "--out", tmp_path / "out")
    assert counts(tmp_path / "out") == counts(nights.current)
    assert "Nothing to do" in nights.night().out


@pytest.mark.spark
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("in_spark", [False, True])
def test_only_the_new_part_of_a_large_file_is_counted(nights, monkeypatch, line_end, in_spark):
    monkeypatch.setattr(examining, "_DRIVER_BYTES", 0 if in_spark else 1 << 30)
    monkeypatch.setattr(partitioning, "_FILE_COST_BYTES", 1)
    lines = []
    for count in (60_000, 70_000):
        new = nights.lines(count)
        with open(nights.logs / "a.log", "a", newline=line_end) as log:
            log.writelines(f"{line}\n" for line in new)
        nights.night("--partitions", 3)
        assert summary(nights.current)["read"]["records"] == count
        lines += new
    assert (nights.logs / "a.log").stat().st_size > 2 * streams.BLOCK_BYTES
    nights.write("twin.log.gz", lines)
    assert "Nothing to do" in nights.night().out
    nights.assert_has(lines)


@pytest.mark.parametrize(
    ("name", "header", "record"),
    [("a.log", "", "{}"), ("a.jsonl", "", '{{"text": "{}"}}'), ("a.csv", "id,text\n", "7,{}")],
)
def test_a_line_that_was_caught_half_written(nights, name, header, record):
    lines = nights.lines(400)
    data = (header + "".join(record.format(line) + "\n" for line in lines)).encode()
    ends = [data.index(f"第{number}条".encode()) for number in (120, 121, 250)]
    for end in (ends[0] - 2, ends[0] - 1, ends[0] + 3, data.index(b"\n", ends[2]), len(data)):
        (nights.logs / name).write_bytes(data[:end])
        nights.night()
    nights.assert_has(lines)
    nights.run("forget", "--generation", 1)
    nights.assert_has(lines[120:])


def test_a_log_may_grow_during_the_night(nights, monkeypatch):
    lines, later, count_corpus = nights.write("a.log"), nights.lines(), building.count_corpus

    def count_late(*arguments):
        nights.append("a.log", later)
        return count_corpus(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(building, "count_corpus", count_late)
        nights.night()
    nights.assert_has(lines)
    nights.night()
    nights.assert_has(lines + later)


@pytest.mark.parametrize("options", [["--exclude", "a.log"], ["--exclude", "*.gz"]])
def test_rotation_with_one_side_excluded(nights, options):
    old = nights.write("a.log")
    nights.night()
    grown = nights.lines()
    nights.write("a.log.1.gz", old + grown)
    new = nights.write("a.log")
    nights.night(*options)
    nights.assert_has(old + (grown if "a.log" in options else new))
    nights.night()
    nights.assert_has(old + grown + new)


@pytest.mark.parametrize("backup", [False, True])
def test_an_edited_file_stops_the_night_until_its_old_text_is_forgotten(nights, backup):
    other = nights.write("other.txt")
    nights.night()
    lines = nights.write("a.txt", nights.lines(300))
    nights.night()
    lines += nights.append("a.txt", nights.lines(200))
    nights.night()
    if backup:
        nights.write("a.txt.bak", lines)
    lines[400] = "改 了"
    nights.write("a.txt", lines)
    assert "a.txt" in nights.night(status=1).err
    nights.run("forget", "--file", nights.logs / "a.txt")
    nights.night(*["--allow-replaced"] * backup)
    nights.assert_has(other + lines)


def test_a_grown_file_that_is_forgotten_and_then_corrected(nights):
    other, lines = nights.write("other.txt"), nights.write("a.txt")
    nights.night()
    lines += nights.append("a.txt")
    nights.night()
    nights.run("forget", "--file", nights.logs / "a.txt")
    del lines[40]
    nights.write("a.txt", lines)
    assert "--undo" in nights.night(status=1).err
    nights.run("forget", "--file", nights.logs / "a.txt", "--undo")
    nights.night()
    nights.assert_has(other + lines)


def test_an_old_backup_of_a_log_that_has_gone_stops_the_night(nights):
    lines = nights.write("a.log", nights.lines(200))
    nights.night()
    nights.write("backup.log", lines[:150])
    assert "Nothing to do" in nights.night().out
    (nights.logs / "a.log").unlink()
    nights.write("older.log", lines[:90])
    (nights.logs / "backup.log").unlink()
    assert "older.log seems to be an earlier copy" in nights.night(status=1).err


def test_queries_that_recur_are_no_compaction_and_their_compaction_is_one(nights):
    pool, days = nights.lines(2000), []
    weights = [1 / rank for rank in range(1, len(pool) + 1)]
    for day in range(5):
        days.append(nights.write(f"{day}.txt", nights.random.choices(pool, weights, k=20_000)))
        (nights.logs / f"{day - (1 if day < 3 else 2)}.txt").unlink(missing_ok=True)
        nights.night()
    nights.assert_has([line for day in days for line in day])
    for day in (3, 4):
        (nights.logs / f"{day}.txt").unlink()
    for merged in (nights.random.sample(days[3] + days[4], 40_000), days[0][:99] + days[4] + days[3]):
        nights.write("merged.txt", merged)
        assert "seems to have been compacted" in nights.night(status=1).err


def test_a_full_refresh_that_lacks_rotated_nights_is_held(nights):
    for night in range(3):
        for number in (1, 0):
            if (path := nights.logs / f"a.log.{number}").exists():
                path.rename(nights.logs / f"a.log.{number + 1}")
        nights.write("a.log.0")
        nights.night()
        if night == 1:
            nights.append("a.log.0")
            assert "FAILED" not in nights.night("--no-incremental", "--stage", status=3).out
    (nights.logs / "a.log.2").unlink()
    assert "drop the history" in nights.night("--no-incremental", status=3).out


def test_an_empty_folder_fails_and_an_empty_log_does_not(nights):
    nights.write("a.log")
    nights.night()
    nights.write("a.log", [])
    assert "Nothing to do" in nights.night().out
    (nights.logs / "a.log").unlink()
    assert "mount" in nights.night(status=1).err


@pytest.mark.spark
def test_parquet_copies_and_batches_of_one_folder(nights):
    lines = nights.lines()
    pq.write_table(pa.table({"text": lines, "day": [1, 2] * 15}), nights.logs / "a.parquet")
    (nights.logs / "b.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": "好 书", "day": 2}).encode()))
    nights.night("--where", "day = 1", "--batch", 1)
    shutil.copy(nights.logs / "a.parquet", nights.logs / "copy.parquet")
    nights.night("--where", "day = 2", "--batch", 2)
    assert "Nothing to do" in nights.night("--where", "day = 1", "--batch", 3).out
    assert sum(counts(nights.current).values()) == 6 * len(lines) + 2
