import csv
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from segcore import SegcoreError
from segcore.reading import cleaning, lines, streams
from segcore.reading.local import read_texts
from segcore.reading.markup import strip_markup
from segcore.reading.parsing import records_in_chunks
from segcore.reading.records import Records
from segcore.reading.settings import ReadSettings
from segcore.tasks.sources import Reading, read_pieces
from segcore_jobs.cluster.partitioning import share_out
from segcore_jobs.storage.local import LocalPlace


def read(tmp_path, name, content, **settings):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        text for batch in read_texts(tmp_path / name, ReadSettings(**settings)) for text in batch.to_pylist()
    ]


def parse(name, content, **settings):
    batches = list(
        records_in_chunks(name, streams.chunks_of(io.BytesIO(content).read), ReadSettings(**settings))
    )
    return [t for b in batches for t in b.text.to_pylist()], [r.reason for b in batches for r in b.rejects]


def read_in_tasks(folder, tasks, **settings):
    plan = share_out(list(LocalPlace(str(folder)).walk()), tasks, ReadSettings(**settings), keep_order=False)
    shared = SimpleNamespace(value=Reading(ReadSettings(**settings), plan))
    items = read_pieces(shared, [pa.record_batch({"task": range(tasks)})])
    return sorted(text for item in items if isinstance(item, Records) for text in item.text.to_pylist())


@pytest.mark.parametrize("seed", range(20))
def test_tasks_read_every_line_once(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(streams, "BLOCK_BYTES", rng.choice([1, 7, 100]))
    monkeypatch.setattr("segcore_jobs.cluster.partitioning._FILE_COST_BYTES", 3)
    expected = []
    for name in rng.sample(["a.txt", "b.txt", "c.gz"], rng.randint(1, 3)):
        content = "".join(rng.choices(["好", "ab", "\n", "\r", "\r\n"], k=rng.randrange(1, 200))).encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name == "c.gz" else content)
        expected += [line.decode() for line in content.splitlines()]
    assert read_in_tasks(tmp_path, rng.choice([1, 2, 7, 90])) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"你好,""朋友"""\n2,再见\n'),
        ("a.CSV", '\ufeff\r\nID, Text \r\n1,"你好,""朋友"""\r\n,\r\n\r\n2,再见'),
        ("a.csv", 'sep=;\nid;TEXT;\r1;"你好,""朋友""";\r2;再见;\r'),
        ("a.tsv", 'text\tid\n你好,"朋友"\t1\n再见\t2\n'),
        ("a.jsonl", '\ufeff{"Text": "你好,\\"朋友\\""}\r\n\r\n{"score": NaN, "text": "\\u518d见"}'),
        ("a.log", '\ufeff你好,"朋友"\r再见'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert read(tmp_path, name, content) == ['你好,"朋友"', "再见"]


def test_csv_quoting_and_damage():
    content = b'text,n\n"a\r\nb",1\n"stray,2\nc,3\nd,4,5\n\xff,6\n"e",7\n"open,8\n'
    reasons = ["unbalanced quotes", "wrong number of fields", "not valid utf-8", "unbalanced quotes"]
    assert parse("a.csv", content) == (["a\r\nb", "c", "e"], reasons)
    assert parse("a.tsv", b'text\n"a" b\n"c\nd\n') == (['"a" b', '"c', "d"], [])


def test_big5_characters_that_end_in_a_backslash():
    assert parse("a.jsonl", '{"text": "成功"}'.encode("big5"), encoding="big5") == (["成功"], [])


def test_json_rejects():
    content = (
        b'{"text": "a"}\n{"text": null}\n[1]\n{"txt": "b"}\n{"text": {"c": 1}}\n{"text": "\\ud800"}\n{"text"'
    )
    texts, reasons = parse("a.jsonl", content)
    assert texts == ["a", None]
    assert [reason[:10] for reason in reasons] == [
        "not a JSON",
        "no text fi",
        "text field",
        "not a JSON",
        "not a JSON",
    ]


def test_a_record_past_the_limit_is_rejected_alone(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 16)
    for module in (streams, lines):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 100)
    assert parse("a.txt", b"a\n" + b"b" * 100 + b"\n" + b"c" * 9000 + b"\nd") == (
        ["a", "b" * 100, "d"],
        ["longer than 64 MB"],
    )


