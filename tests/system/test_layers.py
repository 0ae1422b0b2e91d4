"""scripts/check-includes finds each way of reaching up or across the table of folders."""

import subprocess
from pathlib import Path

import pytest

from harness import SOURCE

SCRIPT = SOURCE / "scripts" / "check-includes"
TREE = {
    "docs/architecture.md": "# A\n## Source\n| `low` | x |\n| `left`, `right` | y |\n",
    "src/low/open.h": "/* open.h: for all. */\n",
    "src/low/own.h": "/* own.h: Private to this\n * folder. */\n",
    "src/left/left.h": '#include <sys/stat.h>\n#include "low/open.h"\n',
    "src/right/right.h": "",
}


@pytest.mark.parametrize("name, text, said", [
    ("src/left/a.c", '#include "left/left.h"', ""),
    ("src/low/a.c", '#include "left/left.h"', "src/low/a.c includes from left"),
    ("src/left/deep/a.def", '  # include "right/right.h"', "includes from right"),
    ("src/left/a.c", "#include <right/right.h>", "includes from right"),
    ("src/left/a.c", '#include "low/../right/right.h"', "write its path from src/"),
    ("src/left/a.c", '#include "low/own.h"', "private"),
    ("src/left/CMakeLists.txt", "kuntur_module(left kuntur_low kuntur_right)", "links right"),
    ("src/new/a.c", "", "src/new has no row"),
])
def test_a_fault_is_named(tmp_path: Path, name: str, text: str, said: str) -> None:
    for path, contents in {**TREE, name: text}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(contents)
    result = subprocess.run([SCRIPT, tmp_path], capture_output=True, text=True)
    assert result.returncode == len(result.stderr.splitlines()) == bool(said)
    assert said in result.stderr
