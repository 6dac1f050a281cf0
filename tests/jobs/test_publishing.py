"""Crashes, full disks and races, around real refreshes."""

import errno
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from support.tables import counts, current_run, frequencies

from segcore_jobs.cli import main as cli
from segcore_jobs.nightly import building
from segcore_jobs.nightly.plan import Plan
from segcore_jobs.storage.local import LocalPlace

pytestmark = pytest.mark.spark

# Runs a command that is killed outright just before its nth change to the store.
KILLED = """
import os, signal, sys
from segcore_jobs.cli import main as cli
store, left = sys.argv[2], int(sys.argv[1])
def count_down(event, arguments):
    global left
    changes = event in ("os.link", "os.rename", "os.remove") or (event == "open" and "w" in str(arguments[1]))
    if changes and str(arguments[0]).startswith(store) and sys.argv[3] in str(arguments[:2]):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count_down)
sys.exit(cli.main(sys.argv[4:]))
"""


class Nightly:
    """A store of segmented text, whose dictionary is therefore its counts. Each night adds a line 好."""

    def __init__(self, segcore, folder):
        self.segcore, self.store, self.logs, self.nights = segcore, folder / "store", folder / "logs", 0
        self.arguments = [
            "refresh",
            str(self.logs),
            "--store",
            str(self.store),
            "--segmented",
            "--incremental",
        ]
        self.logs.mkdir()
        self.add_night()
        segcore(*self.arguments)

    def add_night(self):
        self.nights += 1
        (self.logs / f"{self.nights}.txt").write_text("好" + " " * self.nights + "\n")

    def killed(self, changes, named, *arguments):
        command = [sys.executable, "-c", KILLED, str(changes), str(self.store), named, *map(str, arguments)]
        return subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL

    def assert_whole_then_recover(self):
        either = [{"好": self.nights - 1}, {"好": self.nights}]
        run = current_run(self.store)
        assert counts(run) == frequencies(run / "dict.txt") in either
        assert frequencies(self.store / "dict.txt") in either
        self.segcore(*self.arguments)
        assert counts(current_run(self.store)) == frequencies(self.store / "dict.txt") == {"好": self.nights}


@pytest.fixture
def nightly(segcore, tmp_path):
    return Nightly(segcore, tmp_path)


@pytest.mark.parametrize("step", ["bigrams.parquet", "summary.json"])
def test_a_driver_killed_while_it_writes_the_run(nightly, step):
    nightly.add_night()
    assert nightly.killed(0, step, *nightly.arguments)
    nightly.assert_whole_then_recover()


def test_a_driver_killed_at_each_step_of_the_commit(nightly):
    """`promote` commits by the same code as `refresh`, and starts no JVM."""
    for changes in itertools.count():
        nightly.add_night()
        nightly.segcore(*nightly.arguments, "--stage", status=3)
        was_killed = nightly.killed(changes, "", "promote", nightly.store)
        nightly.assert_whole_then_recover()
        if not was_killed:
            break
    assert changes >= 5


