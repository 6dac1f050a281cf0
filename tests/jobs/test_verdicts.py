"""A verdict stays with the text, and people's decisions outlast a rollback."""

import re
import shlex

import pytest
from support.nights import Nights
from support.tables import current_run, frequencies


@pytest.fixture
def nights(segcore, tmp_path):
    nights = Nights(segcore, tmp_path)
    nights.good = nights.write("0.txt", nights.lines(100))
    nights.night()
    return nights


def mojibake(lines):
    return [line.encode().decode("cp866").replace("\xa0", "") for line in lines]


def follow_advice(nights, output, command):
    nights.segcore(*shlex.split(re.search(rf"`segcore ({command} [^`]+)`", output)[1]))


@pytest.mark.parametrize("remedy", ["forget", "promote"])
def test_good_files_do_not_dilute_a_held_one(nights, remedy):
    bad = nights.write("bad.txt", mojibake(nights.lines(3)))
    assert "bad.txt" in nights.night(status=3).out
    for number in range(4):
        nights.good += nights.write(f"{number + 1}.txt", nights.lines(200))
    (nights.logs / "bad.txt").unlink()
    nights.write("renamed.txt.gz", bad)
    held = nights.night(status=3).out
    assert "renamed.txt.gz has text that failed" in held
    follow_advice(nights, held, remedy)
    nights.run("promote", status=1)
    nights.good += nights.write("last.txt")
    nights.night()
    nights.assert_has(nights.good + bad * (remedy == "promote"))


def test_a_large_file_is_judged_alone(nights):
    nights.write("bad.txt", mojibake(nights.lines(60)))
    nights.write("note.txt", ["only a short English note"])
    nights.write("1.txt", nights.lines(900))
    held = nights.night("--max-unknown-rise", 0.5, status=3).out
    assert "bad.txt" in held and "note.txt" not in held and "1.txt" not in held


def test_a_file_is_judged_again_by_other_settings(nights):
    nights.write("english.txt", ["only English here"])
    nights.night(status=3)
    nights.night("--min-chinese", 0)


def test_only_the_held_part_of_a_log_is_forgotten(nights):
    nights.append("0.txt", mojibake(nights.lines()))
    held = nights.night(status=3).out
    nights.good += nights.append("0.txt")
    assert (
        "none was published" in nights.run("forget", "--file", nights.logs / "0.txt").out and "0.txt" in held
    )
    nights.night()
    nights.assert_has(nights.good)


@pytest.mark.parametrize(
    ("make", "flag"),
    [
        (lambda nights: nights.lines(3000), ["--max-night-ratio", 40]),
        (lambda nights: ["快 来 买"] * 1500 + nights.lines(20), ["--max-record-share", 1]),
    ],
    ids=["flood", "record"],
)
def test_a_flood_and_one_repeated_record_are_held(nights, make, flag):
    nights.write("feed.txt", make(nights))
    nights.write("1.txt")
    held = nights.night(status=3).out
    assert flag[0] in held and "feed.txt" in held and "1.txt" not in held
    nights.night(*flag)


def test_rolled_back_text_is_held_after_other_nights(nights):
    nights.write("bad.txt")
    nights.night()
    nights.run("rollback")
    nights.good += nights.write("1.txt")
    nights.night("--exclude", "bad.txt")
    (nights.logs / "bad.txt").rename(nights.logs / "moved.txt")
    for mode in ("--incremental", "--no-incremental"):
        held = nights.night(mode, status=3).out
        assert "moved.txt has text that was rolled back" in held
    follow_advice(nights, held, "forget")
    nights.night("--no-incremental")
    nights.assert_has(nights.good)
    assert "Nothing to do" in nights.night("--no-incremental").out


def test_a_kept_review_holds_no_night_and_an_undone_user_dictionary_does(nights, tmp_path):
    (tmp_path / "words.txt").write_text("好 0\n")
    nights.night("--review", tmp_path / "words.txt")
    nights.run("rollback")
    nights.write("1.txt")
    nights.night()
    (tmp_path / "words.txt").write_text("很 0\n")
    nights.night("--user-dict", tmp_path / "words.txt")
    nights.run("rollback")
    assert "repeats generation 5" in nights.night("--user-dict", tmp_path / "words.txt", status=3).out


def test_a_ban_outlasts_a_rollback_unless_it_is_dropped(segcore, sample, tmp_path):
    store, logs, text = tmp_path / "store", tmp_path / "logs", sample.read_text().splitlines(keepends=True)
    night = ["refresh", logs, "--store", store, "--incremental", "--discover"]
    logs.mkdir()
    (logs / "1.txt").write_text("".join(text))
    segcore(*night)
    first = (store / "dict.txt").read_bytes()
    (logs / "2.txt").write_text("".join(text[::-3]))
    (tmp_path / "review.txt").write_text("文旅 0\n上客区\n")
    segcore(*night, "--review", tmp_path / "review.txt")
    assert "keeps 2 decisions" in segcore("rollback", store).out
    words = frequencies(store / "dict.txt").keys()
    assert "文旅" not in words and {"算力", "上客区"} <= words
    assert "Nothing to do" in segcore(*night, "--exclude", "2.txt").out
    assert "first run" in segcore("rollback", store, status=1).err
    segcore("rollback", store, "--to", 1, "--drop-decisions")
    assert (store / "dict.txt").read_bytes() == first == (current_run(store) / "dict.txt").read_bytes()
