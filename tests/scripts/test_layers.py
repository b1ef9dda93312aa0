"""The check of includes that `make lint` runs."""

import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "scripts/check_layers.py"
HEADERS = ["src/base/a.h", "src/engine/a.h", "src/tui/a.h", "src/cli/a.h", "sim/nvml/a.h", "tests/support/a.h"]

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize(
    ("source", "line", "complaint"),
    [
        ("src/report/x.cc", '#include "base/a.h"\n#include <vector>', ""),
        ("tests/x.cc", '#include "cli/a.h"', ""),
        ("src/base/x.h", '#include "engine/a.h"', "src/base/x.h:1: src/base may not include src/engine"),
        ("src/base/x.h", "#  include <engine/a.h>", "src/base may not include src/engine"),
        ("src/backends/amd/x.cc", '#include "../../engine/a.h"', "src/backends may not include src/engine"),
        ("src/report/x.cc", '#include "tui/a.h"', "src/report may not include src/tui"),
        ("src/recording/x.cc", '#include "engine/a.h"', "src/recording may not include src/engine"),
        ("python/native/x.cc", '#include "cli/a.h"', "python/native may not include src/cli"),
        ("include/gpuvane/x.h", '#include "base/a.h"', "include may not include src/base"),
        ("examples/cpp/x.cc", '#include "base/a.h"', "examples may not include src/base"),
        ("sim/nvml/x.cc", '#include "base/a.h"', "sim may not include src/base"),
        ("src/cli/x.cc", '#include "nvml/a.h"', "src/cli may not include sim"),
        ("src/cli/x.cc", '#include "support/a.h"', "src/cli may not include tests"),
        ("src/novel/x.cc", "", "src/novel/x.cc is in no layer"),
        ("novel/x.cc", "", "novel/x.cc is in no layer"),
        ("src/x.h", "", "src/x.h is in no layer"),
    ],
)
def test_an_include_against_the_layers_fails_it(processes, tmp_path, source, line, complaint):
    for name, text in {**dict.fromkeys(HEADERS, ""), source: line}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = processes.run(sys.executable, CHECK, tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == ((1, 1) if complaint else (0, 0))
    assert complaint in result.stderr
