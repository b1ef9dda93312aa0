"""Forks, signals, threads and exit: what the program around gpuvane may do."""

import os
import resource
import signal
import threading
from types import SimpleNamespace

import pytest

import gpuvane as gv
from support.programs import wait_until


def test_forked_workers_neither_hang_nor_touch_the_recording(sim, gpuvane, script, processes, tmp_path):
    sim.load(*["h100"] * 4)
    command = script(f"""
        import os, sys, warnings, gpuvane
        warnings.simplefilter("ignore", DeprecationWarning)
        watch = gpuvane.watch("all", 0.001, keep=0)
        with gpuvane.monitor(interval=0.001, output={str(tmp_path / "run.gpv")!r}) as run:
            for worker in range(20):
                if (pid := os.fork()) == 0:
                    run.phase("child")
                    gpuvane.mark("child")
                    assert [gpu.state for gpu in gpuvane.snapshot().gpus] == ["ok"] * 4
                    try:
                        watch.latest()
                    except gpuvane.Error as error:
                        assert "stayed in the parent" in str(error)
                        watch.close()
                        sys.exit(0)  # through the with block, the exit handlers and the destructors
                    sys.exit(1)
                assert os.waitpid(pid, 0)[1] == 0
        print(run.summary.samples)
    """)
    result = processes.run(*command)
    assert (result.returncode, result.stderr) == (0, "")
    report = gpuvane.run("report", tmp_path / "run.gpv")
    assert report.stderr == ""
    assert f"**Samples Collected**: {int(result.stdout)}\n" in report.stdout
    assert "### Phases" not in report.stdout


def test_a_fork_does_not_wait_for_a_hung_gpu(sim):
    with gv.watch("power_w", 0.01):
        sim.fault("hang")
        sim.wait_for_hangs()
        if (pid := os.fork()) == 0:
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7


def test_exit_is_clean_with_a_hung_gpu_and_daemon_threads(sim, gpuvane, script, processes, tmp_path):
    sim.load("h100", "h100")
    program = processes.start(
        *script(f"""
            import threading, gpuvane
            from gpuvane.dcgm.DcgmReader import DcgmReader
            run = gpuvane.monitor(interval=0.001, output={str(tmp_path / "run.gpv")!r})
            watch = gpuvane.watch(period=0.001)
            reader = DcgmReader(updateFrequency=1000)
            reader.Init()
            def forever(call):
                while True:
                    call()
            for call in (gpuvane.snapshot, lambda: gpuvane.snapshot(gpus=0).to_dict(),
                         reader.GetLatestGpuValuesAsFieldIdDict):
                threading.Thread(target=forever, args=[call], daemon=True).start()
            print("ready")
            input()
        """)
    )
    program.read_line()
    sim.fault("hang", gpu=1)
    sim.wait_for_hangs()
    result = program.finish("\n")
    assert (result.returncode, result.stderr) == (0, "")
    assert gpuvane.run("report", tmp_path / "run.gpv").stderr == ""  # it was completed, though never stopped


@pytest.mark.parametrize("call", ["gpuvane.snapshot()", "gpuvane.watch()", "gpuvane.monitor()", "DcgmReader().Init()"])
def test_ctrl_c_ends_a_wait_for_the_driver(sim, script, processes, call):
    sim.fault("hang", function="nvmlInit")
    program = processes.start(*script(f"import gpuvane\nfrom gpuvane.dcgm.DcgmReader import *\n{call}"))
    sim.wait_for_hangs()
    program.signal(signal.SIGINT)
    result = program.finish(timeout=20)  # by itself the wait would last 30 s
    assert result.returncode == -signal.SIGINT
    assert result.stderr.endswith("KeyboardInterrupt\n")


def test_ctrl_c_ends_a_load(script, processes, tmp_path):
    os.mkfifo(tmp_path / "log")
    program = processes.start(*script(f"import gpuvane; gpuvane.load({str(tmp_path / 'log')!r})"))
    with (tmp_path / "log").open("w"):
        wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 1)
        program.signal(signal.SIGINT)
        assert program.finish().stderr.endswith("KeyboardInterrupt\n")


def test_other_threads_run_while_a_call_waits(sim):
    sim.fault("hang", function="nvmlInit")
    snapshots = []
    waiting = threading.Thread(target=lambda: snapshots.append(gv.snapshot()))
    waiting.start()
    sim.wait_for_hangs()
    sim.heal()
    waiting.join()
    assert snapshots[0].gpus[0].state == "ok"


def test_its_threads_take_none_of_the_programs_signals(sim):
    with gv.monitor(interval=0.001):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)  # would end the process if another thread took it
        assert signal.sigwait([signal.SIGUSR1]) == signal.SIGUSR1


MONITORS_IF_IT_CAN = """
    import gpuvane
    try:
        run = gpuvane.monitor(interval=0.01)
    except gpuvane.Error as error:
        print(error)
    else:
        with run:  # once it has started, nothing may raise
            gpuvane.mark("phase")
        print("sampled", len(run.summary.gpus))
"""


def test_with_too_few_threads_a_monitor_works_or_raises_at_its_start(sim, build, script, processes, tmp_path):
    sim.load(*["h100"] * 4)
    environment = {"LD_PRELOAD": build / "tests/faults/libfault_shim.so", "GPUVANE_MONITOR": tmp_path / "absent"}
    outputs = []
    for threads in range(8):
        result = processes.run(*script(MONITORS_IF_IT_CAN), env={**environment, "GPUVANE_TEST_THREADS": threads})
        assert (result.returncode, result.stderr) == (0, "")
        outputs.append(result.stdout)
    # It needs a thread for the call, one for the driver and one to sample.
    assert all("cannot start a thread" in output for output in outputs[:3])
    assert outputs[3:] == ["sampled 4\n"] * 5


def test_a_real_limit_on_threads_does_not_end_the_program(sim, script, processes):
    def leave_room_for_three_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (500_000 << 10,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (1_800_000 << 10,) * 2)

    sim.load(*["h100"] * 4)
    result = processes.run(*script(MONITORS_IF_IT_CAN), preexec_fn=leave_room_for_three_stacks)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "sampled 4\n" or "cannot start a thread" in result.stdout


def test_the_messages_of_a_task_that_has_already_ended_are_logged(caplog):
    messages = iter([["unknown key"]])
    task = SimpleNamespace(is_done=lambda: True, take_messages=lambda: next(messages, []), result=lambda: 7)
    assert gv._calls.wait(task) == 7
    assert caplog.messages == ["gpuvane: unknown key"]