def archive(kind):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr("a.txt", "你好")
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as file:
            file.addfile(tarfile.TarInfo("a.txt"))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "你好".encode("utf-16"), "UTF-16"),
        ("a.txt", "hello, world".encode("utf-16-le"), "UTF-16"),
        ("a.txt", "你好".encode("gbk"), "--encoding gb18030"),
        ("a.txt.xz", lzma.compress(b"a"), "xz"),
        ("part-0.json.snappy", b"{}", "snappy"),
        ("a.zip", archive("zip"), "zip"),
        ("a.tar.gz", archive("tar"), "tar"),
        ("a.txt", gzip.compress(b"a"), "compressed"),
        ("a.txt.gz", gzip.compress(b"a\n" * 999)[:-6], "truncated"),
        ("a.txt.gz", b"plain text", "not the gzip"),
        ("a.csv", b"id,body\n1,a", "columns are: id, body"),
        ("a.csv", b"Reviews\n\nid,text\n1,a", "delete the rows above"),
        ("a.jsonl", b'{"body": "a"}', "fields are body.*--text-column"),
        ("a.parquet", b"nonsense", "as parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, name, content, cause):
    with pytest.raises(SegcoreError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "<s> 中央 电台 1/2 </s>\n<s> <s> 好\n"),
        ("a.txt", "19980101-01-001-001/m [中央/n 电台/n]nt 1/2/m\n好/a\n"),
        ("a.conllu", "# c\n1-2\tx\t_\n1\t中央\t_\n2\t电台\t_\n3\t1/2\t_\n\n1\t好\t_"),
    ],
)
def test_segmented_forms(tmp_path, name, content):
    assert [line.split() for line in read(tmp_path, name, content, segmented=True)] == [
        ["中央", "电台", "1/2"],
        ["好"],
    ]


def test_a_marker_inside_a_segmented_line_is_rejected():
    texts, reasons = parse("a.txt", b"a <s> b\n</s> a\na <s>\n<s>x y</s>\n<s> </s>\n", segmented=True)
    assert ([text.split() for text in texts], len(reasons)) == ([["<s>x", "y</s>"], []], 3)


@pytest.mark.parametrize("ending", ["", ".1", "-20260101", ".2026-01-01_13", ".1.gz", ".gz.1", ".bak", "~"])
def test_rotated_names_keep_their_format(tmp_path, ending):
    pack = gzip.compress if ".gz" in ending else bytes
    assert read(tmp_path, f"q.jsonl{ending}", pack('{"phone": 138, "text": "好"}'.encode())) == ["好"]
    assert read(tmp_path, f"q.CSV{ending}", pack("phone,text\n138,好".encode())) == ["好"]
    assert read(tmp_path, f"q.csv.txt{ending}", pack("138,好".encode())) == ["138,好"]


def test_json_lines_under_a_name_that_does_not_say_so(tmp_path):
    with pytest.raises(SegcoreError, match=r"part-00000 has a JSON object.*--input-format jsonl"):
        read(tmp_path, "part-00000", '{"text": "好"}\n' * 9)
    assert read(tmp_path, "part-00000", '{"text": "好"}', input_format="jsonl") == ["好"]


@pytest.mark.parametrize("apart", [1, 2, 50])
@pytest.mark.parametrize("form", ["{number}|{note}|好", "{note}|{number}|好", "好|{number}|{note}"])
def test_two_stray_quotes_do_not_swallow_the_rows_between(form, apart):
    notes = {3: '"好评', 3 + apart: '屏幕15"'}
    rows = [form.format(number=number, note=notes.get(number, "无")) for number in range(64)]
    content = "\n".join([form.format(number="id", note="note").replace("好", "text"), *rows])
    assert parse("a.tsv", content.replace("|", "\t").encode()) == (["好"] * 64, [])
    assert parse("a.csv", content.replace("|", ",").encode()) == (["好"] * 63, ["unbalanced quotes"])


