"""Why a monitored command failed."""

import json
import os
import signal
import sys

import pytest

from support.programs import wait_until

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


@pytest.fixture(autouse=True)
def in_own_folder(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Run:
    """A monitored command. `death` checks that its recording gives the same finding as its summary."""

    def __init__(self, gpuvane, folder, command, interval=0.05, **options):
        self.gpuvane = gpuvane
        self.folder = folder
        self.process = gpuvane.start(
            "monitor", "-i", interval, "-o", "r.gpv", "--summary", "s.json", "--", *command, **options
        )

    def wait_for(self, condition):
        """Returns once the summary of what has been recorded so far meets the condition."""

        def holds():
            result = self.gpuvane.run("report", "r.gpv", "--format", "json", status=None)
            return result.returncode == 0 and condition(json.loads(result.stdout))

        wait_until(holds)

    def do(self, *steps):
        self.process.write("".join(f"{step}\n" for step in (*steps, "print=done")))
        self.process.read_until(lambda line: line == "done")

    def death(self, status):
        assert self.process.finish().returncode == status
        live, recorded = (
            [finding for finding in summary["findings"] if finding["kind"] == "died"]
            for summary in (json.loads((self.folder / "s.json").read_text()), self.gpuvane.json("report", "r.gpv"))
        )
        assert live == recorded
        return live[0] if live else None


@pytest.fixture
def start(gpuvane, tmp_path):
    return lambda *command, **options: Run(gpuvane, tmp_path, command, **options)


@pytest.fixture
def log(tmp_path):
    with open(tmp_path / "log", "a") as file:
        yield file


def saw_command(summary):
    return any(process["of_command"] for gpu in summary["gpus"] for process in gpu["processes"])


def test_memory_that_was_taken_in_advance_is_no_evidence(sim, start):
    run = start(sim.workload_path, "alloc=77G", "load=90", "sleep=2", "exit=1")
    death = run.death(1)
    assert (death["cause"], death["severity"], death["signal"], death["last_error"]) == ("unknown", "info", None, None)
    assert "memory" not in death["message"] + death["evidence"] + death["advice"]


def test_the_message_in_a_redirected_stderr_is_evidence(sim, start, log):
    death = start(sim.workload_path, "alloc=60G", "load=90", "sleep=0.3", "alloc=30G", stderr=log).death(1)
    assert (death["cause"], death["severity"]) == ("gpu_oom", "critical")
    assert death["last_error"] == "workload: CUDA out of memory. Tried to allocate 30720 MiB"


def test_so_is_one_that_the_jobs_own_script_redirects(sim, start):
    run = start("sh", "-c", '"$0" alloc=60G stdin 2> own.log', sim.workload_path)
    run.wait_for(saw_command)
    run.process.write("alloc=30G\n")
    death = run.death(1)
    assert (death["cause"], death["gpu"]) == ("gpu_oom", 0)


def test_so_is_one_that_python_writes_before_its_buffered_stdout(start, tmp_path):
    (tmp_path / "train.py").write_text("print('step 4 loss 0.3')\nraise RuntimeError('CUDA out of memory')\n")
    with open("log", "w") as log:
        death = start("sh", "-c", '"$0" -E -m train >&2', sys.executable, stderr=log).death(1)
    assert (death["cause"], death["last_error"]) == ("gpu_oom", "RuntimeError: CUDA out of memory")


def test_a_leak_that_fills_the_card_needs_no_message(sim, start):
    death = start(sim.workload_path, "alloc=72G", "load=90", "leak=20G,8").death(1)
    assert (death["cause"], death["gpu"], death["last_error"]) == ("gpu_oom", 0, None)
    assert "probably" in death["message"]


def test_what_an_earlier_run_left_in_the_log_is_not_read(start, log):
    print(OUT_OF_MEMORY, file=log, flush=True)
    death = start("false", stderr=log).death(1)
    assert (death["cause"], death["last_error"]) == ("unknown", None)


def test_a_message_that_the_job_survived_is_no_evidence(start, log):
    script = f"import sys; print({OUT_OF_MEMORY!r}, file=sys.stderr); {{}}['lr']"
    death = start(sys.executable, "-c", script, stderr=log).death(1)
    assert (death["cause"], death["last_error"]) == ("unknown", "KeyError: 'lr'")


def test_the_job_keeps_the_file_as_its_stream(start, log, tmp_path):
    start("sh", "-c", "test -f /dev/stderr && echo file >&2; exit 1", stderr=log).death(1)
    assert (tmp_path / "log").read_text() == "file\n"


def test_a_hostile_error_stays_text(start, log):
    death = start("sh", "-c", r"printf 'ValueError: \033]0;x\007\377%0900d\n' 0 >&2; exit 1", stderr=log).death(1)
    assert death["last_error"].startswith("ValueError: \ufffd]0;x\ufffd\ufffd000")
    assert len(death["last_error"]) == 400


@pytest.mark.parametrize(("name", "words"), [("SEGV", "segmentation fault"), ("KILL", "kill"), ("BUS", "bus error")])
def test_a_signal_is_put_in_words(start, name, words):
    number = signal.Signals[f"SIG{name}"]
    death = start("sh", "-c", f"ulimit -c 0; kill -{name} $$").death(128 + number)
    assert (death["cause"], death["signal"], death["signal_name"]) == ("signal", number, f"SIG{name}")
    assert words in death["message"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_so_is_that_of_a_program_under_a_shell(start, log, shell):
    death = start(shell, "-c", "ulimit -c 0; sh -c 'kill -SEGV $$' || exit 1", stderr=log).death(1)
    assert (death["cause"], death["signal_name"]) == ("signal", "SIGSEGV")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_being_told_to_stop_is_no_death(sim, start, number):
    run = start(sim.workload_path, "alloc=1G", "stdin")
    run.do()
    run.process.signal(number)
    run.process.popen.wait(60)
    assert run.death(128 + number) is None


def test_a_clean_exit_is_no_death(start, log):
    assert start("echo", OUT_OF_MEMORY, stdout=log).death(0) is None


@pytest.mark.parametrize("kind", ["xid", "device_lost"])
def test_a_fault_of_the_jobs_card(sim, start, kind):
    run = start(sim.workload_path, "alloc=1G", "load=90", "stdin")
    run.wait_for(saw_command)
    if kind == "xid":
        sim.xid(31, gpu=0)
    else:
        sim.fault("lost", gpu=0)
    run.wait_for(lambda summary: kind in [finding["kind"] for finding in summary["findings"]])
    run.process.write("exit=1\n")
    death = run.death(1)
    assert (death["cause"], death["gpu"]) == ("gpu_fault", 0)
    assert ("Xid 31" if kind == "xid" else "was lost") in death["message"]


def test_a_card_that_is_lost_after_the_last_sample(sim, start):
    run = start(sim.workload_path, "alloc=1G", "stdin", interval=2)
    run.wait_for(saw_command)
    sim.fault("lost", gpu=0)
    run.process.write("exit=1\n")
    assert run.death(1)["cause"] == "gpu_fault"


@pytest.fixture
def count_oom_kill(tmp_path, monkeypatch):
    """Gives the job made-up cgroup files of both versions. Calling the result raises their count of OOM kills."""
    root = tmp_path / "root"
    (root / "sys/fs/cgroup/memory").mkdir(parents=True)
    for name in ["proc", "dev"]:
        (root / name).symlink_to(f"/{name}")
    for name in ["memory.events", "memory/memory.oom_control"]:
        (root / "sys/fs/cgroup" / name).symlink_to(tmp_path / "events")
    monkeypatch.setenv("GPUVANE_SYSROOT", str(root))

    def write(count):
        (tmp_path / "draft").write_text(f"oom_kill {count}\n")
        (tmp_path / "draft").replace(tmp_path / "events")

    write(3)
    return lambda: write(4)


def test_the_oom_killer_takes_a_worker_and_the_command_exits_with_1(sim, count_oom_kill, start, log):
    script = '"$0" alloc=1G hold & echo $!; wait $!; exit 1'
    run = start("bash", "-c", script, sim.workload_path, stderr=log)
    worker = int(run.process.read_line())
    run.wait_for(saw_command)
    count_oom_kill()
    os.kill(worker, signal.SIGKILL)
    death = run.death(1)
    assert (death["cause"], death["pid"]) == ("host_oom", worker)
    assert death["message"] == f"The job ran out of host memory: the kernel killed workload (pid {worker})"


def test_an_oom_kill_of_another_job_in_the_cgroup_is_no_evidence(sim, count_oom_kill, start):
    run = start(sim.workload_path, "alloc=1G", "stdin")
    run.wait_for(saw_command)
    count_oom_kill()
    run.process.write("exit=1\n")
    assert run.death(1)["cause"] == "unknown"


def test_a_sweep_does_not_enlarge_the_reservation_of_a_job_that_survived_the_message(gpuvane, no_stragglers):
    script = f"echo '{OUT_OF_MEMORY}'; echo KeyError: lr; exit 1"
    gpuvane.run("sweep", "--dir", "s", "--mem", "10G", "--", "sh", "-c", script, status=1)
    [job] = gpuvane.json("jobs", "s")["jobs"]
    assert (job["ending"], job["attempts"]) == ("exited", 1)


def test_a_sweep_enlarges_that_of_a_job_that_prints_more_after_the_message(gpuvane, no_stragglers):
    script = f"[ -e tried ] && exit; touch tried; echo '{OUT_OF_MEMORY}'; echo Saving checkpoint at step 120; exit 1"
    gpuvane.run("sweep", "--dir", "s", "--mem", "10G", "--", "sh", "-c", script)
    [job] = gpuvane.json("jobs", "s")["jobs"]
    assert (job["attempts"], job["claim_mib"]) == (2, 20480)
