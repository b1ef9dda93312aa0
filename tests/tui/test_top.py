"""The real binary in a real terminal."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from support.logs import gpu, write_log
from support.programs import wait_until
from support.simulator import CONTEXT_MIB
from support.terminal import Terminal


class Shell(Terminal):
    def top(self, program, *arguments):
        """Starts it in the foreground, and notes its pid and the terminal's modes before it."""
        self.enter("ulimit -c 0; stty -g > before")
        self.run("sh", "-c", 'echo $$ > pid; exec "$0" top "$@"', program, *arguments)
        self.wait_for(r"GPU NAME")
        self.pid = int((self.folder / "pid").read_text())

    def check_is_restored(self):
        """Returns the status of the last command."""
        wait_until(lambda: self.variable("alternate_on") == "0", "the main screen")
        self.enter('status=$?; stty -g > after; echo "status $status."')
        status = re.search(r"status (\d+)\.", self.wait_for(r"status \d+\."))[1]
        assert [self.variable(name) for name in ("cursor_flag", "wrap_flag", "mouse_any_flag")] == ["1", "1", "0"]
        assert (self.folder / "after").read_text() == (self.folder / "before").read_text()
        return int(status)


@pytest.fixture
def shell(sim, tmp_path):
    started = Shell(tmp_path)
    started.folder = tmp_path
    yield started
    started.close()


@pytest.fixture
def top(shell, gpuvane):
    def start(*arguments):
        shell.top(gpuvane.path, *(arguments or ["-i", "0.1"]))
        return shell

    return start


def test_it_shows_gpus_and_processes_as_they_change(sim, top):
    sim.load("h100", {"model": "l40s", "utilization": 40})
    job = sim.workload(f"alloc={10240 - CONTEXT_MIB}", "load=90", visible=0)
    screen = top()
    screen.wait_for(r"^ +0 H100 80GB +90% .* 10\.0/80 .*\n +1 L40S +40% ")
    screen.wait_for(rf"^ +0 +{job.pid} \S+ +10240 +10240 .* 90 +\d+ +\d+[sm] .*workload stdin")
    job.do("free=4G")
    screen.wait_for(rf"{job.pid} \S+ +6144 +10240 ")
    job.kill()
    screen.wait_for("No processes")
    screen.press("q")
    assert screen.check_is_restored() == 0


@pytest.mark.quick_driver
def test_ranks_fold_and_their_cpu_time_is_measured(sim, top, processes):
    idle, busy = processes.start("sleep", 100), processes.start("sh", "-c", "while :; do :; done")
    sim.load({"model": "h100", "process": [{"pid": idle.pid}, {"pid": busy.pid}]}, "h100")
    ranks = [sim.workload("alloc=1G", visible=index) for index in range(2)]
    screen = top()
    screen.resize(120, 24)
    screen.wait_for(rf"0,1 +{min(rank.pid for rank in ranks)} .* 2048 .* 2\u00d7 workload")
    screen.wait_for(r" [1-9]\d* +\d+[sm] +sh -c")
    screen.wait_for(r" 0 +\d+[sm] +sleep 100")


def test_keys_answer_while_a_gpu_hangs(sim, top):
    sim.load("h100", {"model": "h100", "utilization": 30})
    screen = top()
    sim.fault("hang", gpu=0)
    screen.wait_for(r"^ +0 H100 80GB +n/a .* STALE \d+s")
    screen.press("Down", "Enter")
    screen.wait_for("the driver does not answer(.|\n)*Check that")
    screen.press("?")
    screen.wait_for("filter by words")
    screen.press("Escape")
    sim.change(1, utilization=70)
    screen.wait_for(r"^ +1 H100 80GB +70% ")
    sim.fault("lost", gpu=1)
    screen.wait_for(r"^ +1 H100 80GB +n/a .* LOST")
    screen.press("q")
    assert screen.check_is_restored() == 0


def test_a_gpus_page_has_its_details(sim, top):
    sim.load({"model": "h100", "pcie_lanes": 8, "encoder": 60, "utilization": 50}, "h200-mig")
    screen = top()
    screen.resize(120, 50)
    screen.press("j", "Enter")
    for pattern in [r"lanes +8/16", r"encoder +60%", r"core +\d+/1980 MHz", r"SM active +\d+%"]:
        screen.wait_for(pattern)
    screen.press("Enter", "j", "Enter")
    screen.wait_for(r"MIG +PROFILE.*\n *2/0 +1c\.3g\.71gb")