@pytest.mark.parametrize("delimiter", ",\t")
def test_fields_of_several_lines_are_still_read(delimiter):
    texts, sheet = ["第一行\n第二行,还有", "a\nb,c\nd,e", 'a\n\n"b"\n', "a,b\nc"], io.StringIO()
    csv.writer(sheet, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert parse("a.csv" if delimiter == "," else "a.tsv", sheet.getvalue().encode()) == (texts, [])


@pytest.mark.parametrize("text_first", [False, True])
def test_a_sheet_that_a_csv_library_wrote_is_read_as_written(text_first):
    rng, sheet = random.Random(0), io.StringIO()
    phrases = ["涨了3倍", "共25人,很多", '他说"第1",对', "好,不好", "2027年,有5次", ""]
    texts = ["首行" + "\n".join(rng.choices(phrases, k=rng.randrange(1, 6))) for _ in range(2000)]
    rows = [("id", "text"), *enumerate(texts)]
    csv.writer(sheet).writerows(row[::-1] if text_first else row for row in rows)
    assert parse("a.csv", sheet.getvalue().encode()) == (texts, [])


def test_quotes_that_open_on_every_line_cost_linear_work(monkeypatch):
    lines_read, reader = [], csv.reader

    def counting_reader(lines, **options):
        return reader((lines_read.append(line) or line for line in lines), **options)

    monkeypatch.setattr(csv, "reader", counting_reader)
    assert parse("a.tsv", ("id\tnote\ttext\n" + '1\t屏幕15"\t"很好\n' * 2000).encode()) == (
        ['"很好'] * 2000,
        [],
    )
    assert len(lines_read) < 6 * 2000


def test_files_with_no_header(tmp_path):
    content = "\ufeff新款手机今天上市\t4\n很好\t5\n"
    for options in ({}, {"text_columns": ("1",)}):
        with pytest.raises(SegcoreError, match=r"--no-header.*--text-column 1"):
            read(tmp_path, "a.tsv", content, **options)
    for name, delimiter in (("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";")):
        found = read(tmp_path, name, content.replace("\t", delimiter), header=False, text_columns=("1",))
        assert found == ["新款手机今天上市", "很好"]
    assert read(tmp_path, "a.csv", "甲;乙\n丙\n", header=False) == ["甲;乙", "丙"]
    with pytest.raises(SegcoreError, match="one from 1 to 2"):
        read(tmp_path, "a.tsv", content, header=False, text_columns=("3",))


NESTED = [
    {
        "messages": [{"content": "甲"}, {"content": None}, {"content": "乙"}],
        "post": {"Text": "丙"},
        "a.b": "己",
    }
    | {"lines": ["丁", "", "戊"], "deep": [[{"x": ["庚"]}], [{"x": ["辛"]}]]},
    {"messages": [], "post": None, "a.b": None, "lines": None, "deep": None},
]


@pytest.mark.parametrize(
    ("paths", "text"),
    [
        (["messages.content"], "甲\n乙"),
        (["post.text"], "丙"),
        (["lines"], "丁\n戊"),
        (["a.b"], "己"),
        (["deep.x", "post.text"], "庚\n辛\n丙"),
    ],
)
def test_nested_fields_and_lists(tmp_path, paths, text):
    pq.write_table(pa.Table.from_pylist(NESTED), tmp_path / "b.parquet")
    forms = {
        "a.parquet": (tmp_path / "b.parquet").read_bytes(),
        "a.jsonl": "\n".join(map(json.dumps, NESTED)),
    }
    for name, content in forms.items():
        assert read(tmp_path, name, content, text_columns=tuple(paths)) == [text, None]
        for wrong in ("messages", "post.body", "lines.x"):
            with pytest.raises(SegcoreError, match="--text-column"):
                read(tmp_path, name, content, text_columns=(wrong,))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "big5"])
def test_json_arrays_and_objects_on_several_lines(tmp_path, monkeypatch, indent, encoding):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 13)
    monkeypatch.setattr("segcore_jobs.cluster.partitioning._FILE_COST_BYTES", 3)
    texts = sorted(["成功", 'a "],[" {\\', "\n"] * 5)
    objects = [{"text": text, "more": [{}, [1, 2]]} for text in texts]
    array = json.dumps(objects, indent=indent, ensure_ascii=False)
    for content in (
        array,
        "\n".join(json.dumps(each, indent=indent, ensure_ascii=False) for each in objects),
    ):
        assert read(tmp_path, "a.json", content.encode(encoding), encoding=encoding) == texts
        assert read_in_tasks(tmp_path, 4, encoding=encoding) == texts
    with pytest.raises(SegcoreError, match="ends in the middle"):
        read(tmp_path, "a.json", array[:-1].encode(encoding), encoding=encoding)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_a_file_s_format_is_decided_once(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 16)
    content = ("我们 学习\n" * 3000 + "我们/r 学习/v\n" * 50_000).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert read_in_tasks(tmp_path, 4, segmented=True) == read_in_tasks(tmp_path, 1, segmented=True)


