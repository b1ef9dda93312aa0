"""The probe's Python package inside real interpreters, with stand-ins for the frameworks and for the monitor."""

import os
import signal
import sys
import textwrap
from pathlib import Path

import pytest

from support.fake_frameworks import install_fake_frameworks
from support.probe_listener import ProbeListener
from support.programs import wait_until

PYTHONS = Path(__file__).resolve().parents[2] / ".deps/pythons"
MIB = 1 << 20

pytestmark = pytest.mark.release_only


@pytest.fixture
def packages(tmp_path, monkeypatch):
    install_fake_frameworks(tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "site-packages"


@pytest.fixture
def listener(tmp_path, packages):
    listener = ProbeListener(tmp_path)
    yield listener
    listener.close()


def write_job(code):
    Path("job.py").write_text(textwrap.dedent(code).lstrip("\n"))
    return "job.py"


@pytest.fixture
def start(listener, processes):
    """Starts a job that goes on at each input() when the test writes a line."""

    def start(code, env=None, **options):
        return processes.start(sys.executable, write_job(code), env={**listener.environment(**options), **(env or {})})

    return start


@pytest.fixture
def compare(listener, processes):
    """Runs a job with and without the probe, checks that nothing differs, and returns the result."""

    def compare(code, python=sys.executable, env=None):
        command = (python, "-W", "always", write_job(code))
        results = [processes.run(*command, env={**probe, **(env or {})}) for probe in ({}, listener.environment())]
        listener.close()
        bare, probed = ((result.returncode, result.stdout, result.stderr) for result in results)
        assert probed == bare
        return results[1]

    return compare


def wait_for_reading(listener, wanted):
    return wait_until(lambda: next(filter(wanted, (m.reading for m in listener.messages("reading"))), None))


def problems(listener):
    return [message.fields[0] for message in listener.messages("problem")]


@pytest.mark.parametrize("version", ["3.9", "3.12", "3.14", "3.14t"])
def test_a_job_sees_the_same_python_and_is_read(compare, listener, version):
    if not (python := PYTHONS / version / "bin/python").exists():
        (pytest.fail if os.environ.get("GPUVANE_NEED_PYTHONS") else pytest.skip)("run `make pythons`")
    result = compare(
        """
        import os, sys
        print(sys.path, "sitecustomize" in sys.modules, sys.excepthook is sys.__excepthook__, "torch" in sys.modules)
        print([name for name in sys.modules if name in ("socket", "threading", "json", "typing", "re")])
        import threading, torch
        print(torch.cuda.is_initialized(), type(torch.__spec__), len(os.listdir("/proc/self/task")))
        kept = torch.empty(mib=64)
        print(threading.enumerate()[1:], os.open("/dev/null", os.O_RDONLY) < 5)
        raise ValueError("bad shape")
        """,
        python,
    )
    assert result.stdout.splitlines()[2].endswith("ModuleSpec'> 1")
    assert listener.messages("reading")[0].reading["lines"] == {("job.py", 6, "<module>"): (64 * MIB, 1)}
    (error,) = listener.messages("error")
    assert error.fields[1:] == ["8", "<module>", "ValueError: bad shape"]


@pytest.mark.parametrize("hidden", ["print('theirs'); value = 7", "print('theirs'); import absent_module"])
def test_it_chains_to_the_sitecustomize_that_it_hides(compare, packages, hidden):
    (packages / "sitecustomize.py").write_text(hidden)
    result = compare("import sys; print(getattr(sys.modules.get('sitecustomize'), 'value', None))")
    assert result.stdout == ("theirs\n7\n" if "value" in hidden else "theirs\nNone\n")


def test_an_import_that_fails_looks_the_same(compare, packages):
    (packages / "torch/__init__.py").write_text("import warnings; warnings.warn('old', stacklevel=2); import absent")
    assert "ModuleNotFoundError" in compare("import torch").stderr


def test_it_reports_the_allocator_and_the_innermost_lines_of_the_user(start, listener):
    start(
        """
        import torch
        def layer(mib):
            return torch.empty(mib=mib, device=1)
        kept = [layer(4) for _ in range(3)]
        weights = torch.empty(mib=100, device=1)
        torch.empty(mib=300, device=1)
        input()
        """,
        env={"CUDA_VISIBLE_DEVICES": "3,2", "FAKE_TORCH_UUIDS": "aa,bb"},
    )
    reading = wait_for_reading(listener, lambda r: r["lines"] and r["reserved"] - r["allocated"] > 300 * MIB)
    assert list(reading.pop("lines").items()) == [
        (("job.py", 5, "<module>"), (100 * MIB, 1)),
        (("job.py", 3, "layer"), (12 * MIB, 3)),
    ]
    # The three small tensors share a segment of 20 MiB.
    sizes = {"allocated": 112 * MIB, "reserved": 420 * MIB, "fragmented": 8 * MIB, "retries": 0}
    assert reading == {"framework": "pytorch", "device": "1", "uuid": "bb", "mask": "=3,2", **sizes}
    assert {message.reading["device"] for message in listener.messages("reading")} == {"1"}


def test_without_stacks_it_starts_no_recording(start, listener):
    job = start("import torch; x = torch.empty(mib=8); input(); print(torch.allocator.history_calls)", stacks=False)
    assert wait_for_reading(listener, lambda reading: reading["allocated"])["lines"] is None
    assert job.finish("\n").stdout == "[]\n"


def test_only_the_largest_lines_are_sent(start, listener):
    start("import torch\n" + "".join(f"x{n} = torch.empty(mib={20 + 2 * n})\n" for n in range(70)) + "input()")
    lines = wait_for_reading(listener, lambda reading: ("job.py", 71, "<module>") in (reading["lines"] or {}))["lines"]
    assert [line for _, line, _ in lines] == list(range(71, 7, -1))


OUT_OF_MEMORY = """
import torch
kept = [torch.empty(mib=300) for _ in range(3)]
def step():
    return torch.empty(mib=200)
step()
"""


# With two devices an old PyTorch gets no observer, and the exception is read instead.
@pytest.mark.parametrize(("version", "devices", "free"), [("2.1.0", 1, 100), ("2.5.0", 2, 100), ("2.3.1", 2, None)])
def test_it_reports_an_allocation_that_fails(compare, listener, version, devices, free):
    env = {"FAKE_TORCH_CAPACITY_MIB": 1000, "FAKE_TORCH_VERSION": version, "FAKE_TORCH_DEVICES": devices}
    assert compare(OUT_OF_MEMORY, env=env).returncode == 1
    (failure,) = listener.messages("failure")
    assert failure.fields[:2] == [str(200 * MIB), str(free * MIB) if free else ""]
    assert failure.fields[3:5] == ["4", "step"]
    assert [(line, *total) for (_, line, _), total in failure.reading["lines"].items()] == [(2, 900 * MIB, 3)]
    assert failure.reading["retries"] == 1


def test_a_failure_on_a_thread_with_no_code_of_the_users_names_the_main_threads_line(compare, listener):
    code = """
        import concurrent.futures, torch
        torch.cuda.init()
        print(type(concurrent.futures.ThreadPoolExecutor().submit(torch.empty, 2000).exception()))
        """
    compare(code, env={"FAKE_TORCH_CAPACITY_MIB": 1000})
    assert [failure.fields[3] for failure in listener.messages("failure")] == ["3"]


def test_it_reads_a_recording_that_the_job_began_and_leaves_it_alone(start, listener):
    job = start("""
        import torch
        torch.cuda.memory._record_memory_history(max_entries=1000)
        kept = torch.empty(mib=64)
        input()
        print(torch.allocator.history_calls)
        """)
    wait_for_reading(listener, lambda reading: reading["lines"])
    assert job.finish("\n").stdout == "['all']\n"


@pytest.mark.parametrize(
    ("step", "problem", "calls"),
    [
        ("record(None)", "turned PyTorch's memory history off", ["state", None]),
        ("record(); torch.allocator.events += [{}] * 30_000", "too long to read", ["state", "all"]),
    ],
)
def test_it_gives_way_when_the_job_takes_the_recording_over(start, listener, step, problem, calls):
    job = start(f"""
        import torch
        record = torch.cuda.memory._record_memory_history
        kept = torch.empty(mib=64)
        {step}
        input()
        print(torch.allocator.history_calls)
        """)
    assert problem in wait_until(lambda: problems(listener))[0]
    before = len(listener.messages("reading")) + 1
    wait_until(lambda: len(listener.messages("reading")) > before + 4)
    assert not any(message.reading["lines"] for message in listener.messages("reading")[before:])
    assert job.finish("\n").stdout == f"{calls}\n"


def test_slow_snapshots_become_rare(start, listener):
    start("""
        import time, torch
        snapshot = torch.cuda.memory._snapshot
        def slow():
            end = time.thread_time() + 0.4
            while time.thread_time() < end:
                pass
            return snapshot()
        torch.cuda.memory._snapshot = slow
        kept = torch.empty(mib=64)
        input()
        """)
    wait_until(lambda: len(listener.messages("reading")) > 10)
    assert sum(message.reading["lines"] is not None for message in listener.messages("reading")) == 1


def test_it_switches_itself_off_at_its_first_error(start, listener):
    job = start("""
        import torch
        calls = []
        torch.cuda.memory.memory_stats_as_nested_dict = lambda device: calls.append(device) or {}
        kept = torch.empty(mib=64)
        input()
        try:
            torch.empty(mib=100_000)
        except torch.OutOfMemoryError:
            print(calls)
        """)
    assert wait_until(lambda: problems(listener)) == [
        "the probe switched itself off after an error: KeyError: 'reserved_bytes'"
    ]
    result = job.finish("\n")
    assert (result.returncode, result.stdout, result.stderr) == (0, "[0]\n", "")


@pytest.mark.parametrize(
    ("env", "problem", "is_read"),
    [
        ({"FAKE_TORCH_VERSION": "2.0.1"}, "needs PyTorch 2.1 or later", False),
        ({"FAKE_TORCH_BACKEND": "cudaMallocAsync"}, "allocator is cudaMallocAsync", True),
    ],
)
def test_it_says_what_it_cannot_read(compare, listener, env, problem, is_read):
    compare("import torch; x = torch.empty(mib=8); print(torch.allocator.history, torch.allocator.observers)", env=env)
    assert problem in problems(listener)[0]
    assert bool(listener.messages("reading")) == is_read


def test_a_forked_worker_is_quiet_but_a_forked_rank_is_read(compare, listener):
    compare("""
        import os, sys, torch, warnings
        def in_child(work):
            if os.fork() == 0:
                work()
                sys.exit()
            os.wait()
        in_child(lambda: torch.empty(mib=30))
        kept = torch.empty(mib=50)
        warnings.simplefilter("ignore")  # CUDA has threads of its own, unlike its stand-in
        in_child(lambda: 1 / 0)
        """)
    (parent,) = (message.pid for message in listener.messages("hello"))
    assert {(m.pid == parent, m.reading["reserved"] // MIB) for m in listener.messages("reading")} == {
        (False, 30),
        (True, 50),
    }
    assert not listener.messages("error")


def test_its_thread_takes_no_signal(start, listener):
    job = start("""
        import signal, torch
        kept = torch.empty(mib=8)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        print(flush=True)
        input()
        print(signal.sigwait([signal.SIGTERM]) == signal.SIGTERM)
        """)
    wait_for_reading(listener, bool)
    job.read_line()
    job.signal(signal.SIGTERM)
    assert job.finish("\n").stdout == "True\n"


def test_a_monitor_that_does_not_read_holds_nothing_up(tmp_path, packages, processes):
    code = """
        import contextlib, torch
        for _ in range(2000):
            with contextlib.suppress(torch.OutOfMemoryError):
                torch.empty(mib=100_000)
        """
    deaf = ProbeListener(tmp_path, reads=False)
    try:
        assert processes.run(sys.executable, write_job(code), env=deaf.environment(stacks=False)).returncode == 0
    finally:
        deaf.close()


def test_its_thread_ends_with_the_monitor(start, listener):
    job = start("import torch; kept = torch.empty(mib=8); input()")
    wait_for_reading(listener, bool)
    listener.close()
    wait_until(lambda: len(os.listdir(f"/proc/{job.pid}/task")) == 1)
    assert job.finish("\n").stderr == ""


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("import sys, json; sys.excepthook = lambda *_: None; json.loads('@')", "json.decoder.JSONDecodeError: Exp"),
        ("raise RuntimeError('a\\tb@c%41\\udc80\\nnext')", "RuntimeError: a\tb@c%41?\nnext"),
        ("import sys; sys.exit('enough')", None),
        ("import code; code.InteractiveInterpreter().runsource('1 / 0')", None),
    ],
)
def test_only_an_exception_that_ends_the_process_is_reported(compare, listener, code, text):
    compare(code)
    assert [error.fields[3][: len(text)] for error in listener.messages("error")] == ([text] if text else [])


def test_it_reads_what_is_live_within_the_pool_of_jax(start, listener):
    start("import jax; kept = [jax.zeros(mib=100) for _ in range(3)]; input()")
    reading = wait_for_reading(listener, lambda reading: reading["allocated"] == 300 * MIB)
    assert (reading["framework"], reading["reserved"], reading["lines"]) == ("jax", 60_000 * MIB, None)
