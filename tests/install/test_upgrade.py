"""What the first release stored, written by its own code from git history, opens in today's."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT
from support.nights import Nights
from support.tables import counts, current_run, rows

FORMAT_1 = "83b871f"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs the command of release 0.1.0."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the commit {FORMAT_1}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def run(*arguments, status=0):
        program = "import sys, jobs.cli; sys.exit(jobs.cli.main())"
        command = [sys.executable, "-c", program, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout

    return run


def test_an_old_store_opens_takes_nights_and_rolls_back(released, segcore, sample, tmp_path):
    store, logs, text = tmp_path / "store", tmp_path / "logs", sample.read_text()
    night = ["refresh", logs, "--store", store, "--incremental", "--discover"]
    logs.mkdir()
    (tmp_path / "user.txt").write_text("云端盘\n")
    (tmp_path / "review.txt").write_text("文旅 0\n")
    (logs / "1.txt").write_text(text)
    released(*night, "--user-dict", tmp_path / "user.txt")
    first = (store / "dict.txt").read_bytes()
    (logs / "2.txt").write_text(text[: len(text) // 2])
    released(*night, "--review", tmp_path / "review.txt", "--stage", status=3)

    assert len(json.loads(segcore("status", store, "--json").out)["waiting"]) == 1
    assert segcore("score", sample, "--counts", store).out == released("score", sample, "--counts", store)
    segcore("promote", store)
    assert "Nothing to do" in segcore(*night).out
    for format in ("jieba", "jieba-user", "idf", "ik", "hanlp", "rime", "csv", "parquet", "arpa"):
        segcore("export", store, "--format", format, "--out", tmp_path / format)
    assert "\n算力 " in (tmp_path / "idf").read_text()

    before = counts(current_run(store))
    (logs / "3.txt").write_text("我的云端盘有算力\n")
    segcore(*night)
    after = counts(current_run(store))
    added = {word: count - before.get(word, 0) for word, count in after.items() if count != before.get(word)}
    assert added == dict.fromkeys(["我", "的", "云端盘", "有", "算力"], 1)
    assert "\n文旅 " not in (store / "dict.txt").read_text()
    segcore("verify", store)
    assert "earlier release" in segcore("forget", store, "--generation", 1, status=1).err
    segcore("forget", store, "--generation", 3)
    assert counts(current_run(store)) == before
    segcore("rollback", store, "--to", 1, "--drop-decisions")
    assert (store / "dict.txt").read_bytes() == first


def test_an_old_store_s_text_is_known_by_its_content(released, segcore, tmp_path):
    nights = Nights(lambda *arguments, status: released(*arguments), tmp_path)
    days = [nights.write("a.log"), nights.write("b.txt"), nights.write("c.txt"), nights.write("d.txt.gz")]
    nights.night()
    days.append(nights.write("e.txt"))
    nights.night()
    nights.segcore = segcore
    assert "Nothing to do" in nights.night().out

    grown = nights.lines()
    nights.write("a.log.1.gz", days[0] + grown)
    nights.write("b.txt.gz", days[1]), (nights.logs / "b.txt").unlink()
    nights.write("archive/c.txt", days[2]), (nights.logs / "c.txt").unlink()
    later = grown + nights.write("a.log") + nights.append("e.txt")
    nights.write("twin.txt", days[3])
    nights.night()
    nights.assert_has([line for day in days for line in day] + later)
    assert "earlier release" in nights.run("forget", "--file", nights.logs / "twin.txt", status=1).err
    nights.run("rollback", "--to", 1)
    assert "e.txt" in nights.night(status=3).out
    nights.run("promote")
    nights.assert_has([line for day in days for line in day] + later)


def test_damage_to_an_old_store_is_found_without_checksums(released, segcore, tmp_path):
    nights = Nights(lambda *arguments, status: released(*arguments), tmp_path, "--partitions", 3)
    lines = []
    for day in range(2):
        lines += nights.write(f"{day}.txt")
        nights.night()
    nights.segcore = segcore
    max((nights.current / "bigrams.parquet").iterdir(), key=os.path.getsize).unlink()
    for error in (nights.night(status=1).err, nights.run("verify", status=1).err):
        assert "bigrams.parquet is damaged, or has lost a part" in error
    nights.run("rollback")
    nights.night()
    nights.assert_has(lines)


def test_an_old_counts_folder_gives_what_a_new_one_gives(released, segcore, sample, tmp_path):
    for name, run in (("old", released), ("new", segcore)):
        run("count", sample, "--order", 3, "--out", tmp_path / name)
        segcore("estimate", tmp_path / name, "--out", tmp_path / f"{name}.txt")
    for table in ("words", "bigrams", "trigrams"):
        assert rows(tmp_path / "old", table) == rows(tmp_path / "new", table)
    assert (tmp_path / "old.txt").read_bytes() == (tmp_path / "new.txt").read_bytes()
