"""Random lives of a log folder, against a model that knows which lines the tables should have."""

import gzip
import itertools
import os
import re
import shutil
from collections import Counter

import pytest
from support.nights import Nights
from support.tables import frequencies

from segcore_jobs.storage.local import LocalPlace

STEPS = 130
ACTIONS = {"append": 9, "add": 2, "rotate": 4, "compress": 2, "copy": 2, "move": 1, "restore": 1, "delete": 2}
ACTIONS |= {"refresh": 7, "kill": 1, "forget": 2, "ask_back": 1, "rollback": 1}  # by how often they come
SEEDS = int(os.environ.get("SEGCORE_TEST_SEEDS", 3))


class Killed(BaseException):
    pass


class World(Nights):
    """Every line is unique, so the model is sets of lines. Each method that is named in ACTIONS is a step."""

    def __init__(self, segcore, folder, seed, monkeypatch):
        super().__init__(segcore, folder, "--order", 3, "--keep", 99, seed=seed)
        self.monkeypatch, self.names, self.backups, self.outcomes = (
            monkeypatch,
            itertools.count(),
            [],
            Counter(),
        )
        self.history = [{}]  # by generation: the generation that counted each line
        self.forgotten, self.undone = {}, set()
        self.append()

    def files(self):
        return sorted(path for path in self.logs.rglob("*") if path.is_file() and path.stat().st_size)

    def read(self, path):
        return (gzip.open if path.suffix == ".gz" else open)(path, "rt").read().splitlines()

    def pick(self, live=False):
        return self.random.choice([path for path in self.files() if live or path.name != "a.log"] or [None])

    def free(self, like):
        folder = self.logs / self.random.choice(["", "archive"])
        folder.mkdir(exist_ok=True)
        return folder / f"{next(self.names)}.log{'.gz' * (like.suffix == '.gz')}"

    def append(self):
        self.write("a.log", self.lines(self.random.choice([1, 5, 60])), "a")

    def add(self):
        self.write(f"{next(self.names)}.log{self.random.choice(['', '.gz'])}")

    def rotate(self):
        if (live := self.logs / "a.log") in self.files():
            numbered = {int(path.name.split(".")[2]): path for path in self.logs.glob("a.log.*")}
            for number, path in sorted(numbered.items(), reverse=True):
                path.rename(path.with_name(f"a.log.{number + 1}{'.gz' * (path.suffix == '.gz')}"))
            self.random.choice([shutil.copy, os.rename])(live, self.logs / "a.log.1")
            live.write_bytes(b"")

    def compress(self):
        if (path := self.pick()) and path.suffix != ".gz":
            path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()

    def copy(self):
        if path := self.pick(live=True):
            self.backups.append((path, path.read_bytes()))
            self.random.choice([shutil.copy, shutil.copy2])(path, self.free(path))

    def move(self):
        if path := self.pick():
            shutil.copy(path, self.free(path))
            path.unlink()

    def restore(self):
        if self.backups:
            path, data = self.random.choice(self.backups)
            self.free(path).write_bytes(data)

    def delete(self):
        if len(self.files()) > 1 and (path := self.pick()):
            self.backups.append((path, path.read_bytes()))
            path.unlink()

    def new_lines(self):
        given = {line for path in self.files() for line in self.read(path)}
        return given - self.history[-1].keys() - self.forgotten.keys()

    def published(self, lines):
        self.history.append(self.history[-1] | dict.fromkeys(lines, len(self.history)))

    def refresh(self):
        new, result = self.new_lines(), self.night(status=None)
        self.outcomes[result.status] += 1
        if result.status == 1:  # the text that would tell has been deleted
            cause = re.search(r"segcore: (\S+) (has changed since|seems to be an earlier copy)", result.err)
            assert cause and cause[1] in map(str, self.files()), result.err
            os.remove(cause[1])
            return self.add()
        assert (result.status == 3) == bool(new & self.undone), result.out
        assert ("Nothing to do" in result.out) == (not new)
        if result.status == 3:
            self.run("promote")
        if new:
            self.published(new)

    def kill(self):
        """From some change to the store onwards, no change happens, as if the process had died."""
        changes, new = itertools.count(self.random.randrange(-22, 0)), self.new_lines()

        def fatal(method):
            def call(*arguments):
                if next(changes) >= 0:
                    raise Killed
                return method(*arguments)

            return call

        with self.monkeypatch.context() as patch:
            for name in ("replace", "create", "remove", "copy_to"):
                patch.setattr(LocalPlace, name, fatal(getattr(LocalPlace, name)))
            try:
                self.night(status=None)
            except Killed:
                self.outcomes["killed"] += 1
        if len(self.history) == len(list(self.store.glob("commits/0*.json"))):
            assert not new & self.undone
            self.published(new)
        if len(self.history) > 1:
            self.run("verify", "--repair")

    def forget(self):
        if not (counted := self.history[-1]):
            return
        generation = self.random.choice(sorted(set(counted.values())))
        lines, options = (
            {line for line in counted if counted[line] == generation},
            ["--generation", generation],
        )
        alone = [
            path
            for path in self.files()
            if re.fullmatch(r"\d+\.log.*", path.name) and len(self.read(path)) == 30
        ]
        if (path := self.random.choice([*alone, None])) and counted.keys() >= set(self.read(path)):
            lines, options = set(self.read(path)), ["--file", path]
        result = self.run("forget", *options, status=None)
        self.outcomes["forgot" if result.status == 0 else "refused"] += 1
        if result.status:
            assert re.search("has gone, so nothing was changed|all the text that the store has", result.err)
        else:
            self.history.append({line: number for line, number in counted.items() if line not in lines})
            self.forgotten |= dict.fromkeys(lines, options)

    def ask_back(self):
        by_file = [
            options for options in self.forgotten.values() if options[0] == "--file" and options[1].exists()
        ]
        if by_file:
            lines = set(self.read((options := self.random.choice(by_file))[1]))
            self.run("forget", *options, "--undo")
            self.forgotten = {line: each for line, each in self.forgotten.items() if line not in lines}
            self.undone -= lines

    def rollback(self):
        if len(self.history) > 2:
            target = self.random.randrange(max(1, len(self.history) - 4), len(self.history) - 1)
            if "restores" in self.run("rollback", "--to", target).out:
                self.undone |= self.history[-1].keys() - self.history[target].keys()
                self.history.append(self.history[target])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_tables_have_each_line_once(seed, segcore, tmp_path, monkeypatch):
    world = World(segcore, tmp_path, seed, monkeypatch)
    for action in world.random.choices(list(ACTIONS), list(ACTIONS.values()), k=STEPS):
        getattr(world, action)()
        if len(world.history) > 1:
            world.assert_has(list(world.history[-1]), order=3)
            assert (world.store / "dict.txt").read_bytes() == (world.current / "dict.txt").read_bytes()
    assert frequencies(world.store / "dict.txt").keys() == {
        word for line in world.history[-1] for word in line.split()
    }
    assert world.outcomes[0] > 4 * world.outcomes[1], world.outcomes
    world.run("verify")
