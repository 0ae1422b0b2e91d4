"""Many small files and few large ones, into a real job and out of it, on one host and between two."""

import os
import shutil
import time

from harness import Pool
from stage import Stage

SMALL_BYTES, LARGE_FILES, FILES_A_FOLDER = 4096, 2, 500


def fill(pool: Pool, name: str, files: int, size: int) -> None:
    block = min(size, 1 << 20)
    for number in range(files):
        with pool.write(f"{name}/{number // FILES_A_FOLDER}/{number}", b"").open("wb") as file:
            file.writelines(os.urandom(block) for _ in range(size // block))
    pool.run("sync", "--file-system", ".")


def there_and_back(pool: Pool, name: str, machine: str) -> tuple[float, float]:
    """The job renames its input, so that all of it returns. Gives the seconds until it began, and after that."""
    pool.script("job", f"mv {name} back && date +%s.%N")
    description = f"""
        executable = job
        should_transfer_files = YES
        transfer_input_files = {name}
        transfer_output_files = back
        output = began
        log = {name}-{machine}.log
        requirements = Machine == "{machine}"
        queue"""
    submitted = time.time()
    pool.submit(description)
    pool.run("condor_wait", f"{name}-{machine}.log", timeout=600)
    ended, began = time.time(), float(pool.read("began"))
    pool.run("diff", "--recursive", "--brief", name, "back", timeout=600)
    shutil.rmtree(pool.path("back"))
    return began - submitted, ended - began


def run(stage: Stage) -> None:
    pool, small, megabytes = stage.pool, stage.sized(20_000), stage.sized(500)
    pool.main.configure("DAEMON_LIST = $(DAEMON_LIST) STARTD")
    pool.start()
    pool.add_machine("other")
    kinds = (("small", small, SMALL_BYTES, "4 KiB", small, "files/s"),
             ("large", LARGE_FILES, megabytes << 20, f"{megabytes} MiB", LARGE_FILES * megabytes, "MiB/s"))
    for name, files, size, each, amount, unit in kinds:
        fill(pool, name, files, size)
        for machine, where in (("main", "on one host"), ("other", "between hosts")):
            for way, seconds in zip(("in", "out"), there_and_back(pool, name, machine)):
                stage.figure(f"{files:,} files of {each} {way}, {where}", amount / seconds, unit)
