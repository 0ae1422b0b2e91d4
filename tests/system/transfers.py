"""Jobs that move files, and what they leave behind."""

import re

TRANSFERS = "executable = job\nshould_transfer_files = YES\nlog = log\n"


def tree(pool):
    """The files in the job's directory, but for those of every test."""
    found = {str(path.relative_to(pool.dir)) for path in pool.dir.rglob("*") if path.is_file()}
    return found - {"job", "job.sub", "log"}


def events(pool, name="log"):
    return re.findall(r"^(\d{3}) \(", pool.read(name), re.M)


def run(pool, script, settings=""):
    pool.script("job", script)
    (ad,) = pool.wait_done(pool.submit(f"{TRANSFERS}{settings}\nqueue"))
    return ad


def spooled(pool):
    return sorted(path.name for path in pool.main.dir.glob("spool/users/*/[0-9]*"))
