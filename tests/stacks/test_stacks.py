"""`gpuvane stacks` on real interpreters. What is expected comes from the interpreter itself, and from py-spy."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import TIMEOUT_S, wait_until

PARKED = Path(__file__).with_name("parked.py")
PYTHONS = Path(__file__).resolve().parents[2] / ".deps/pythons"
NEEDS_PYTHONS = bool(os.environ.get("GPUVANE_NEED_PYTHONS"))
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]
SITUATIONS = [
    "generators",
    "coroutines",
    "handler",
    "recursion",
    "names",
    "specialized",
    "threads",
    "fork",
    "fork_from_thread",
]
ANOTHER_USER = 54321

pytestmark = pytest.mark.quick_driver
as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")


def installed(path):
    if not (PYTHONS / path).exists():
        (pytest.fail if NEEDS_PYTHONS else pytest.skip)("run `make pythons`")
    return PYTHONS / path


def parked(process):
    """The next report of parked.py, once that process waits."""
    report = json.loads(process.read_line())
    wait_until(lambda: Path(f"/proc/{report['pid']}/stat").read_text().rpartition(") ")[2][0] == "S")
    return report


@pytest.fixture
def park(processes):
    return lambda *command, **options: parked(processes.start(*command or (sys.executable, PARKED, "park"), **options))


def frames_of(gpuvane, pid, **options):
    (stack,) = gpuvane.json("stacks", pid, **options)["stacks"]
    assert stack["pid"] == pid
    return stack["frames"]


def as_our_frames(thread):
    """py-spy gives qualified names, and shows a frame of the interpreter's own that a traceback leaves out."""
    return [
        {"file": frame["filename"], "line": frame["line"], "function": frame["name"].rpartition(".")[2]}
        for frame in thread["frames"]
        if frame["filename"] != "__init__"
    ]


@pytest.mark.release_only
@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_are_those_that_python_and_py_spy_give(gpuvane, processes, park, version):
    python, py_spy = installed(f"{version}/bin/python"), installed("py-spy/bin/py-spy")
    for situation in SITUATIONS:
        job = park(python, PARKED, situation)
        frames = frames_of(gpuvane, job["pid"])
        assert frames == job["frames"][:256], situation
        if version.endswith("t"):  # py-spy cannot read it
            continue
        dump = processes.run(py_spy, "dump", "--nonblocking", "--full-filenames", "--json", "--pid", job["pid"])
        assert dump.returncode == 0, dump.stderr
        assert frames in [as_our_frames(thread)[:256] for thread in json.loads(dump.stdout)], situation


def test_debians_stripped_python(gpuvane, park):
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("no system Python")
    job = park("/usr/bin/python3", PARKED, "generators")
    assert frames_of(gpuvane, job["pid"]) == job["frames"]


@pytest.mark.release_only
@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_libpython_in_a_program_of_another_name(gpuvane, processes, park, compiler, tmp_path, version):
    library = installed(f"{version}/lib/libpython{version}.so")
    source = (
        'extern "C" int Py_BytesMain(int, char**); int main(int n, char** words) { return Py_BytesMain(n, words); }'
    )
    flags = [library, f"-Wl,-rpath,{library.parent}", "-Wl,--allow-shlib-undefined"]
    assert (
        processes.run(compiler, "-x", "c++", "-", "-x", "none", *flags, "-o", tmp_path / "host", input=source).stderr
        == ""
    )
    job = park(tmp_path / "host", PARKED, "names", env={"PYTHONHOME": PYTHONS / version})
    assert frames_of(gpuvane, job["pid"]) == job["frames"]


def test_a_renamed_and_deleted_interpreter(gpuvane, park, tmp_path):
    copy = shutil.copy(installed("3.11/bin/python"), tmp_path / "trainer")
    job = park(copy, PARKED, "park", env={"PYTHONHOME": PYTHONS / "3.11"})
    os.unlink(copy)
    assert frames_of(gpuvane, job["pid"]) == job["frames"]


