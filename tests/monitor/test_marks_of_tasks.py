"""The tasks of MPI and Slurm are ranks too, so a mark that each of them makes counts once."""

import json

import pytest


@pytest.mark.parametrize("variables", ["OMPI_COMM_WORLD_RANK=$n", "SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=$n"])
def test_a_mark_of_every_task_counts_once(sim, gpuvane, tmp_path, variables):
    sim.load("h100")
    job = f"for n in 0 1 2; do for name in a b a; do {variables} {gpuvane.path} mark $name; done & done; wait"
    summary = tmp_path / "summary.json"
    gpuvane.run("monitor", "--summary", summary, "--", "sh", "-c", job)
    times = {phase["name"]: phase["times"] for phase in json.loads(summary.read_text())["phases"]}
    assert (times["a"], times["b"]) == (2, 1)
