"""Completion, typed into real shells."""

import os
import re
import shutil

import pytest

from support.manual import help_texts, options_in
from support.terminal import Terminal

pytestmark = pytest.mark.release_only

# Each finds the script as it would find an installed one, or else as the help says to load it.
SHELLS = {
    "bash": ("bash --norc", 'eval "$(gpuvane completion bash)"'),
    "zsh": ("zsh -f", "gpuvane completion zsh > _gpuvane; fpath+=$PWD; autoload compinit; compinit -u -D; bindkey -e"),
    "fish": ("fish --no-config", "gpuvane completion fish | source; set fish_autosuggestion_enabled 0"),
}
COMPLETED = {
    "gpuvane mon": "gpuvane monitor",
    "gpuvane --fo": "gpuvane --format",
    "gpuvane monitor -q --dur": "gpuvane monitor -q --duration",
    "gpuvane report --format h": "gpuvane report --format html",
    "gpuvane report --format=tr": "gpuvane report --format=trace",
    "gpuvane status --fields power_w,memory_te": "gpuvane status --fields power_w,memory_temperature_c",
    "gpuvane report --fail-on memory_l": "gpuvane report --fail-on memory_leak",
    "gpuvane report yester": "gpuvane report yesterday.gpv",
    "gpuvane monitor --output=yester": "gpuvane monitor --output=yesterday.gpv",
    "gpuvane sweep --dir ye": "gpuvane sweep --dir year/",
    "gpuvane jobs ca": "gpuvane jobs cancel",
    "gpuvane run --user roo": "gpuvane run --user root",
    "gpuvane run -- sha256s": "gpuvane run -- sha256sum",
    "gpuvane run -- cat yester": "gpuvane run -- cat yesterday.gpv",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(build, tmp_path, monkeypatch, shell):
    if not shutil.which(shell):
        pytest.skip(f"no {shell}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{build}:{os.environ['PATH']}")
    (tmp_path / "yesterday.gpv").touch()
    (tmp_path / "year").mkdir()
    start, load = SHELLS[shell]
    terminal = Terminal(tmp_path, width=200)
    try:
        terminal.enter(f"exec {start}")
        terminal.enter(f"{load}; printf 'set %s\\n' up")
        terminal.wait_for("^set up")
        for typed, completed in COMPLETED.items():
            terminal.type(f"{typed}\t")
            terminal.wait_for(re.escape(completed) + " *$")
            terminal.press("C-u", "C-l")
    finally:
        terminal.close()


def test_what_only_gpuvane_calls_or_refuses_is_not_offered(gpuvane):
    assert gpuvane.run("complete", "--", "update").stdout == "words\n"
    assert gpuvane.run("complete", "--", "export", "--kub").stdout == "words\n"


def test_the_choices_in_the_help_are_those_that_are_taken(gpuvane):
    checked = 0
    for command, text in help_texts(gpuvane).items():
        needs = {"compare": ["a", "b"], "bench": ["true"], "run": ["--", "true"], "sweep": ["--", "true"]}
        operands = needs.get(command, [])
        for _, name, value in options_in(text):
            if "|" in value and name != "--vendor":  # which takes the vendor of any DRM driver too
                refusal = gpuvane.run(command, name, "wrong", *operands, status=2).stderr
                assert set(re.search("one of (.*)", refusal)[1].split(", ")) == set(value.split("|")), (command, name)
                checked += 1
    assert checked >= 10