def test_reservations_and_waiting_jobs_come_and_go(top, gpuvane):
    holder = gpuvane.start("run", "--mem", "40G", "--", "sh", "-c", "echo ready; cat")
    holder.read_line()
    queued = gpuvane.start("run", "--mem", "60G", "--", "true")
    screen = top()
    screen.wait_for(r" □{6}·{6} +0\.0/80 .* □ \S+$")
    screen.wait_for(r"1 waiting(.|\n)* has waited \S+ for 61440 MiB on one GPU")
    screen.press("r")
    screen.wait_for(r"^ +0 40960 MiB 40960 MiB .*echo ready(.|\n)*^ +1 61440 MiB on one GPU 0 .*true")
    holder.finish()
    assert queued.finish().returncode == 0
    screen.wait_for(r"Nothing\.(.|\n)*Nobody\.")


def test_a_signal_is_sent_only_after_the_confirmation(sim, top):
    job = sim.workload("alloc=1G")
    screen = top()
    screen.wait_for("workload")
    screen.press("G", "x")
    screen.wait_for(f"Send TERM to pid {job.pid} ")
    screen.press("Enter", "n", "x", "Right")
    screen.wait_for("Send INT")
    job.do("alloc=1G")
    screen.press("Right", "y")
    screen.wait_for(f"sent KILL to pid {job.pid}")
    assert job.finish().returncode == -signal.SIGKILL


def test_no_signal_goes_to_a_process_that_ended_meanwhile(sim, top):
    job = sim.workload("alloc=1G")
    screen = top()
    screen.wait_for("workload")
    screen.press("G", "x")
    screen.wait_for("Send TERM")
    job.kill()
    screen.press("y")
    screen.wait_for(f"nothing was sent: pid {job.pid} has ended")


def test_readonly_sends_nothing(sim, top):
    job = sim.workload("alloc=1G")
    screen = top("--readonly")
    screen.wait_for("workload")
    screen.press("G", "x")
    screen.wait_for("turned off")
    screen.press("y", "q")
    screen.check_is_restored()
    job.do("alloc=1G")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_the_terminal_is_restored_after_a_signal(top, number):
    screen = top()
    os.kill(screen.pid, number)
    assert screen.check_is_restored() == 128 + number


def test_the_terminal_is_restored_after_a_crash(top):
    screen = top()
    os.kill(screen.pid, signal.SIGSEGV)
    assert screen.check_is_restored() == 128 + signal.SIGSEGV


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(top):
    screen = top()
    screen.press("C-z")
    assert screen.check_is_restored() == 128 + signal.SIGTSTP
    screen.resize(100, 30)
    screen.enter("fg")
    screen.wait_for(r"^.{94}q quit\n\Z")
    screen.press("?")
    screen.wait_for("filter by words")


def test_it_ends_with_its_terminal(top):
    screen = top()
    screen.tmux("respawn-pane", "-k", "sleep 100")

    def has_ended():
        try:
            return ") Z " in Path(f"/proc/{screen.pid}/stat").read_text()
        except OSError:
            return True

    wait_until(has_ended, "top to end")


def test_what_was_sent_piece_by_piece_equals_a_fresh_picture(tmp_path, top):
    def sample(second):
        names = {f"{'x' * (second % 3)}实验 é {second}": 100, "\x1b[2J\x07": second}
        return [gpu(i, "全角 card", names, utilization_percent=second * (i + 7) % 100) for i in range(3)]

    screen = top(write_log(tmp_path / "wide.jsonl", ((second, sample(second)) for second in range(30))))
    screen.press(*"]]]]]")
    stepwise = screen.wait_for("END")
    assert "实验 é 29" in stepwise
    screen.resize(81, 25)
    screen.wait_for(r"^.{75}q quit\n\Z")
    screen.resize(80, 24)
    screen.wait_for(lambda text: text == stepwise)


def test_no_color_and_ascii(shell, top):
    shell.enter("export NO_COLOR=1")
    plain = top("--ascii").wait_for("H100")
    assert plain.isascii()
    assert not re.search(r"\[[\d;]*3[0-8][;m]", shell.screen(styled=True))
    shell.press("q")
    shell.check_is_restored()
    shell.enter("unset NO_COLOR")
    assert not top().wait_for("H100").isascii()
    assert "[38;5;" in shell.screen(styled=True)


