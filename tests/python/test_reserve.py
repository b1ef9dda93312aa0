import ctypes
import os
import signal
import threading
from types import SimpleNamespace

import pytest

import gpuvane as gv
from support.programs import wait_until


@pytest.fixture
def pick(gpuvane):
    """The GPU that the launcher would give now, or None."""

    def ask(*limits):
        result = gpuvane.run("pick", "--timeout", 0, "--hold", 0, *limits, status=None)
        assert result.returncode in (0, 4), result.stderr
        return int(result.stdout) if result.returncode == 0 else None

    return ask


def test_reserve_reads_options_as_the_launcher_does(sim, tmp_path):
    sim.load("h100", "h100", "h100")
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text("[gates]\ngpus = [2, 1]\nnum-gpus = 2\n")
    with gv.reserve(timeout=0) as lease:
        assert lease.gpus == [1, 2]
    with gv.reserve(num_gpus=1, policy="first", timeout=0) as lease:
        assert lease.gpus == [2]
    with pytest.raises(gv.Error, match="huawei"):
        gv.reserve(vendor="ascend", timeout=0)


def test_a_lease_masks_the_other_cards_and_keeps_the_launcher_off(sim, gpuvane, pick, script, processes):
    sim.load({"model": "h100", "memory_mib": 70000}, "h100")
    # In a program of its own, because a launcher may hand out what its own ancestors have reserved.
    program = processes.start(
        *script(f"""
            import os, subprocess, gpuvane
            with gpuvane.reserve(mem="50G") as lease:
                print(lease.gpus, lease.devices, os.environ["CUDA_VISIBLE_DEVICES"])
                input()
                subprocess.run([{str(sim.workload_path)!r}, "alloc=45G", "print=allocated", "stdin"])
            print(lease, os.environ.get("CUDA_VISIBLE_DEVICES"))
            input()
        """)
    )
    assert program.read_line() == "[1] [0] 1"
    assert (pick("--mem", "40G"), pick("--mem", "20G")) == (None, 1)

    # What its children allocate is part of the reservation, not on top of it.
    program.write("\n")
    assert program.read_line() == "allocated"
    assert (pick("--mem", "40G"), pick("--mem", "20G")) == (None, 1)
    (reservation,) = gv.snapshot().to_dict()["reservations"]
    assert [reservation] == gpuvane.json("status")["reservations"]
    assert (reservation["gpu"], reservation["pid"]) == (1, program.pid)

    program.write("exit=0\n")
    assert program.read_line() == "<Lease of GPU 1, released> None"
    assert pick("--mem", "70G") == 1


def test_it_waits_for_the_launchers_job_and_says_why(sim, gpuvane, caplog):
    job = gpuvane.start("run", "--", "sh", "-c", "echo ready; read line")
    job.read_line()
    with pytest.raises(TimeoutError, match="gave up waiting for "):
        gv.reserve(timeout=0)
    leases = []
    waiting = threading.Thread(target=lambda: leases.append(gv.reserve("1G")))
    waiting.start()
    wait_until(lambda: "waiting for" in caplog.text)
    assert [waiter["pid"] for waiter in gpuvane.json("status")["waiters"]] == [os.getpid()]
    assert not leases
    job.finish("\n")
    waiting.join()
    assert leases[0].gpu == 0


def test_without_a_mask_one_process_can_hold_several_leases(sim):
    sim.load("h100", "h100", "h100")
    before = dict(os.environ)
    pair = gv.reserve(num_gpus=2, gpus=[2, 1], mask=False)
    gv.reserve(mask=False, timeout=0)  # dropped, but still held
    assert (pair.gpus, pair.devices, dict(os.environ)) == ([1, 2], [1, 2], before)
    with pytest.raises(TimeoutError):
        gv.reserve("1G", mask=False, timeout=0)
    pair.release()
    with pytest.raises(TimeoutError):
        gv.reserve(num_gpus=2, leave_free=1, timeout=0)


@pytest.mark.parametrize(
    ("limit", "passing", "failing"),
    [("max_util", 70, 50), ("max_jobs_per_gpu", 2, 1), ("max_gpus", 2, 1), ("max_ram", 100, 0.001)],
)
@pytest.mark.quick_driver
def test_the_limits_are_the_launchers(sim, limit, passing, failing):
    sim.load({"model": "h100", "memory_mib": 500, "utilization": 60}, "h100")
    gv.reserve("1G", gpus=1 if limit == "max_gpus" else 0, mask=False)
    with pytest.raises(TimeoutError):
        gv.reserve("1G", gpus=0, timeout=0, **{limit: failing})
    assert gv.reserve("1G", gpus=0, timeout=0, **{limit: passing}).gpus == [0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mem": "lots"}, "mem: "),
        ({"mem": "900G"}, "900|921600"),
        ({"num_gpus": 0}, "num_gpus: "),
        ({"gpus": []}, "gpus: "),
        ({"policy": "best"}, "policy: .*spread"),
        ({"timeout": "never"}, "timeout: "),
    ],
)
def test_what_can_never_work_is_refused_at_once(sim, arguments, message):
    with pytest.raises(gv.InputError, match=message):
        gv.reserve(**arguments)


def test_a_forked_child_neither_ends_the_lease_nor_keeps_it(sim, pick, script, processes):
    sim.load("h100", "h100")
    program = processes.start(
        *script("""
            import os, sys, time, warnings, gpuvane
            warnings.simplefilter("ignore", DeprecationWarning)
            with gpuvane.reserve(gpus=0):
                if os.fork() == 0:
                    sys.exit()  # through the with block
                os.wait()
                if os.fork() == 0:
                    print(os.getpid())
                time.sleep(600)
        """)
    )
    worker = int(program.read_line())
    assert pick("--gpus", 0) is None
    program.signal(signal.SIGKILL)
    program.popen.wait()
    assert pick("--gpus", 0) == 0
    os.kill(worker, 0)  # it is still there


def test_ctrl_c_leaves_the_queue_and_reserves_nothing_later(sim, gpuvane, script, processes):
    first = gpuvane.start("run", "--", "sh", "-c", "echo ready; read line")
    first.read_line()
    program = processes.start(
        *script("""
            import gpuvane
            try:
                gpuvane.reserve()
            except KeyboardInterrupt:
                print("interrupted")
                input()
        """)
    )
    program.read_until(lambda line: line.startswith("gpuvane: waiting for"), "stderr")
    program.signal(signal.SIGINT)
    assert program.read_line() == "interrupted"
    first.finish("\n")
    wait_until(lambda: [(status := gpuvane.json("status"))["waiters"], status["reservations"]] == [[], []])


def test_once_cuda_has_started_the_mask_stays_and_later_leases_go_by_its_numbers(sim, monkeypatch):
    sim.load("h100", "h100", "h100")
    cuda = SimpleNamespace(cuDeviceGetCount=lambda count: 3)  # CUDA_ERROR_NOT_INITIALIZED
    monkeypatch.setattr(ctypes, "CDLL", lambda name, mode: cuda)
    with gv.reserve(num_gpus=2, gpus="1-2"):
        cuda.cuDeviceGetCount = lambda count: 0
    with pytest.warns(RuntimeWarning, match=r"CUDA has already started.*\[1\]"), gv.reserve(gpus=2) as lease:
        assert (lease.gpu, lease.device, os.environ["CUDA_VISIBLE_DEVICES"]) == (2, 1, "1,2")
