"""Fixtures for the tests that drive the built programs from outside."""

import contextlib
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.machine import Machine
from support.programs import Gpuvane, Processes
from support.simulator import Simulator, is_sanitized

ROOT = Path(__file__).resolve().parent.parent
NEEDS_CAPTURES = bool(os.environ.get("GPUVANE_NEED_CAPTURES"))

# A shell's `&` or nohup has these ignored, and the programs under test would inherit that.
for ignored in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(ignored) == signal.SIG_IGN:
        signal.signal(ignored, lambda number, frame: None)


@pytest.fixture(scope="session")
def build():
    return ROOT / os.environ.get("GPUVANE_BUILD", "build")


@pytest.fixture(scope="session")
def compiler():
    """The machine's own if it has one. That is usually older than ours, which is the harder case."""
    ours = re.search(r'CMAKE_CXX_COMPILER "(.*)"', (ROOT / ".deps/toolchain.cmake").read_text())[1]
    return shutil.which("g++") or ours


@pytest.fixture(autouse=True)
def release_only(request, build):
    if request.node.get_closest_marker("release_only") and is_sanitized(build):
        pytest.skip("runs only without sanitizers")


@pytest.fixture(scope="session")
def captures():
    """The folder of output captured on real machines. It is not part of the repository."""
    folder = ROOT / os.environ.get("GPUVANE_CAPTURES", "../shared/captures")
    if not folder.is_dir():
        if NEEDS_CAPTURES:
            pytest.fail(f"the captures are required, but {folder} is missing; set GPUVANE_CAPTURES")
        pytest.skip("no captures; set GPUVANE_CAPTURES")
    return folder


@pytest.fixture(scope="session")
def root_without_gpus():
    """This machine's processes and devices, but not its sysfs. Other users can read it too."""
    with tempfile.TemporaryDirectory(prefix="gpuvane-root-") as folder:
        os.chmod(folder, 0o755)
        for name in ["proc", "dev"]:
            os.symlink(f"/{name}", f"{folder}/{name}")
        yield Path(folder)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path, root_without_gpus):
    """Keeps the user's settings, state and real GPUs out of every test."""
    for name in [name for name in os.environ if name.startswith(("GPUVANE_", "CUDA_", "SLURM_", "NO_COLOR"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GPUVANE_NVML_LIBRARY", str(tmp_path / "absent" / "libnvidia-ml.so.1"))
    monkeypatch.setenv("GPUVANE_DCMI_LIBRARY", str(tmp_path / "absent" / "libdcmi.so"))
    monkeypatch.setenv("GPUVANE_SYSROOT", str(root_without_gpus))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("GPUVANE_LEASE_DIR", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture(autouse=True)
def plain_crashes(monkeypatch):
    """Lets SIGSEGV end a sanitized program at once. Tests cause it on purpose, and a report of it can deadlock."""
    for name in ["ASAN_OPTIONS", "TSAN_OPTIONS"]:
        monkeypatch.setenv(name, "handle_segv=0:" + os.environ.get(name, ""))
    # ThreadSanitizer would otherwise hold up the exit of any process that still has a thread by a second.
    monkeypatch.setenv("TSAN_OPTIONS", "atexit_sleep_ms=0:" + os.environ["TSAN_OPTIONS"])


@pytest.fixture
def processes():
    """Starts programs in the background, and kills them and their process groups when the test ends."""
    started = Processes()
    yield started
    started.kill_all()


@pytest.fixture
def no_stragglers(tmp_path, isolated_environment):
    """Keepers, holds and detached sweeps leave the test's process groups, but keep its environment."""
    yield
    mark = f"XDG_STATE_HOME={tmp_path / 'state'}".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            if mark in environment.read().split(b"\0"):
                os.kill(int(pid), signal.SIGKILL)


@pytest.fixture
def gpuvane(build, processes):
    return Gpuvane(build / "gpuvane", processes)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty tree in place of /sys, /proc and /dev."""
    monkeypatch.setenv("GPUVANE_SYSROOT", str(tmp_path / "machine"))
    return Machine(tmp_path / "machine")


@pytest.fixture
def sim(request, build, processes, monkeypatch):
    """One simulated H100, until the test loads other cards."""
    # Unlike tmp_path, this folder can be read by the other users that a test may run workloads as.
    folder = Path(tempfile.mkdtemp(prefix="gpuvane-sim-"))
    folder.chmod(0o755)
    # The compatibility tests are kept as they were released, so they cannot be given the mark.
    is_quick = request.node.get_closest_marker("quick_driver") is not None or "compatibility" in request.path.parts
    simulator = Simulator(build, folder, processes, monkeypatch.setenv, is_quick=is_quick)
    simulator.load("h100")
    yield simulator
    processes.kill_all()
    shutil.rmtree(folder)


@pytest.fixture
def everyones(sim, gpuvane, monkeypatch, processes):
    """A folder with the programs, which other users can run even if they may not enter the checkout."""
    folder = sim.scenario_path.parent
    for path in (gpuvane.path, sim.workload_path, sim.library):
        shutil.copy(path, folder)
    monkeypatch.setenv("GPUVANE_NVML_LIBRARY", str(folder / sim.library.name))
    monkeypatch.setenv("GPUVANE_LEASE_DIR", str(folder))
    another = 54321 if os.getuid() == 0 else None
    if "error while loading" in processes.run(folder / "gpuvane", "--version", user=another, cwd="/").stderr:
        pytest.skip("other users cannot read the sanitizer's libraries")
    return folder