def test_a_pattern_that_backtracks_without_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(cleaning, "_DROP_SECONDS", 0.2)
    line = "a" * 40 + "!"
    assert read(tmp_path, "a.txt", line, drop=(r"^(\w+\s?)+$",)) == [line]
    with pytest.raises(SegcoreError, match=r"--drop '\^\(a\|aa\)\+\$' takes too long"):
        read(tmp_path, "a.txt", "a" * 99 + "!", drop=("^(a|aa)+$",))


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ('<p class="a>b">图<b>书</b>馆&amp;&#x4e66;</p><script>if(a<b)x()</script><!-- c -->', "图书馆&书"),
        ('## 标题 **重点**[链接](https://a.org/x_(1) "t")![图](a.png)`码`', "标题 重点链接图码"),
        ("1 < 2, a*b, 3*4*5, &lt;p&gt; R&D x.org?a=1&copy=2", "1 < 2, a*b, 3*4*5, <p> R&D x.org?a=1&copy=2"),
        ("<td>甲</td><td>乙</td>丙<BR/>丁<img src=a.png alt='<图>'>", "甲 乙 丙 丁"),
        ("<doc><content>正文<o:p></o:p></content>", "<doc>正文"),
        ("<doc>", ""),
        ("<p>若x<y 而且 y>z</p>", "若x<y 而且 y>z"),
        ("> - *注意*，~~旧价~~ [![图](a.png)](/b)", "注意，旧价 图"),
    ],
)
def test_strip_markup(text, clean):
    assert strip_markup(pa.array([text, None])).to_pylist()[0].split() == clean.split()


@pytest.mark.parametrize(
    "text",
    [
        "若x<y 而且 价格很低 y>z则买入",
        "长*宽*高",
        "(长+宽)*高*2",
        "if a<b and c=1 or d>e",
        "List<String>和<三体>，<me@a.org>",
        "138****1234 和 139****5678",
        "2**3**4",
        "好吃~~下次还来~~",
        "[偷笑](真的)",
        ">5岁",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert strip_markup(pa.array([text])).to_pylist() == [text]


def test_a_web_page_is_stripped_whole_and_boilerplate_dropped(tmp_path):
    page = "<style>\np {}\n</style><div\nid=a 数据='>'>正文&nbsp*甲*</div>\n责任编辑：某某\n"
    found = read(tmp_path, "a.html", page, strip_markup=True, drop=("^责任编辑.*$",))
    assert found[0].split() == ["正文", "*甲*"]
