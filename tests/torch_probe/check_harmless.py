"""Real PyTorch jobs give the same output and exit status with and without --probe. `make test-torch` runs this."""

import json
import shutil
from pathlib import Path

import pytest

from support.fake_frameworks import install_cuda_on_cpu

HERE = Path(__file__).resolve().parent
PYTHON = HERE.parents[1] / ".deps/torch/bin/python"
TORCHRUN = (
    *("-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"),
)
PATIENCE_S = 300

pytestmark = pytest.mark.quick_driver


def line_of(code):
    return next(n for n, line in enumerate((HERE / "job.py").read_text().splitlines(), 1) if code in line)


@pytest.fixture
def compare(sim, gpuvane, processes, tmp_path, monkeypatch, no_stragglers):
    """Returns the exit status and the summary of the run with the probe."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / "job.py", tmp_path)
    install_cuda_on_cpu(tmp_path / "site-packages")
    env = {
        "PYTHONPATH": tmp_path / "site-packages",
        "OMP_NUM_THREADS": 1,
        "GLOO_SOCKET_IFNAME": "lo",
        "FAKE_TORCH_CAPACITY_MIB": 1000,
    }

    def compare(*words):
        monitor = (gpuvane.path, "monitor", "--probe", "-i", 0.1, "--summary", "summary.json", "--")
        both = [processes.start(*before, PYTHON, *words, env=env) for before in ((), monitor)]
        bare, probed = (process.finish(timeout=PATIENCE_S) for process in both)
        assert len(bare.stdout.splitlines()) >= 7, bare.stderr
        assert (probed.returncode, probed.stdout) == (bare.returncode, bare.stdout)
        assert [line for line in probed.stderr.splitlines() if "gpuvane: " not in line] == bare.stderr.splitlines()
        return bare.returncode, json.loads(Path("summary.json").read_text())

    return compare


def death_in(summary):
    (finding,) = (finding for finding in summary["findings"] if finding["kind"] == "died")
    return finding


def test_spawned_workers_and_an_allocation_that_fails(compare):
    status, summary = compare("job.py", "spawn", "out_of_memory")
    assert status == 1
    assert death_in(summary)["cause"] == "gpu_oom"
    assert death_in(summary)["where"]["line"] == line_of("torch.zeros(1 << 20)")


def test_forked_workers_of_which_one_raises(compare):
    status, summary = compare("job.py", "fork", "bad_sample")
    assert status == 1
    assert "KeyError: 'no sample 30'" in death_in(summary)["last_error"]


def test_ranks_under_torchrun(compare):
    status, summary = compare(*TORCHRUN, "job.py", "fork", "normally")
    assert status == 0
    assert not summary["probe"]["problems"]
