import pytest

from support.disk import Disk
from support.shim import Shim
from support.simulator import is_sanitized


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch, no_stragglers):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scene(gpuvane, machine):
    """Adds cards of three vendors, and returns a function that prepares the files that a Use reads."""
    machine.write({"drm/card0/gt_act_freq_mhz": 300}, machine.add_card(0, "i915", "0000:00:02.0", "8086:A780"))
    machine.add_amd(1)

    def prepare(use, run=gpuvane.run):
        for recording in sorted({"run.gpv", "other.gpv"}.intersection(use.words)):
            run("monitor", "-n", 2, "-i", 0.01, "-o", recording, "--force")
        if "detached" in use.words:
            run("monitor", "--detach", "--name", "detached", status=None)
        if use.words[0] == "jobs":
            run("sweep", "--dir", "old", "--", "echo", "output")

    return prepare


@pytest.fixture
def disk(tmp_path):
    try:
        mounted = Disk(tmp_path / "disk")
    except OSError as error:
        pytest.skip(f"cannot mount a file system: {error}")
    yield mounted
    mounted.remove()


@pytest.fixture
def shim(build, tmp_path):
    if is_sanitized(build):
        pytest.skip("AddressSanitizer must be the first library")
    return Shim(build, tmp_path)
