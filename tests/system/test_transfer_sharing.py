"""What transfers share: a machine's cache of inputs, and the access point's turns."""

import fcntl
import hashlib
import os
import random
import time

import pytest

from harness import leased
from transfers import TRANSFERS

SIZE = 2 << 20


@pytest.fixture
def far(stopped_pool):
    """One turn each way, and a machine across TLS."""
    stopped_pool.main.configure(
        """
        DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD
        MAX_CONCURRENT_UPLOADS = 1
        MAX_CONCURRENT_DOWNLOADS = 1
        BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER = 1 MB
        """
    )
    stopped_pool.start()
    stopped_pool.node = stopped_pool.add_machine("node")
    return stopped_pool


def write_data(pool, name, seed):
    """Returns its digest. A file that has only just changed is not cached."""
    data = random.Random(seed).randbytes(SIZE)
    pool.write(name, data)
    time.sleep(0.05)
    return hashlib.md5(data).hexdigest()


def run_readers(pool, names, count):
    """Each job spoils its copies. Returns the digests that the jobs saw, and how many copies crossed the network."""
    pool.script("job", 'cat $(ls data*) | md5sum; for f in data*; do echo spoilt | dd of=$f conv=notrunc; done')
    settings = f'transfer_input_files = {names}\ntransfer_output_files = ""\noutput = out.$(Process)'
    ads = pool.wait_done(pool.submit(f"{TRANSFERS}{settings}\nqueue {count}"))
    crossed = sum(ad["TransferInputStats"]["CedarSizeBytesTotal"] for ad in ads) // SIZE
    return {pool.read(f"out.{proc}").split()[0] for proc in range(count)}, crossed


def test_a_shared_input_crosses_once_and_again_when_it_changes(far):
    digest = write_data(far, "data", 1)
    assert run_readers(far, "data", 12) == ({digest}, 1)
    assert run_readers(far, "data", 2) == ({digest}, 0)
    before = far.path("data").stat()
    digest = write_data(far, "data", 2)
    os.utime(far.path("data"), ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.05)
    assert run_readers(far, "data", 4) == ({digest}, 1)


def test_jobs_that_want_the_same_files_in_other_orders_do_not_wait_for_each_other(far):
    for seed in range(4):
        write_data(far, f"data{seed}", seed)
    names = ", ".join(f"data$INT(n{i})" for i in range(4))
    rotation = "".join(f"\nn{i} = ($(Process) + {i}) % 4" for i in range(4))
    digests, crossed = run_readers(far, names + rotation, 8)
    assert len(digests) == 1 and crossed == 4


def test_what_does_not_fit_in_the_cache_still_arrives(far):
    far.node.configure("INPUT_CACHE_SIZE = 1 MB")
    far.node.restart("execute")
    digest = write_data(far, "data", 1)
    assert run_readers(far, "data", 3) == ({digest}, 3)


def test_a_small_transfer_passes_large_ones_that_wait_for_their_turn(stopped_pool):
    pool = stopped_pool
    pool.main.configure("MAX_CONCURRENT_UPLOADS = 1\nBYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER = 1 MB")
    pool.start()
    pool.script("job", "true")
    large = f"{TRANSFERS}transfer_input_files = {{}}\nqueue"
    pool.write("free", bytes(SIZE))
    pool.write("hung", bytes(SIZE))
    first = pool.submit("hold = true\n" + large.format("hung"))
    with leased(pool.path("hung"), fcntl.F_WRLCK) as hung:
        pool.run("condor_release", first)
        pool.eventually(lambda: fcntl.fcntl(hung, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        second = pool.submit(large.format("free"))
        pool.eventually(lambda: pool.jobs(second)[0].get("TransferQueued"))
        pool.wait_done(pool.submit(f"{TRANSFERS}queue"))
        assert pool.jobs(second)[0]["TransferQueued"]
    assert [pool.wait_done(cluster)[0]["ExitCode"] for cluster in (first, second)] == [0, 0]


def test_large_outputs_take_turns_and_all_arrive(far):
    far.script("job", f"head -c {SIZE} /dev/zero >made.$1")
    far.wait_done(far.submit(f"{TRANSFERS}arguments = $(Process)\nqueue 8"))
    assert [path.stat().st_size for path in far.dir.glob("made.*")] == [SIZE] * 8
