"""A test that fails when a job leaks GPU memory.

Usage: JOB="python train.py --steps 500" pytest test_no_leak.py
"""

import os
import shlex
import subprocess

import pytest

pytest_plugins = ["gpuvane.pytest_plugin"]  # in a larger suite, this goes into conftest.py


# A run that is too short to judge only warns. Here that must not pass for "no leak".
@pytest.mark.filterwarnings("error:.*too short to judge")
@pytest.mark.gpuvane("memory_leak", interval=0.02)
def test_the_job_does_not_leak() -> None:
    subprocess.run(shlex.split(os.environ["JOB"]), check=True)  # or call your own code
