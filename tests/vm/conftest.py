"""A virtual machine with Debian's kernel. scripts/test_vm.sh makes its files and runs the check_*.py files here."""

import itertools
import json
import select
import subprocess
import time
from pathlib import Path

import pytest

from support.programs import Process

ROOT, ADA = 0, 1000  # the guest's init also has 1001, bob
SLOWEST_ANSWER_S = 300
TRAIN = Path(__file__).parent / "guest/train.py"
test_numbers = itertools.count()


class VirtualMachine(Process):
    """It has no network and no disk. Its first serial port is the kernel's console, and its second the agent's."""

    def __init__(self, files, console):
        self._console = console
        super().__init__(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-smp", 2, "-m", 768, "-nodefaults", "-no-reboot"),
                *("-display", "none", "-serial", f"file:{console}", "-serial", "stdio"),
                *("-kernel", files / "kernel", "-initrd", files / "initramfs"),
                *("-append", "console=ttyS0 quiet panic=-1 no_timer_check"),
            ]
        )

    def answer(self):
        line = select.select([self.popen.stdout], [], [], SLOWEST_ANSWER_S)[0] and self.read_line()
        assert line, f"the guest does not answer. Its console:\n{self._console.read_text()}"
        return line


class Guest:
    """One test's part of the machine: a folder, a simulated H100, and a cgroup for all that it starts."""

    MONITOR = "gpuvane monitor --quiet --summary summary.json"

    def __init__(self, machine):
        self._machine = machine
        name = f"test{next(test_numbers)}"
        self._folder = "/"
        self.cgroup = f"/sys/fs/cgroup/{name}"
        self._environment = {
            "PATH": "/bin:/usr/bin",
            "HOME": f"/tmp/{name}",
            "PYTHONPATH": "/opt/lib/site-packages",
            "GPUVANE_NVML_LIBRARY": "/opt/lib/libnvidia-ml.so.1",
            "GPUVANE_SIM_SCENARIO": f"/tmp/{name}/scenario.toml",
        }
        self.as_root(f"mkdir -m 777 /tmp/{name}")
        self._folder = f"/tmp/{name}"
        self.as_root(f"mkdir {self.cgroup} && echo '+cpu +memory' >{self.cgroup}/cgroup.subtree_control")
        self.as_root(f"mkdir {self.cgroup}/job {self.cgroup}/neighbour")
        self.as_root("""printf '[[gpu]]\\nmodel = "h100"\\n[realism]\\n' >scenario.toml""")
        self.set_ptrace_scope(1)

    def run(self, script, *, user=ADA, cgroup="job", status=0):
        """Runs a shell script to its end, and checks its exit status unless `status` is None."""
        request = {
            "script": script,
            "user": user,
            "cgroup": str(Path(self.cgroup, cgroup)),
            "folder": self._folder,
            "environment": self._environment,
        }
        self._machine.write(json.dumps(request) + "\n")
        result = subprocess.CompletedProcess(script, **json.loads(self._machine.answer()))
        assert status in (None, result.returncode), f"{script}: exit status {result.returncode}\n{result.stderr}"
        return result

    def json(self, script, **options):
        return json.loads(self.run(script, **options).stdout)

    def monitor(self, fault, flags="", **options):
        """The summary of train.py with that fault."""
        self.run(f"{self.MONITOR} {flags} -- python3 /opt/train.py {fault}", **options)
        return self.json("cat summary.json")

    def as_root(self, script):
        return self.run(script, user=ROOT, cgroup="/sys/fs/cgroup").stdout

    def set_ptrace_scope(self, scope):
        self.as_root(f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope")

    def counter(self, file, name):
        """From a file of names and numbers, whose path may be relative to the test's cgroup."""
        return int(dict(map(str.split, self.as_root(f"cat {Path(self.cgroup, file)}").splitlines()))[name])

    def wait_for(self, name):
        """The content of a file, once it has any."""
        deadline = time.monotonic() + SLOWEST_ANSWER_S
        while not (content := self.run(f"cat {name}", status=None).stdout):
            assert time.monotonic() < deadline, (
                f"timed out waiting for {name}\n{self.as_root('ps; tail messages || :')}"
            )
            time.sleep(0.5)
        return content


@pytest.fixture(scope="session")
def virtual_machine(build, tmp_path_factory):
    machine = VirtualMachine(build / "vm", tmp_path_factory.mktemp("vm") / "console")
    try:
        assert machine.answer() == "ready"
        yield machine
    finally:
        machine.kill()


@pytest.fixture
def guest(virtual_machine):
    """Yama's scope is 1, and scripts run as an ordinary user."""
    part = Guest(virtual_machine)
    yield part
    part.as_root(f"cd {part.cgroup}; echo 1 >cgroup.kill; while grep -q 'populated 1' cgroup.events; do sleep 1; done")


@pytest.fixture(scope="session")
def line_of():
    """The frame of the line in train.py that ends with a comment."""

    def find(comment, function):
        (line,) = [n for n, text in enumerate(TRAIN.read_text().splitlines(), 1) if text.endswith(f"# {comment}")]
        return {"file": "/opt/train.py", "line": line, "function": function}

    return find
