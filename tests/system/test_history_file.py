"""The text file that HISTORY names."""

import fcntl
import re

import pytest

from harness import leased

pytestmark = pytest.mark.config("HISTORY = @ROOT@/work/books/history")
BANNER = re.compile(r'^\*\*\* Offset = (\d+) ClusterId = (\d+) ProcId = (\d+) Owner = ".+" CompletionDate = ', re.M)


@pytest.fixture
def books(stopped_pool):
    folder = stopped_pool.mkdir("books")
    stopped_pool.start()
    return folder


def finish(pool, count, more=""):
    """Removes so many held jobs, and returns their ids."""
    cluster = pool.submit(f"executable = /bin/true\nhold = true\n{more}\nqueue {count}")
    pool.run("condor_rm", cluster)
    pool.wait_done(cluster)
    return [(cluster, proc) for proc in range(count)]


def written(books):
    """The ids in all the files, oldest first."""
    try:
        text = "".join(file.read_text() for file in [*sorted(books.glob("history.*")), books / "history"])
    except FileNotFoundError:
        return None
    return [(int(cluster), int(proc)) for _, cluster, proc in BANNER.findall(text)]


def test_a_job_is_written_as_condor_history_shows_it(stopped_pool, books):
    pool = stopped_pool
    pool.wait_done(pool.submit("executable = /bin/false\nqueue"))
    pool.eventually(lambda: written(books), [(1, 0)])
    *attributes, banner = pool.read("books/history").splitlines()
    assert sorted(attributes) == sorted(filter(None, pool.lines("condor_history", "-long")))
    finish(pool, 1)
    pool.eventually(lambda: written(books), [(1, 0), (2, 0)])
    text = pool.read("books/history")
    assert [int(found[0]) for found in BANNER.findall(text)] == [0, text.index(banner)]
    assert pool.lines("condor_history", "-file", "books/history", "-af", "ClusterId", "JobStatus") == ["2 3", "1 4"]


@pytest.mark.config("MAX_HISTORY_LOG = 20000\nMAX_HISTORY_ROTATIONS = 3")
def test_rotation_keeps_the_newest_jobs_in_order(stopped_pool, books):
    stopped_pool.write("books/history_notes", "kept")
    jobs = finish(stopped_pool, 150)
    stopped_pool.eventually(lambda: (written(books) or [None])[-1], jobs[-1])
    kept = written(books)
    assert 15 < len(kept) < 150 and kept == jobs[-len(kept):]
    old = list(books.glob("history.*"))
    assert len(old) == 3 and all(re.fullmatch(r"history\.\d{8}T\d{6}", file.name) for file in old)
    assert all(file.stat().st_size <= 20000 for file in books.iterdir())
    assert stopped_pool.read("books/history_notes") == "kept"


@pytest.mark.parametrize("lost", [0, 10, 5000])
def test_a_crash_during_a_write_neither_loses_nor_doubles(stopped_pool, books, lost):
    pool, mark = stopped_pool, stopped_pool.main.dir / "spool" / "history_mark"
    jobs = finish(pool, 2)
    pool.eventually(lambda: written(books), jobs)
    pool.main.stop()
    earlier = mark.read_bytes()
    pool.start()
    jobs += finish(pool, 20)
    pool.eventually(lambda: written(books), jobs)
    pool.main.stop()
    whole = (books / "history").read_bytes()
    mark.write_bytes(earlier)
    pool.write("books/history", whole[:len(whole) - lost])
    pool.start()
    jobs += finish(pool, 1)
    pool.eventually(lambda: written(books), jobs)
    assert (books / "history").read_bytes().startswith(whole)


@pytest.mark.config("MAX_HISTORY_LOG = 30000\nMAX_HISTORY_ROTATIONS = 1000")
def test_kills_among_rotations(stopped_pool, books):
    jobs = []
    for _ in range(2):
        jobs += finish(stopped_pool, 600)
        stopped_pool.eventually(lambda: len(written(books) or []) > len(jobs) - 600)
        stopped_pool.restart("access")
    stopped_pool.eventually(lambda: written(books), jobs)


def test_no_attribute_can_pass_for_another_line(stopped_pool, books):
    forged = '*** Offset = 0 ClusterId = 9 ProcId = 9 Owner = \\"x\\" CompletionDate = 1'
    stopped_pool.submit("executable = /bin/true\nhold = true\nqueue")
    stopped_pool.run("condor_qedit", 1, "Note", f'"one\n{forged}"')
    stopped_pool.run("condor_rm", 1)
    stopped_pool.eventually(lambda: written(books), [(1, 0)])
    assert re.search(r'^Note = "one.+ Offset', stopped_pool.read("books/history"), re.M)


def test_a_file_that_others_replace_is_added_to(stopped_pool, books):
    jobs = finish(stopped_pool, 3)
    stopped_pool.eventually(lambda: written(books), jobs)
    for foreign in ("short", "long " * 5000):
        stopped_pool.write("books/history", foreign)
        jobs = finish(stopped_pool, 2)
        stopped_pool.eventually(lambda: written(books), jobs)
        assert stopped_pool.read("books/history").startswith(foreign + "\n")


@pytest.mark.config("MAX_HISTORY_JOBS = 1")
def test_jobs_wait_for_a_file_that_cannot_be_written(pool):
    jobs = finish(pool, 3) + finish(pool, 3)
    pool.eventually(lambda: "HISTORY: cannot write" in pool.main.log("SchedLog"))
    pool.eventually(lambda: len(pool.history()) < 6)
    books = pool.mkdir("books")
    pool.eventually(lambda: written(books), jobs)
    pool.eventually(lambda: len(pool.history()), 1)


def test_a_hung_file_stalls_neither_jobs_nor_a_stop(stopped_pool):
    pool, file = stopped_pool, stopped_pool.write("books/history", "")
    with leased(file, fcntl.F_RDLCK):
        pool.start()
        pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
        pool.main.stop()
    pool.start()
    pool.eventually(lambda: written(file.parent), [(1, 0)])
