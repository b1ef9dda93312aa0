"""What `make dist` has left in dist/. That target runs this file; `make test` does not collect it."""

import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from support.installed import ROOT, SHARED_FILES, Installation, output_of, ties_to_this_machine

DIST = ROOT / "dist"
WHEELS = {"3.10": "cp310-cp310", "3.11": "cp311-cp311", "3.12": "cp312-abi3", "3.14": "cp312-abi3"}
ARCHIVES = ["*.tar.gz", *sorted({f"*-{tag}-*manylinux2014_*.whl" for tag in WHEELS.values()})]
HOLDERS = ["utfcpp", "Victor Zverovich", "Niels Lohmann", "Mark Gillard", "Meta Platforms", "Wenzel"]


def unpack(pattern, folder):
    (archive,) = DIST.glob(pattern)
    if archive.suffix == ".whl":
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return [path for path in folder.rglob("*") if path.is_file()]


def newer_symbols(binary):
    """The versions that it asks of its libraries, and that glibc 2.17 does not have."""
    versions = re.findall(r"Name: (\S+) +Flags", output_of("readelf", "--version-info", "--wide", binary))
    assert versions
    return [name for name in versions if not re.fullmatch(r"GLIBC_2\.(\d|1[0-7])(\.\d+)?", name)]


def paths_of_this_machine(file):
    places = {ROOT, (ROOT / ".deps").resolve(), Path.home(), Path(tempfile.gettempdir(), "pip-")}
    content = file.read_bytes()
    return [place for place in places if re.search(rb"(?<![\w.])" + re.escape(bytes(place)) + rb"[/\w]", content)]


@pytest.fixture
def old_loader():
    """Of glibc 2.17, with the rest of which it shares its folder."""
    (loader,) = (ROOT / ".deps").glob("*-conda-linux-gnu/sysroot/lib64/ld-2.17.so")
    return loader


def test_the_checks_can_fail():
    cmake = ROOT / ".deps/bin/cmake"
    assert any(tie.startswith("RPATH") for tie in ties_to_this_machine(cmake))
    assert "NEEDED libstdc++.so.6" in ties_to_this_machine(cmake)
    assert any(name.startswith("GLIBCXX") for name in newer_symbols(cmake))
    assert paths_of_this_machine(ROOT / ".deps/toolchain.cmake")


@pytest.mark.parametrize("pattern", ARCHIVES)
def test_it_needs_only_glibc_2_17_and_names_nothing_of_this_machine(pattern, tmp_path):
    files = unpack(pattern, tmp_path)
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) == (2 if pattern.endswith(".whl") else 1)
    for binary in binaries:
        assert ties_to_this_machine(binary) + newer_symbols(binary) == [], binary
    assert {file.name: found for file in files if (found := paths_of_this_machine(file))} == {}


@pytest.mark.parametrize("pattern", ARCHIVES)
def test_it_carries_the_licences(pattern, tmp_path):
    texts = {file.name: file for file in unpack(pattern, tmp_path)}
    assert texts["LICENSE"].read_text() == (ROOT / "LICENSE").read_text()
    assert [holder for holder in HOLDERS if holder not in texts["THIRD-PARTY-NOTICES"].read_text()] == []


@pytest.mark.parametrize("glibc", ["this", "2.17"])
def test_the_tarball_does_the_main_job(sim, processes, tmp_path, old_loader, glibc):
    files = unpack("*.tar.gz", tmp_path / "unpacked")
    (prefix,) = (tmp_path / "unpacked").iterdir()
    licences = ["share/doc/gpuvane/LICENSE", "share/doc/gpuvane/THIRD-PARTY-NOTICES"]
    assert {str(file.relative_to(prefix)) for file in files} == {"bin/gpuvane", *SHARED_FILES, *licences}
    loader = [old_loader, "--inhibit-cache", "--library-path", old_loader.parent] if glibc == "2.17" else []
    Installation(prefix, tmp_path, sim, processes, *loader).check_program()


@pytest.mark.parametrize("version", WHEELS)
def test_pip_takes_the_wheel_and_it_does_the_main_job_on_glibc_2_17(sim, processes, tmp_path, old_loader, version):
    home, venv = ROOT / f"build/dist/python{version}", tmp_path / "venv"
    output_of(home / "bin/python", "-m", "venv", "--without-pip", venv)
    pip = [home / "bin/python", "-m", "pip", "--python", venv / "bin/python"]
    assert WHEELS[version] in output_of(*pip, "install", "--no-index", "--find-links", DIST, "gpuvane")

    # Given as an argument to the old loader, Python crashes over its copy relocations. So a copy names that loader.
    (python := venv / "bin/python").unlink()
    shutil.copy(home / "bin/python", python)
    libraries = f"{old_loader.parent}:{home}/lib"
    output_of("patchelf", "--set-interpreter", old_loader, "--force-rpath", "--set-rpath", libraries, python)
    installed = Installation(venv, tmp_path, sim, processes)
    assert installed.run("python", "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.17\n"
    installed.check_program()
    installed.check_package()
