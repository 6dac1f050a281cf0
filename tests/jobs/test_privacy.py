"""What quotes a corpus is no more readable than the corpus, and the report names nobody."""

import html
import json
import os
import re
import stat

import pytest
from support.tables import current_run

from segcore.masking import masked, masked_tokens
from segcore_jobs import count

SECRETS = [
    "13812345678",
    "li.lei@mailhost.test",
    "11010519491231002X",
    "https://mailhost.test/a?token=s3cr3tvalue",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def readable(folder, bits):
    """The files that users with these permission bits can reach and read."""
    found = []
    for path in folder.iterdir() if folder.is_dir() and folder.stat().st_mode & bits & 0o111 else ():
        found += readable(path, bits) if path.is_dir() else [path] * bool(path.stat().st_mode & bits & 0o444)
    return found


@pytest.mark.parametrize(("mode", "folder_mode", "bits"), [(0o600, 0o755, 0o077), (0o644, 0o750, 0o007)])
def test_outputs_are_as_private_as_the_corpus(segcore, sample, tmp_path, mode, folder_mode, bits):
    logs, store, lines = tmp_path / "logs", tmp_path / "store", sample.read_text().splitlines()
    logs.mkdir(folder_mode)
    for night in (1, 2):
        (logs / f"{night}.txt").write_text("\n".join(lines[night::2] + SECRETS))
        (logs / f"{night}.txt").chmod(mode)
        segcore("refresh", logs, "--store", store, "--incremental", "--discover")
    segcore("forget", store, "--generation", 1)
    (logs / "bad.jsonl").write_text('{"password": "hunter2"\n')
    segcore("refresh", logs, "--store", store, "--incremental", status=1)
    (logs / "bad.jsonl").unlink()
    public = readable(store, bits)
    assert {path.name for path in public if path.suffix != ".json"} == {
        "dict.txt",
        "dictionary.parquet",
        "base.parquet",
        "user.parquet",
    }
    assert not any(b"hunter2" in path.read_bytes() or path.name == "summary.json" for path in public)
    assert {store / "dict.txt", current_run(store) / "dictionary.parquet"} <= set(public)
    assert (current_run(store) / "report.html" in readable(store, 0o070)) == (bits == 0o007)

    segcore("count", logs, "--out", tmp_path / "counts")
    segcore("segment", logs, "--out", tmp_path / "cut")
    segcore("refresh", logs, "--segmented", "--store", tmp_path / "segmented")
    for format in ("idf", "ik"):
        segcore("export", store, "--format", format, "--out", tmp_path / format)
    private = [
        *(tmp_path / "counts").rglob("*"),
        *(tmp_path / "cut").rglob("*"),
        tmp_path / "segmented/dict.txt",
    ]
    assert not any(path.stat().st_mode & bits for path in [*private, tmp_path / "idf"])
    assert stat.S_IMODE((tmp_path / "ik").stat().st_mode) == 0o644


@pytest.mark.spark
def test_a_data_frame_is_as_private_as_its_files(spark, tmp_path):
    (tmp_path / "a b.txt").write_text("好 书\n")
    (tmp_path / "a b.txt").chmod(0o600)
    frame = spark.read.text(str(tmp_path / "a b.txt"))
    count(frame, out=tmp_path / "counts", segmented=True, text_column="value")
    assert not readable(tmp_path / "counts", 0o077)


def test_a_public_corpus_gives_public_tables(segcore, tmp_path):
    (tmp_path / "a.txt").write_text("好 书\n")
    segcore("refresh", tmp_path / "a.txt", "--segmented", "--store", tmp_path / "store")
    assert len(readable(tmp_path / "store", 0o007)) == sum(
        path.is_file() for path in (tmp_path / "store").rglob("*")
    )


def test_the_report_points_to_rejects_and_masks_what_identifies(segcore, sample, tmp_path):
    lines = sample.read_text().splitlines()
    lines = [
        re.sub("(算力|文旅)", rf"\1{SECRETS[number % 4]}，\1", line) for number, line in enumerate(lines)
    ]
    records = [json.dumps({"text": line}) for line in lines * 2]
    records[140] = records[7] = '{"user": "li", "password": "hunter2"}'
    (tmp_path / "a.jsonl").write_text("\n".join(records))
    (tmp_path / "probe.txt").write_text("算力 138 1234 5678\n")
    options = ["--discover", "--probe", tmp_path / "probe.txt", "--max-probe-changed", 1]
    segcore("refresh", tmp_path / "a.jsonl", "--store", tmp_path / "store", *options)
    page = (current_run(tmp_path / "store") / "report.html").read_text()
    text = html.unescape(re.sub(r"<[^>]*>| ", "", page))
    assert "a.jsonl8notextfield" in text and "a.jsonl141notextfield" in text and "•••••" in text
    assert not re.search("hunter2|1234567|li\\.lei|mailhost|19491231|s3cr3t", text)


@pytest.mark.parametrize(
    "secret",
    [
        *SECRETS,
        "138-1234-5678",
        "(010) 6552 9988",
        "１３８１２３４５６７８",
        "一三八一二三四五六七八",
        "192.168.1.20",
        "www.a.cn/u/7",
        "@王小明",
        "wxid_8f3k2",
    ],
)
def test_masking(secret):
    assert not re.search(r"\w", masked(f"，{secret}，").replace("，", ""))
    assert masked(f"请联系，{secret}，谢谢").startswith("请联系，")


def test_plain_text_is_not_masked():
    assert masked(text := "2024年5G基站增长12.5%，用iPhone和COVID-19。") == text
    assert masked_tokens(["打", "138", "-", "1234", "5678", "吧"]) == ["打", "•••", "•", "••••", "••••", "吧"]
