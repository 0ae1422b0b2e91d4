"""The loads of bench/scale, far too small to time, so that they and the simulator keep up with the daemons."""

import importlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PROGRAMS, SOURCE

BENCH = SOURCE / "bench"
BUILD = PROGRAMS.parent


@pytest.mark.parametrize("load", ["completions", "idle", "pool", "running"])
def test_a_load_does_its_work(load):
    command = [BENCH / "scale", "--build", BUILD, "--share", "0.002", "--no-targets", load]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "at 0.002 of its size" in result.stdout


def test_figures_that_wait_in_a_large_pool_arrive(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    root = Path(tempfile.mkdtemp(prefix="kuntur-scale."))
    stage = importlib.import_module("stage").Stage(root, BUILD, 1)
    pool = stage.pool
    try:
        pool.start()
        stage.fleet.prepare()
        stage.fleet.add([{"Start": "false"}] * 120)
        pool.add_machine("real")
        pool.submit("executable = /bin/sleep\narguments = 600\nqueue 2")
        for constraint, count in (("ResidentSetSize > 0 && TotalJobRunTime > 0", 2), ("size(ChildName) == 2", 1)):
            pool.eventually(lambda: len(pool.slots("-constraint", f'Machine == "real" && {constraint}')), count)
    finally:
        stage.finish()
        shutil.rmtree(root)
