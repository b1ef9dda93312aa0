"""`run` and `monitor` around a command, beside the same command with nothing around it."""

import os
import signal
import sys

import pytest

from support.terminal import Terminal

pytestmark = [pytest.mark.quick_driver, pytest.mark.parametrize("wrapper", ["run", "monitor"])]


@pytest.fixture
def terminal(sim, no_stragglers, tmp_path):
    terminal = Terminal(tmp_path, 120, 60)
    yield terminal
    terminal.close()


# A sanitizer unblocks SIGABRT in its own threads, and while it starts one of ours.
ABORT = pytest.param(signal.SIGABRT, marks=pytest.mark.release_only)


@pytest.mark.parametrize("number", [signal.SIGXCPU, signal.SIGRTMIN, signal.SIGRTMIN + 3, ABORT])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_any_signal_reaches_the_command(sim, gpuvane, wrapper, number, send):
    script = f"""import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{number:d}])
print("ready", flush=True)
signal.sigwait([{number:d}])
sys.exit(8 if signal.sigtimedwait([{number:d}], 0.3) else 7)"""
    wrapped = gpuvane.start(wrapper, "--", sys.executable, "-c", script)
    wrapped.read_line()
    send(wrapped.pid, number)
    result = wrapped.finish()
    assert result.returncode == 7
    assert "monitor died" not in result.stderr


def test_time_counts_the_commands_cpu(sim, gpuvane, wrapper):
    script = "import time\nwhile time.process_time() < 0.2: pass"
    for _ in range(5):
        wrapped = gpuvane.start(wrapper, "--", sys.executable, "-c", script)
        usage = os.wait4(wrapped.pid, 0)[2]
        assert usage.ru_utime + usage.ru_stime >= 0.2


def test_status_130_does_not_end_a_shells_loop_but_sigint_does(terminal, gpuvane, wrapper):
    loop = "for i in 1 2; do {} {} -- sh -c '{}' 2>/dev/null; echo \"{}$i=$?\"; done"
    terminal.enter(loop.format(gpuvane.path, wrapper, "exit 130", "exited"))
    terminal.wait_for("exited2=130")
    terminal.enter(loop.format(gpuvane.path, wrapper, "echo sleeping$((1+1)); exec sleep 100", "interrupted"))
    terminal.wait_for("sleeping2")
    terminal.press("C-c")
    terminal.enter('echo "after=$?"')
    terminal.wait_for("after=130")


def test_sigint_to_a_script_without_a_terminal_ends_it(sim, gpuvane, processes, wrapper):
    loop = 'for i in 1 2; do "$0" "$1" -- sh -c "sleep 0.5; echo ready; exec sleep 9"; echo went on; done'
    script = processes.start("bash", "-c", loop, gpuvane.path, wrapper)
    script.read_line()
    os.killpg(script.pid, signal.SIGINT)
    assert script.finish().stdout == ""


def test_a_command_that_stops_itself_gives_the_prompt_back(terminal, gpuvane, wrapper):
    terminal.enter(f"{gpuvane.path} {wrapper} -- sh -c 'kill -TSTP $$; exit 5' 2>/dev/null")
    terminal.wait_for("Stopped")
    terminal.enter('fg; echo "status=$?"')
    terminal.wait_for("status=5")


def test_continuing_the_command_alone_continues_the_wrapper(terminal, gpuvane, wrapper, tmp_path):
    terminal.enter(f"set -b; {gpuvane.path} {wrapper} -- sh -c 'echo $$ > pid; kill -STOP $$; exit 5' 2>/dev/null")
    terminal.wait_for("Stopped")
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGCONT)
    terminal.wait_for("Exit 5")