def test_a_launcher_gives_its_ranks_with_equal_stacks_folded(gpuvane, processes):
    script = 'for rank in 2 0; do RANK=$rank "$@" park & done; RANK=1 "$@" recursion & sleep 600'
    launcher = processes.start("sh", "-c", script, "sh", sys.executable, PARKED, stdout=subprocess.DEVNULL)

    def ranks():
        stacks = json.loads(gpuvane.run("stacks", launcher.pid, "--format", "json", status=None).stdout)["stacks"]
        return [stack["frames"][0]["function"] for stack in stacks] == ["park"] * 3 and stacks

    stacks = wait_until(ranks)
    assert [stack["rank"] for stack in stacks] == [0, 1, 2]
    pids = [stack["pid"] for stack in stacks]
    lines = PARKED.read_text().splitlines()
    in_park, in_recursion = (lines.index(line) + 2 for line in ["def park():", "def recursion(depth=900):"])
    expected = (
        f"rank 1 (pid {pids[1]})\n"
        f"  {PARKED}:{in_park} in park\n"
        f"  {PARKED}:{in_recursion} in recursion (255 times)\n"
        "  (any further callers are left out)\n"
        "\n"
        f"2 processes: rank 0 (pid {pids[0]}), rank 2 (pid {pids[2]})\n"
        f"  {PARKED}:{in_park} in park\n"
        f"  {PARKED}:{len(lines)} in <module>\n"
    )
    wait_until(lambda: gpuvane.run("stacks", launcher.pid, pids[0]).stdout == expected)


def test_without_a_pid_it_reads_the_python_processes_on_gpus(gpuvane, sim, park):
    sim.skip_if_sanitized()
    sim.workload("alloc=1G")
    park()
    nothing = gpuvane.run("stacks")
    assert (nothing.stdout, "no Python process of yours" in nothing.stderr) == ("", True)

    sim.install_fake_cuda()
    code = "import fake_cuda, runpy, sys; fake_cuda.alloc(100); runpy.run_path(sys.argv.pop(1))"
    job = park(sys.executable, "-c", code, PARKED, "park")
    assert gpuvane.json("stacks") == {"schema": 1, "stacks": [{**job, "rank": None}], "unread": []}


def test_it_says_why_there_is_no_stack(gpuvane, processes, park):
    job, sleeper = park(), processes.start("sleep", 600)
    result = gpuvane.run("stacks", job["pid"], sleeper.pid, 2**30, "--format", "json", status=1)
    assert [stack["pid"] for stack in json.loads(result.stdout)["stacks"]] == [job["pid"]]
    assert [process["pid"] for process in json.loads(result.stdout)["unread"]] == [sleeper.pid, 2**30]
    assert f"pid {sleeper.pid}: neither it nor a process under it is running Python" in result.stderr
    assert f"pid {2**30}: there is no such process" in result.stderr
    assert "'12x' is not a pid" in gpuvane.run("stacks", "12x", status=2).stderr


@as_root
def test_another_users_process_is_refused(everyones, processes, park):
    result = processes.run(everyones / "gpuvane", "stacks", park()["pid"], user=ANOTHER_USER, cwd="/")
    assert (result.returncode, result.stdout) == (1, "")
    assert "it belongs to another user" in result.stderr


@pytest.fixture
def yama(build, tmp_path):
    """Returns the environment in which gpuvane can open no memory itself. `make test-vm` has the real thing."""

    def at_scope(scope):
        (tmp_path / "scope").write_text(f"{scope}\n")
        return {"LD_PRELOAD": build / "tests/stacks/libyama_shim.so", "GPUVANE_TEST_SCOPE": tmp_path / "scope"}

    return at_scope


@pytest.mark.release_only
@pytest.mark.parametrize("starter", ["monitor", "run"])
def test_the_gpuvane_that_started_a_job_opens_its_memory(gpuvane, sim, park, yama, no_stragglers, starter):
    job = park(gpuvane.path, starter, "--", sys.executable, PARKED, "fork")
    wait_until(lambda: gpuvane.run("stacks", job["pid"], env=yama(1), status=None).returncode == 0)
    assert frames_of(gpuvane, job["pid"], env=yama(1)) == job["frames"]


