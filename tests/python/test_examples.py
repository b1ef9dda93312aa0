import fcntl
import os
import pty
import re
import select
import shlex
import shutil
import struct
import sys
import tempfile
import termios
from pathlib import Path

import pytest

from support.machine import Machine
from support.programs import wait_until
from support.simulator import CONTEXT_MIB

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
GLANCES = ROOT / ".deps/glances"


def test_the_training_loop_has_its_phases(sim, gpuvane, processes, tmp_path):
    sim.workload("alloc=10G", "load=100")
    printed = processes.run(sys.executable, EXAMPLES / "python/training_phases.py", tmp_path / "run.gpv").stdout
    assert "train: 3 times" in printed
    phases = {phase["name"]: phase for phase in gpuvane.json("report", tmp_path / "run.gpv")["phases"]}
    assert (phases["train"]["times"], phases["eval"]["times"]) == (3, 3)
    assert phases["train"]["duration_s"] >= 0.6
    assert phases["train"]["gpus"][0]["max_memory_used_mib"] == 10240 + CONTEXT_MIB


def test_the_pytest_check_fails_on_a_leak_and_only_then(sim, processes, tmp_path):
    def check(step):
        job = shlex.join([str(sim.workload_path), "alloc=10G", "load=30", step])
        options = ["-q", "--tb=line", "-p", "no:cacheprovider", "--rootdir", tmp_path]
        return processes.start(
            sys.executable, "-m", "pytest", *options, EXAMPLES / "python/test_no_leak.py", env={"JOB": job}
        )

    # All on one card at once: the healthy job must not be blamed for its neighbour.
    leaky, healthy, brief = (run.finish() for run in [check("leak=20G,11s"), check("sleep=11"), check("sleep=0.2")])
    assert (leaky.returncode, healthy.returncode, brief.returncode) == (1, 0, 1), healthy.stdout
    assert "'memory_leak' tripped" in leaky.stdout
    assert "too short to judge" in brief.stdout


def test_the_dcgm_subclass_reports_heat_and_xid_errors(sim, processes):
    sim.load("h100", {"model": "l40s", "utilization": 100})
    alerts = processes.start(sys.executable, "-m", "gpuvane.dcgm", EXAMPLES / "python/dcgm_alerts.py", 70, 10_000)
    assert alerts.read_line() == "GPU 1 (00000000:2B:00.0) is at 78 °C"
    sim.xid(79, gpu=0)
    assert alerts.read_until(lambda line: "°C" not in line) == "GPU 0 (00000000:18:00.0) raised Xid 79"


# Everything is loaded first, since the checkout may be closed to other users.
GLANCES_AS_NOBODY = """
import os, sys, glances, glances.standalone, gpuvane
if os.getuid() == 0:
    os.setgroups([]); os.setgid(54321); os.setuid(54321)
glances.main()
"""


def test_glances_shows_an_intel_gpu_without_root(processes):
    if not (GLANCES / "installed").exists():
        pytest.skip("Glances is not installed; `make test` installs it")
    if os.getuid() == 0 and not all(folder.stat().st_mode & 0o001 for folder in GLANCES.resolve().parents):
        pytest.skip("other users cannot reach this checkout")
    with tempfile.TemporaryDirectory(prefix="gpuvane-glances-") as name:
        home = Path(name)
        shutil.copytree(EXAMPLES / "glances", home, dirs_exist_ok=True)
        home.chmod(0o777)
        machine = Machine(home / "machine")
        card = machine.add_card(0, "xe", "0000:03:00.0", "8086:E20B")
        machine.write({"freq0/act_freq": 2400, "gtidle/idle_residency_ms": 9}, card / "tile0/gt0")
        machine.add_client(100, "")

        def fdinfo(seconds):
            ticks = 1000 + int(seconds * 1000)
            lines = ["driver:\txe", "client-id:\t1", "pdev:\t0000:03:00.0"]
            lines += [f"cycles-vcs:\t{ticks * 75}", f"total-cycles-vcs:\t{ticks * 100}"]
            return {"proc/100/fdinfo/5": "\n".join(f"drm-{line}" for line in lines)}

        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        shown = bytearray()

        def shows(pattern):
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 65536))
            assert glances.popen.poll() is None, shown.decode(errors="replace")
            return re.search(pattern, re.sub(rb"\x1b(\[[0-9;?]*[A-Za-z]|\(B)", b" ", shown))

        # The flags repeat the configuration: nothing may reach the network.
        offline = ["--disable-check-update", "--disable-plugin", "cloud,ip,ports,containers,vms,gpu"]
        options = ["-C", home / "glances.conf", "-P", home / "plugins", "--time", 0.2, *offline]
        environment = {"HOME": home, "TERM": "xterm", "GPUVANE_SYSROOT": machine.root, "XDG_CACHE_HOME": home}
        with machine.running(fdinfo):
            streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
            glances = processes.start(
                GLANCES / "bin/python", "-c", GLANCES_AS_NOBODY, *options, env=environment, cwd=home, **streams
            )
            wait_until(lambda: shows(rb"(?s)GPU 0 Intel.*load +75%.*clock +2400 MHz"), "the GPU on Glances's screen")
            assert Path(f"/proc/{glances.pid}/status").read_text().split("Uid:")[1].split()[1] != "0"
            glances.kill()
