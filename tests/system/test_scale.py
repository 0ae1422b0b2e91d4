"""The loads of bench/scale, far too small to time, so that they and the simulator keep up with the daemons."""

import os
import subprocess
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"


@pytest.mark.parametrize("load", ["completions", "idle", "running"])
def test_a_load_does_its_work(load):
    build = Path(os.environ.get("KUNTUR_BIN", BENCH.parent / "build" / "bin")).parent
    command = [BENCH / "scale", "--build", build, "--share", "0.002", "--no-targets", load]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "at 0.002 of its size" in result.stdout