def test_a_disk_that_fills_at_each_write(nightly, monkeypatch):
    write_bytes = Path.write_bytes
    for room in itertools.count():
        writes = itertools.count()

        def write_until_full(path, data, room=room, writes=writes):
            if path.is_relative_to(nightly.store) and next(writes) >= room:
                write_bytes(path, data[: len(data) // 2])
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
            return write_bytes(path, data)

        nightly.add_night()
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", write_until_full)
            result = nightly.segcore(*nightly.arguments, status=None)
        nightly.assert_whole_then_recover()
        if result.status == 0:
            break
        assert "No space left on device" in result.err and not list(nightly.store.rglob("*.tmp"))
    assert room >= 8


def test_a_real_full_disk(segcore, tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    try:
        nightly = Nightly(segcore, tmp_path)
        for free_pages in (0, 1, 4):
            nightly.add_night()
            (tmp_path / "ballast").write_bytes(bytes((os.statvfs(tmp_path).f_bavail - free_pages) * 4096))
            assert "No space left" in segcore(*nightly.arguments, status=1).err
            (tmp_path / "ballast").unlink()
            nightly.assert_whole_then_recover()
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_two_refreshes_race(nightly, monkeypatch, capfd):
    both_ready, create = threading.Barrier(2, timeout=300), LocalPlace.create

    def create_together(place, data):
        if place.name.endswith(".json"):
            both_ready.wait()
        return create(place, data)

    nightly.add_night()
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(LocalPlace, "create", create_together)
        assert sorted(pool.map(cli.main, [nightly.arguments] * 2)) == [0, 1]
    assert "Another run published generation 2" in capfd.readouterr().err
    assert (
        len(list((nightly.store / "runs").iterdir())) == len(list((nightly.store / "commits").iterdir())) == 2
    )
    assert counts(current_run(nightly.store)) == frequencies(nightly.store / "dict.txt") == {"好": 2}


def test_a_file_that_is_rewritten_during_the_run_is_not_recorded(nightly, monkeypatch):
    conclude = building.conclude

    def conclude_late(*arguments):
        (nightly.logs / "2.txt").write_text(" 好   \n")
        return conclude(*arguments)

    nightly.add_night()
    with monkeypatch.context() as patch:
        patch.setattr(building, "conclude", conclude_late)
        assert "2.txt changed" in nightly.segcore(*nightly.arguments, status=1).err
    nightly.assert_whole_then_recover()


@pytest.mark.parametrize("is_made", [True, False])
def test_two_counts_race_for_one_folder(segcore, tmp_path, monkeypatch, is_made):
    both_ready, filling, out = threading.Barrier(2, timeout=300), LocalPlace.filling, tmp_path / "out"

    def fill_together(place):
        both_ready.wait()
        return filling(place)

    (tmp_path / "a.txt").write_text("好 书\n")
    if is_made:
        out.mkdir()
    monkeypatch.setattr(LocalPlace, "filling", fill_together)
    with ThreadPoolExecutor(2) as pool:
        statuses = pool.map(
            cli.main, [["count", str(tmp_path / "a.txt"), "--segmented", "--out", str(out)]] * 2
        )
    assert sorted(statuses) == [0, 1]
    assert counts(out, column="probability") == {"好": 0.5, "书": 0.5}


def test_a_link_that_succeeds_and_reports_an_error(nightly, monkeypatch):
    link = os.link

    def link_as_nfs_may(source, target):
        link(source, target)
        raise FileExistsError(errno.EEXIST, "File exists")

    nightly.add_night()
    monkeypatch.setattr(os, "link", link_as_nfs_may)
    assert "generation 2" in nightly.segcore(*nightly.arguments).out
    assert counts(current_run(nightly.store)) == {"好": 2}


def test_a_disk_with_no_hard_links_is_found_before_the_count(nightly, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    nightly.add_night()
    monkeypatch.setattr(os, "link", refuse)
    error = nightly.segcore(*nightly.arguments, status=1).err
    assert "no hard links" in error and "Counting" not in error


def test_a_dictionary_that_breaks_an_invariant_is_not_published(nightly, monkeypatch):
    estimate = Plan.estimate

    def with_a_repeat(*arguments):
        sound = estimate(*arguments)
        return sound._replace(table=pa.concat_tables([sound.table] * 2))

    nightly.add_night()
    with monkeypatch.context() as patch:
        patch.setattr(Plan, "estimate", with_a_repeat)
        assert "好 more than once" in nightly.segcore(*nightly.arguments, status=1).err
    nightly.segcore("promote", nightly.store, status=1)
    nightly.assert_whole_then_recover()


def descendants(pid):
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return [(child, descendants(child)) for child in children]


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux's list of children")
@pytest.mark.parametrize("victim", ["jvm", "worker"])
def test_a_killed_worker_is_tried_again_and_a_killed_jvm_is_named(tmp_path, victim):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "a.txt").write_text("".join(f"好 书 {number}\n" for number in range(400_000)))
    command = [
        Path(sys.executable).with_name("segcore"),
        "refresh",
        "a.txt",
        "--segmented",
        "--store",
        "store",
    ]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    job = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True)
    assert job.stderr.readline().startswith("Counting")
    found = []
    while not found and job.poll() is None:
        time.sleep(0.05)
        found = [
            (jvm, worker)
            for jvm, daemons in descendants(job.pid)
            for _, workers in daemons
            for worker, _ in workers
        ]
    os.kill(found[0][victim == "worker"], signal.SIGKILL)
    error = job.communicate()[1]
    if victim == "worker":
        assert job.returncode == 0 and counts(current_run(tmp_path / "store"))["好"] == 400_000, error
    else:
        assert job.returncode == 1 and error.startswith("segcore: Spark's JVM was killed by signal 9")
        assert not list(tmp_path.glob("store/runs/*"))
    assert not list((tmp_path / "tmp").iterdir())