@pytest.mark.quick_driver
def test_the_saved_history_is_a_recording_that_replays(sim, top, gpuvane, tmp_path):
    job = sim.workload("alloc=20G")
    screen = top()
    screen.wait_for(r" 20\.0/80 ")
    job.do("free=15G")
    screen.wait_for(r" 5\.0/80 ")
    screen.press("w")
    count, name = re.search(r"saved (\d+) samples as (\S+)", screen.wait_for(r"saved .*\.gpv")).groups()
    screen.press("q")
    screen.check_is_restored()

    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
    report = gpuvane.json("report", tmp_path / name)
    memory = report["gpus"][0]["stats"]["memory_used_mib"]
    assert (report["samples"], memory["max"], memory["min"]) == (int(count), 20480, 5120)
    top(name).press(",", "0")
    screen.wait_for(r" 20\.0/80 (.|\n)*workload(.|\n)*PAUSED")
    screen.press("$")
    screen.wait_for(r" 5\.0/80 (.|\n)*END")


def test_a_failure_to_save_is_said_and_ends_nothing(shell, gpuvane):
    shell.enter("mkdir gone; cd gone; rmdir ../gone")
    shell.run(gpuvane.path, "top")
    shell.wait_for("H100")
    shell.press("w")
    shell.wait_for(r"cannot write gpuvane-\S+\.gpv: No such file")


def test_a_log_from_a_pipe_replays_and_jumps_to_its_leak(shell, gpuvane, tmp_path):
    rows = (f"2026/03/01 10:{s // 60:02}:{s % 60:02}.000, 0, 90 %, {9000 + s} MiB, 16384 MiB" for s in range(0, 900, 2))
    header = "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB]"
    (tmp_path / "smi.csv").write_text("\n".join([header, *rows, ""]))
    shell.enter(f"cat smi.csv | {gpuvane.path} top -")
    assert "leaking" not in shell.wait_for("REPLAY")
    shell.press("n")
    shell.wait_for(r"leaking 60 MiB/min, full in 2 h(.|\n)*PAUSED")


def test_a_replay_has_the_findings_that_need_the_monitored_command(top, tmp_path):
    screen = top(Path(__file__).parents[1] / "compatibility/fixtures/recording-v1-job.gpv")
    screen.wait_for("waits 88% of the time: the data loader waits")


def test_a_log_without_times_counts_samples(top, tmp_path):
    (tmp_path / "bare.csv").write_text("index, utilization.gpu [%]\n" + "0, 55 %\n" * 40)
    screen = top("bare.csv")
    screen.press("$")
    screen.wait_for(r"sample 40\n.*\n +0 n/a +55% ")


def test_a_bad_file_is_refused_before_the_screen_is_taken(shell, gpuvane):
    shell.enter(f"{gpuvane.path} top absent.gpv; echo status $?")
    shell.wait_for(r"cannot read absent.gpv.*\nstatus 2")


def test_without_a_terminal_it_prints_the_status_once(sim, gpuvane):
    sim.load("h100", "l40s")
    assert gpuvane.run("top", "--gpus", "1").stdout == gpuvane.run("status", "--gpus", "1").stdout
    assert "gpuvane report" in gpuvane.run("top", "run.gpv", status=2).stderr
    assert "replaying a FILE" in gpuvane.run("top", "--from", "5m", status=2).stderr


def test_the_page_of_a_process_shows_its_tree_and_its_python_stack(sim, top, processes, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import subprocess, sys\n"
        "child = subprocess.Popen(['sleep', '100'])\n"
        "print(child.pid, flush=True)\n"
        "def step():\n"
        "    sys.stdin.readline()\n"
        "step()\n"
        "sys.stdin.readline()\n"
    )
    # Under Yama, only an ancestor may read its memory unless it says otherwise.
    allow = (
        "import ctypes, runpy, sys; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1)); runpy.run_path(sys.argv[1])"
    )
    job = processes.start(sys.executable, "-c", allow, script)
    child = job.read_line()
    sim.load({"model": "h100", "process": [{"pid": job.pid}]})
    screen = top()
    screen.resize(100, 40)
    screen.wait_for(rf" {job.pid} ")
    screen.press("G", "Enter")
    screen.wait_for(rf"^ *{job.pid} +rank .* python\S*\n *{child} .* sleep$")
    screen.wait_for(rf"Pid {job.pid}\n +train.py:5 in step\n +train.py:6 in <module>")
    screen.wait_for(rf"Allowed cores +{len(os.sched_getaffinity(0))} ")
    job.write("\n")
    screen.wait_for(rf"Pid {job.pid}\n +train.py:7 in <module>")
    screen.press("q", "q")
    assert screen.check_is_restored() == 0
