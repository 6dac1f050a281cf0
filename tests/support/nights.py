"""A folder of logs and an incremental store of segmented text, whose tables a Counter can check."""

import gzip
import itertools
import json
import random
from collections import Counter

from support.tables import counts, current_run

WORDS = (
    "我们",
    "学习",
    "图书馆",
    "发展",
    "经济",
    "今天",
    "天气",
    "很",
    "好",
    "的",
    "了",
    "在",
    "新闻",
    "城市",
)


def expected(lines, order=2):
    """The tables for some lines of segmented text: words, their documents, bigrams and perhaps trigrams."""
    sentences = [line.split() for line in lines if line.strip()]
    tables = [Counter(itertools.chain(*sentences)), Counter(itertools.chain(*map(set, sentences)))]
    for size in range(2, order + 1):
        padded = (["<s>"] * (size - 1) + words + ["</s>"] for words in sentences)
        tables.append(
            Counter(tuple(row[at : at + size]) for row in padded for at in range(len(row) - size + 1))
        )
    return tables


def tables(run, order=2):
    found = [counts(run), counts(run, column="documents")]
    return found + [counts(run, table) for table in ("bigrams", "trigrams")[: order - 1]]


class Nights:
    def __init__(self, segcore, folder, *options, seed=0):
        self.segcore, self.logs, self.store = segcore, folder / "logs", folder / "store"
        self.options, self.random, self._serials = options, random.Random(seed), itertools.count()
        self.logs.mkdir()

    def lines(self, count=30):
        """Lines that no other call gives."""
        return [
            " ".join([*self.random.choices(WORDS, k=5), f"第{next(self._serials)}条"]) for _ in range(count)
        ]

    def write(self, name, lines=None, mode="w"):
        """Write lines, by default new ones, and return them. A name that ends .gz is compressed."""
        lines, path = self.lines() if lines is None else lines, self.logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with (gzip.open if name.endswith(".gz") else open)(path, f"{mode}t") as file:
            file.writelines(f"{line}\n" for line in lines)
        return lines

    def append(self, name, lines=None):
        return self.write(name, lines, "a")

    def night(self, *options, status=0, source=None):
        arguments = ["--store", self.store, "--segmented", "--incremental", *self.options, *options]
        return self.segcore("refresh", source or self.logs, *arguments, status=status)

    def run(self, command, *options, status=0):
        return self.segcore(command, self.store, *options, status=status)

    @property
    def generation(self):
        return json.loads(self.run("status", "--json").out)["generation"]

    @property
    def current(self):
        return current_run(self.store)

    def assert_has(self, lines, order=2):
        assert tables(self.current, order) == expected(lines, order)
        totals = json.loads((self.current / "summary.json").read_text())["totals"]
        sizes = (
            len(lines),
            sum(len(line.split()) for line in lines),
            sum(len(line.encode()) for line in lines),
        )
        assert (totals["records"], totals["tokens"], totals["bytes"]) == sizes
