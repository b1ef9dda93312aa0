from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def test_without_a_gpu_the_demo_says_so_and_names_the_planted_line(build, processes):
    lines = (SCRIPTS / "demo/train.py").read_text().splitlines()
    (planted,) = [number for number, text in enumerate(lines, 1) if "The planted fault" in text]
    result = processes.run(SCRIPTS / "demo.sh", build, timeout=60)
    assert result.returncode == 0, result.stderr
    assert "SIMULATED" in result.stderr
    assert "(starved)" in result.stdout
    assert "Cause: The data loader uses little CPU" in result.stdout
    assert f"train.py:{planted} in load_batch" in result.stdout
