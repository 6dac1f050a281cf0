"""After any one damaged or missing file, the message names it, and its remedy works."""

import re
import shlex
import shutil

import pytest
from support.nights import Nights

from segcore import Dictionary, LanguageModel, SegcoreError


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


HARMS = [flip, lambda path: path.unlink(), lambda path: path.write_bytes(b"")]


@pytest.fixture
def nights(segcore, tmp_path):
    return Nights(segcore, tmp_path)


def test_each_file_of_a_store(nights, tmp_path):
    lines = []
    for day in range(3):
        new = nights.write(f"{day}.txt")
        nights.night("--half-life", 9)
        lines += new * (day != 1)
        if day == 1:
            nights.run("forget", "--generation", 2)
    sound = shutil.copytree(nights.store, tmp_path / "sound")
    files = [path.relative_to(sound) for path in sorted(sound.rglob("*")) if path.is_file()]
    files = [path for path in files if not path.parts[0].startswith("_")]
    current = nights.current.relative_to(nights.store)
    assert len(files) > 50 and "sound" in nights.run("verify").out
    for number, file in enumerate(files):
        shutil.rmtree(nights.store)
        shutil.copytree(sound, nights.store)
        HARMS[number % len(HARMS)](nights.store / file)
        error = nights.run("verify", status=1).err
        assert str(nights.store / file) in error
        if "segcore rollback" in error:
            assert str(nights.store / file) in nights.night(status=1).err
            assert (nights.store / "dict.txt").read_bytes() == (sound / "dict.txt").read_bytes()
        nights.run("status")
        nights.segcore(*shlex.split(re.search(r"`segcore ([^`]+)`", error)[1]))
        nights.run("verify")
        if file.is_relative_to(current) or file.parts[0] != "runs":
            nights.night("--half-life", 9)
            nights.assert_has(lines)


def test_a_lost_manifest_with_no_copy(nights):
    lines = []
    for day in range(3):
        lines += nights.write(f"{day}.txt")
        nights.night()
    shutil.rmtree(nights.store / "_copies")
    for number in (1, 3):
        flip(nights.store / f"commits/00000{number}.json")
    for error in (nights.night(status=1).err, nights.run("status", status=1).err):
        assert "000003.json" in error and "back to generation 2" in error
    nights.run("rollback")
    nights.night()
    nights.assert_has(lines)
    nights.run("status"), nights.run("verify")


@pytest.mark.parametrize("name", ["words.parquet/part-00000.parquet", "summary.json", "base.parquet"])
def test_a_store_with_no_generation_to_go_back_to(nights, name):
    lines = nights.write("a.txt")
    nights.night()
    flip(nights.current / name)
    error = nights.night(status=1).err
    assert name in error and name in nights.run("rollback", status=1).err
    if name == "base.parquet":
        assert "new store" in error and name in nights.night("--no-incremental", status=1).err
    else:
        assert "--no-incremental" in error
        nights.night("--no-incremental")
        nights.assert_has(lines)
        nights.run("verify")


def test_nothing_is_promoted_restored_or_read_from_damage(nights, segcore, tmp_path):
    for day in range(2):
        nights.write(f"{day}.txt")
        nights.night()
    first, second = sorted(nights.store.glob("runs/*"), key=lambda run: run != nights.current, reverse=True)
    nights.write("2.txt")
    nights.night("--stage", status=3)
    (staged,) = set(nights.store.glob("runs/*")) - {first, second}
    for run in (first, staged):
        flip(run / "dict.txt")
    assert f"{first}/dict.txt" in nights.run("rollback", status=1).err
    assert f"{staged}/dict.txt" in nights.run("promote", status=1).err

    segcore("count", nights.logs, "--segmented", "--partitions", 3, "--out", tmp_path / "counts")
    next((tmp_path / "counts/words.parquet").iterdir()).unlink()
    assert "is missing" in segcore("estimate", tmp_path / "counts", "--out", tmp_path / "a", status=1).err
    shutil.copy(next((second / "bigrams.parquet").iterdir()), second / "bigrams.parquet/copy.parquet")
    with pytest.raises(SegcoreError, match=r"copy\.parquet does not belong"):
        LanguageModel.load(nights.store).probability("好")
    flip(second / "dictionary.parquet")
    assert (
        "dictionary.parquet" in nights.run("export", "--format", "ik", "--out", tmp_path / "b", status=1).err
    )
    with pytest.raises(SegcoreError, match="fails its checksum"):
        Dictionary.load(nights.store)


def test_a_damaged_night_cannot_be_forgotten(nights):
    for day in range(3):
        nights.write(f"{day}.txt")
        nights.night()
    part = next((nights.store / "nights" / nights.current.name / "bigrams.parquet").iterdir())
    flip(part)
    assert str(part) in nights.run("forget", "--generation", 3, status=1).err
    nights.run("forget", "--generation", 2)
