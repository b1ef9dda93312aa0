"""`pip install`, with the machine's own compiler. `make test-install` runs this file; `make test` does not collect it.

PYTHONS lists the interpreters to try in turn, separated by spaces.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.installed import ROOT, Installation, ties_to_this_machine

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()
BUILD_TIMEOUT_S = 1800


@pytest.fixture(autouse=True)
def users_path(monkeypatch):
    folders = [folder for folder in os.environ["PATH"].split(":") if not folder.endswith(".deps/bin")]
    monkeypatch.setenv("PATH", ":".join(folders))


@pytest.mark.parametrize(
    ("source", "python"), [(ROOT, PYTHONS[0]), (f"git+file://{ROOT}", PYTHONS[-1])], ids=["folder", "git"]
)
def test_pip_installs_the_package_and_the_program(sim, processes, tmp_path, source, python):
    venv = tmp_path / "venv"
    for command in ([python, "-m", "venv", venv], [venv / "bin/pip", "install", source]):
        result = processes.run(*command, timeout=BUILD_TIMEOUT_S, cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr

    installed = Installation(venv, tmp_path, sim, processes)
    assert [line.split()[0] for line in installed.run("pip", "freeze").splitlines()] == ["gpuvane"]
    installed.check_program()
    installed.check_package()
    (module,) = venv.glob("lib/python*/site-packages/gpuvane/*.so")
    assert ties_to_this_machine(venv / "bin/gpuvane") + ties_to_this_machine(module) == []


def test_without_the_libraries_or_conda_it_names_what_to_install(processes, tmp_path, monkeypatch):
    if Path("/usr/include/tl/expected.hpp").exists():
        pytest.skip("this machine has the libraries")
    processes.run(PYTHONS[0], "-m", "venv", tmp_path / "venv")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for variable in ("MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(variable, raising=False)
    if any(map(shutil.which, ["micromamba", "mamba", "conda"])):
        pytest.skip("a conda client is in /usr/bin")
    result = processes.run(tmp_path / "venv/bin/pip", "install", ROOT, timeout=BUILD_TIMEOUT_S)
    assert result.returncode != 0
    assert "apt install libexpected-dev libfmt-dev" in result.stderr
    assert "micromamba" in result.stderr
