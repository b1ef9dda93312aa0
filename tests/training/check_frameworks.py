"""gpuvane inside real torchrun, Lightning and Transformers, offline. `make test-torch` runs this."""

import csv
import json
import os
import socket
from pathlib import Path

import pytest

from support.fake_frameworks import install_cuda_on_cpu

pytestmark = pytest.mark.quick_driver

JOBS = Path(__file__).parent
PYTHON = JOBS.parents[1] / ".deps/torch/bin/python"
TORCHRUN = [PYTHON, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
ONE_NODE = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
TIMEOUT_S = 300


@pytest.fixture(autouse=True)
def training_machine(sim, build, tmp_path, monkeypatch, no_stragglers):
    sim.load({"model": "h100", "utilization": 70, "memory_mib": 9000})
    monkeypatch.chdir(tmp_path)
    install_cuda_on_cpu(tmp_path / "site-packages")
    for name, value in {
        "PYTHONPATH": f"{build / 'python'}:{tmp_path / 'site-packages'}",
        "HF_HUB_OFFLINE": 1,
        "HF_HOME": tmp_path / "hf",
        "OMP_NUM_THREADS": 1,
        "GLOO_SOCKET_IFNAME": "lo",
    }.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def report(gpuvane):
    def read(path):
        result = gpuvane.run("report", path, "--format", "json")
        assert result.stderr == ""  # it is whole
        return json.loads(result.stdout)

    return read


def succeed(process, input=None):
    result = process.finish(input, TIMEOUT_S)
    assert result.returncode == 0, result.stderr
    return result


def phases(summary):
    return {phase["name"]: phase["times"] for phase in summary["phases"] if phase["name"][0] != "("}


def held(summary):
    """What the probe saw in each process: the function of each line that held memory, and how much."""
    allocators = summary["probe"]["allocators"]
    return [[(line["function"], line["mib"]) for line in use["memory_lines"]] for use in allocators]


def logged(folder, key):
    """The steps and values of a figure in the file of Lightning's CSVLogger."""
    with open(f"{folder}/metrics.csv") as file:
        return [(int(row["step"]), float(row[key])) for row in csv.DictReader(file) if row.get(key)]


def test_two_nodes_of_torchrun_on_one_file_system(processes, report):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    common = [*TORCHRUN, "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={port}", "--nproc-per-node=2"]
    nodes = [processes.start(*common, f"--node-rank={node}", JOBS / "torchrun_job.py") for node in range(2)]
    printed = sorted(line for node in nodes for line in succeed(node).stdout.splitlines() if line.startswith("rank"))
    assert printed == [f"rank {rank}: {'run.gpv' if rank < 2 else 'run.node1.gpv'} 3" for rank in range(4)]
    first, second = report("run.gpv"), report("run.node1.gpv")
    assert (phases(first), phases(second)) == ({"train": 3, "save": 3}, {"train": 3})
    for summary, ranks in [(first, [0, 1]), (second, [2, 3])]:
        assert sorted(each["rank"] for each in summary["job"]["processes"] if each["role"] == "rank") == ranks


FIT_PHASES = {"setup": 1, "sanity_check": 1, "train": 2, "validate": 2}


def test_lightning(processes, report):
    result = succeed(processes.start(PYTHON, JOBS / "lightning_job.py", "lightning", "alone"))
    assert phases(report("run.gpv")) == FIT_PHASES
    assert held(report("run.gpv")) == [[("on_train_start", 64)]]
    assert phases(report("run.2.gpv")) == {"setup": 1, "test": 1}
    assert logged("log", "gpuvane/gpu0/utilization_percent") == [(step, 70) for step, _ in logged("log", "loss")]
    assert logged("log", "gpuvane/gpu0/max_memory_used_mib")[0] == (8, 9000)
    assert logged("log", "gpuvane/phases/train/times") == [(8, 2)]
    assert result.stderr.count("cannot log to BrokenLogger: no room") == 1

    assert "the exception came through" in result.stdout
    assert phases(report("failed.gpv")) == {"setup": 1, "train": 1}
    assert logged("failed", "gpuvane/findings/critical") == [(2, 0)]
    assert logged("failed", "gpuvane/findings/died") == [(2, 1)]
    (died,) = (finding for finding in report("failed.gpv")["findings"] if finding["kind"] == "died")
    assert (died["last_error"], died["where"]["function"]) == ('KeyError: "the user\'s own"', "training_step")
    assert "cannot record in run.gpv" in result.stderr
    assert logged("taken", "gpuvane/samples")
    assert "cannot monitor the GPUs" in result.stderr
    assert logged("no_gpu", "loss")


def test_pytorch_lightning_under_torchrun(processes, report):
    succeed(processes.start(*TORCHRUN, *ONE_NODE, JOBS / "lightning_job.py", "pytorch_lightning", "ranks"))
    assert [name for name in os.listdir() if name.endswith(".gpv")] == ["run.gpv"]
    assert phases(report("run.gpv")) == FIT_PHASES
    assert held(report("run.gpv")) == 2 * [[("on_train_start", 64)]]
    for rank in range(2):
        assert json.loads(Path(f"phases-{rank}.json").read_text()).items() >= FIT_PHASES.items()
    assert {value for _, value in logged("log", "gpuvane/gpu0/memory_used_mib")} == {9000}
    assert logged("log", "gpuvane/phases/validate/times") == [(8, 2)]


def test_hugging_faces_trainer(sim, processes, report, monkeypatch):
    monkeypatch.setattr("support.programs.TIMEOUT_S", TIMEOUT_S)
    job = processes.start(PYTHON, JOBS / "transformers_job.py")
    job.read_until(lambda line: line == "training")
    sim.xid(79)
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 20)
    result = succeed(job, "\n")

    # Steps 2, 4 and 6 evaluate, and steps 3 and 6 save.
    assert phases(report("run.gpv")) == {"train": 4, "eval": 3, "save": 2}
    assert held(report("run.gpv")) == [[("on_step_begin", 64)]]
    rows = json.loads(Path("log.json").read_text())

    def column(key):
        return [(row["step"], row[key]) for row in rows if key in row]

    assert column("gpuvane/gpu0/utilization_percent") == [(2, 70), (4, 70), (6, 70)]
    assert column("gpuvane/alerts/xid") == [(2, 1)]
    assert column("gpuvane/findings/xid") == [(6, 1)]
    assert "gpuvane: xid on GPU 0 (critical)" in result.stderr
    assert "gpuvane/" not in result.stdout
    history = json.loads(Path("out/trainer_state.json").read_text())["log_history"]
    assert [row["gpuvane/gpu0/max_memory_used_mib"] for row in history if "train_runtime" in row] == [9000]