@pytest.mark.release_only
@pytest.mark.parametrize("starter", ["monitor", "run"])
def test_with_no_stacks_it_opens_nothing(gpuvane, sim, park, yama, no_stragglers, starter):
    job = park(gpuvane.path, starter, "--no-stacks", "--", sys.executable, PARKED, "park")
    assert "no gpuvane among them" in gpuvane.run("stacks", job["pid"], env=yama(1), status=1).stderr


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], ["--no-stacks"]])
def test_a_sweeps_keeper_opens_its_jobs_memory_unless_told_not_to(gpuvane, sim, yama, tmp_path, no_stragglers, options):
    gpuvane.start("sweep", "--dir", tmp_path / "s", *options, "--", sys.executable, PARKED, "park")
    log = wait_until(lambda: next((tmp_path / "s").glob("logs/*.log"), None))
    wait_until(lambda: log.read_text().endswith("\n"))
    job = json.loads(log.read_text())
    if options:
        assert "no gpuvane among them" in gpuvane.run("stacks", job["pid"], env=yama(1), status=1).stderr
    else:
        wait_until(lambda: gpuvane.run("stacks", job["pid"], env=yama(1), status=None).returncode == 0)
        wait_until(lambda: frames_of(gpuvane, job["pid"], env=yama(1)) == job["frames"])


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("scope", "advice"), [(1, "start the job with `gpuvane monitor"), (2, "only root may"), (3, "nobody may")]
)
def test_under_yama_it_says_what_to_do(gpuvane, park, yama, scope, advice):
    error = gpuvane.run("stacks", park()["pid"], env=yama(scope), status=1).stderr
    assert f"ptrace_scope is {scope}" in error
    assert advice in error


class Server:
    """A `gpuvane monitor` of the test's own, and the job that it started."""

    def __init__(self, process):
        self.process = process
        self.job = parked(process)["pid"]
        started = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()[19]
        self._name = f"\0gpuvane-memory-{process.pid}-{started}"
        wait_until(lambda: self._name[1:] in Path("/proc/net/unix").read_text() and self.ask_for(self.job))

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(TIMEOUT_S)
        client.connect(self._name)
        return client

    def ask(self, request):
        """The mode and the path of each descriptor that comes back."""
        answer = []
        with contextlib.suppress(ConnectionError), self.connect() as client:
            client.sendall(request)
            for descriptor in socket.recv_fds(client, 16, 4)[1]:
                link = f"/proc/self/fd/{descriptor}"
                answer.append((os.lstat(link).st_mode & 0o600, os.readlink(link)))
                os.close(descriptor)
        return answer

    def ask_for(self, pid):
        return self.ask(f"@memory\t{pid}\n".encode())


@pytest.fixture
def server(gpuvane, sim):
    return Server(gpuvane.start("monitor", "--", sys.executable, PARKED, "park"))


def test_only_a_descendants_memory_is_passed_on_and_only_for_reading(server, park):
    assert server.ask_for(server.job) == [(0o400, f"/proc/{server.job}/mem")]
    for pid in [server.process.pid, os.getpid(), park()["pid"], 0, -1, "self", ""]:
        assert server.ask_for(pid) == []


@as_root
def test_another_user_gets_no_descriptor(server):
    child = os.fork()
    if child == 0:
        try:
            os.setuid(ANOTHER_USER)
            os._exit(0 if server.ask_for(server.job) == [] else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert server.ask_for(server.job)


@pytest.mark.parametrize("namespace", [pytest.param(0x10000000, id="user"), pytest.param(0x20000000, id="pid")])
def test_a_process_in_another_namespace_gets_no_descriptor(server, namespace):
    refused, failed, cannot_unshare = 0, 1, 2
    child = os.fork()
    if child == 0:
        try:
            if ctypes.CDLL(None).unshare(namespace) != 0:
                os._exit(cannot_unshare)
            if os.fork() == 0:  # only children are in a new pid namespace
                os._exit(refused if server.ask_for(server.job) == [] else failed)
            os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        finally:
            os._exit(failed)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == cannot_unshare:
        pytest.skip("no right to make such a namespace")
    assert status == refused
    assert server.ask_for(server.job)


def test_bad_clients_hold_up_neither_others_nor_the_job(server):
    for request in [b"\n", b"@other\t1\n", b"\xff" * 10_000]:
        assert server.ask(request) == []
    with server.connect():
        assert server.ask_for(server.job)
    with server.connect():
        server.process.signal(signal.SIGTERM)
        assert server.process.finish().returncode == 128 + signal.SIGTERM
