"""The examples of the README, of docs/ and of --help."""

import gzip
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.manual import PAGES, ROOT, blocks_of, help_texts

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]

# That page holds the examples of --help.
WRITTEN_PAGES = [page for page in PAGES if page.name != "commands.md"]
each_page = pytest.mark.parametrize("page", WRITTEN_PAGES, ids=lambda page: page.name)

LOG = "index, utilization.gpu [%], memory.used [MiB]\n" + "0, 87 %, 40210 MiB\n" * 3
JOB = '#!/bin/sh\nexec "$WORKLOAD" alloc=1G compute=0.2\n'
# What the examples take a reader to have.
READERS_FILES = {
    "train.py": "import os\nos.execl('./train', 'train')\n",
    "script.py": "from DcgmReader import DcgmReader\nprint(DcgmReader().GetLatestGpuValuesAsFieldNameDict())\n",
    **dict.fromkeys(["train", "eval", "bench.sh", ".local/bin/torchrun"], JOB),
    "commands.txt": "./train\n" * 3,
    "gpu.csv": LOG,
    "bare.csv": "10:00:00,87,40210\n10:00:05,90,40210\n",
}
READERS_PYTHON = "train = evaluate = step = log = lambda *arguments: None\nbatches = range(3)\n"
READERS_CPP = "#include <iostream>\n{includes}int fail(const std::string&);\nint main() {{\n{body}}}\n"


def runnable(page, *languages):
    return [block for block in blocks_of(page) if block.language in languages and block.is_run]


def pages_with(*languages):
    pages = [page for page in WRITTEN_PAGES if runnable(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def script_of(block):
    return "".join(re.findall(r"^\$ (.*\n)", block.text, re.M)) if block.language == "console" else block.text


@pytest.fixture
def home(sim, build, tmp_path, monkeypatch, no_stragglers, page):
    """A reader's folder, on a machine with four GPUs."""
    sim.load(*["h100"] * 4)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{build}:{Path(sys.executable).parent}:{tmp_path}/.local/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))
    monkeypatch.setenv("WORKLOAD", str(sim.workload_path))
    for name, text in {**READERS_FILES, **{block.file: block.text for block in blocks_of(page) if block.file}}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    Path("gpu.log.gz").write_bytes(gzip.compress(LOG.encode()))
    Path("build").symlink_to(build)
    text = page.read_text()
    for name in set(re.findall(r"\w+\.gpv", text)) - set(re.findall(r'(?:-o |output=")(\w+\.gpv)', text)):
        shutil.copy(ROOT / "tests/compatibility/fixtures/recording-v1.gpv", name)


@pages_with("sh", "console")
def test_the_shell_examples_run_one_after_another(page, home, processes):
    script = "".join(map(script_of, runnable(page, "sh", "console")))
    result = processes.run("bash", "-eux", "-o", "pipefail", "-c", script, timeout=180)
    assert result.returncode == 0, result.stderr
    assert "is not an option" not in result.stderr
    for block in runnable(page, "console"):
        assert block.text.splitlines()[1] in result.stdout.splitlines()  # the rest depends on the GPU


@pages_with("python")
def test_the_python_examples_run_one_after_another(page, home, processes):
    source = READERS_PYTHON + "".join(block.text for block in runnable(page, "python"))
    result = processes.run(sys.executable, "-c", source)
    assert result.returncode == 0, result.stderr


@pages_with("cpp")
def test_the_cpp_examples_compile(page, compiler, processes):
    for block in runnable(page, "cpp"):
        includes, body = block.text.split("\n\n", 1)
        source = READERS_CPP.format(includes=includes + "\n", body=body)
        result = processes.run(compiler, "-std=c++17", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-", input=source)
        assert result.returncode == 0, result.stderr


@each_page
def test_every_other_block_is_data_or_says_why_it_is_not_run(page):
    for block in blocks_of(page):
        if block.language == "json":
            json.loads(block.text)
        elif block.is_run and not block.file:
            assert block.language in ("sh", "console", "python", "cpp", "text", ""), block.text
            assert block.language or not re.search(r"^(gpuvane|make) \S+( -|$)", block.text, re.M), block.text


# No program can be found here, so that the shell only splits the words.
CALL_LISTER = r"""
PATH=/nonexistent
command_not_found_handle() {
  while (($#)) && [[ $1 != gpuvane ]]; do shift; done
  if (($#)); then printf '%s\0' "${@:2}" $'\n' >>"$CALLS"; fi
}
"""


@pytest.fixture
def check_flags(gpuvane, processes, tmp_path):
    """Has the real parser read each call of gpuvane in a script, and runs none. Gives the calls."""

    def check(script):
        log = tmp_path / "calls"
        log.write_text("")
        processes.run("bash", "-c", CALL_LISTER + script, env={"CALLS": log}, cwd=tmp_path)
        calls = [call.split("\0")[:-1] for call in log.read_text().split("\n\0")[:-1]]
        for words in (words for words in calls if words != ["--version"]):
            end = words.index("--") if "--" in words else len(words)
            # The first word that the parser does not know is the one that it names.
            assert "take '--sentinel'" in gpuvane.run(*words[:end], "--sentinel", *words[end:], status=2).stderr, words
        return calls

    return check


def test_the_flag_check_finds_a_wrong_flag(check_flags):
    with pytest.raises(AssertionError, match="--wrong"):
        check_flags("srun gpuvane monitor --wrong -- true")


@each_page
def test_what_is_not_run_has_the_right_flags(page, check_flags):
    for block in blocks_of(page):
        if block.language == "sh" and not block.is_run:
            assert check_flags(block.text) or not re.search(r"^(srun )?gpuvane ", block.text, re.M)


def test_the_help_of_every_command_has_an_example_of_it_that_parses(gpuvane, check_flags):
    for command, text in help_texts(gpuvane).items():
        assert [command] in [words[:1] for words in check_flags(text.split("\nExamples:\n")[1])]
