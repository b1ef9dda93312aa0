"""The C++ API as a user gets it: installed, found with find_package, and linked into the example."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.quick_driver

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.release_only
def test_the_example_builds_against_the_installed_package_and_runs(sim, build, compiler, processes, tmp_path):
    def run(*command):
        result = processes.run(*command, timeout=300)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    options = {"PREFIX_PATH": prefix, "CXX_COMPILER": compiler, "CXX_FLAGS": "-Wall -Wextra -Werror"}
    example = tmp_path / "example"
    run(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "examples/cpp",
        "-B",
        example,
        *(f"-DCMAKE_{k}={v}" for k, v in options.items()),
    )
    run("cmake", "--build", example)

    sim.load("h100", "l40s")
    sim.fault("no_permission", gpu=1, function="nvmlDeviceGetPowerUsage")
    job = sim.workload("alloc=1G", "load=100")
    assert run(example / "gpu_power").splitlines() == [
        "GPU 0 is a NVIDIA H100 80GB HBM3",
        "GPU 1 is a NVIDIA L40S",
        f"GPU 0 runs workload, pid {job.pid}",
        *["GPU 0: 631.95 W", "GPU 1: no_permission"] * 5,
    ]
    assert "H100" in run(prefix / "bin/gpuvane")

    without = processes.run(example / "gpu_power", env={"GPUVANE_NVML_LIBRARY": tmp_path / "absent.so"})
    assert (without.returncode, without.stderr[:12]) == (1, "no GPU found")
