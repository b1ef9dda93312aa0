"""The ranks of a job, with this process in torchrun's place. tests/training has the real one."""

import json
import os
import signal
from pathlib import Path

import pytest

import gpuvane as gv
from support.programs import wait_until

pytestmark = [pytest.mark.quick_driver, pytest.mark.usefixtures("no_stragglers")]

# It runs each line that it is given, and answers with the value of an expression or with the error.
RANK = """
    import json, os, sys, warnings, gpuvane
    from gpuvane import mark, monitor
    warnings.simplefilter("error", RuntimeWarning)
    def phases(summary):
        return {name: phase.times for name, phase in summary.phases.items() if name[0] != "("}
    for line in sys.stdin:
        try:
            print(json.dumps(eval(line), default=repr))
        except Exception as error:
            print(json.dumps(f"{type(error).__name__}: {error}"))
"""


class Rank:
    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def begin(self, line):
        self.process.write(line + "\n")

    def answer(self):
        return json.loads(self.process.read_line())

    def __call__(self, line):
        self.begin(line)
        return self.answer()

    def enter(self, arguments="output='run.gpv'"):
        assert self(f"(run := monitor(interval=0.02, {arguments})) and None") is None

    def leave(self):
        return self("run.stop() or phases(run.summary)")

    def watched_ranks(self, arguments):
        """By pid. On a busy machine, a run as short as this may miss its job, and is then repeated."""

        def try_once():
            assert self(f"(run := monitor({arguments})).stop()") is None
            return self("run.summary.job and [(each.pid, each.rank) for each in run.summary.job.processes]")

        return dict(wait_until(try_once))


def together(ranks, line):
    for rank in ranks:
        rank.begin(line)
    return [rank.answer() for rank in ranks]


@pytest.fixture
def start(sim, script, processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = script(RANK)

    def start_ranks(*numbers, node=0, wrapper=()):
        common = {"LOCAL_WORLD_SIZE": 4, "GROUP_RANK": node, "TORCHELASTIC_RUN_ID": "none"}
        environments = [{**common, "RANK": 4 * node + number, "LOCAL_RANK": number} for number in numbers]
        return [Rank(processes.start(*wrapper, *command, env=environment)) for environment in environments]

    return start_ranks


def phases_in(path):
    """Loading warns, and so fails, unless the recording is whole."""
    return {name: phase.times for name, phase in gv.load(path).summary.phases.items() if name[0] != "("}


def node_monitor():
    def is_ours(pid):
        try:
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
        except OSError:
            return False
        return b"_node_server" in b"".join(words) and words[-2] == b"%d" % os.getpid()

    (pid,) = filter(is_ours, filter(str.isdigit, os.listdir("/proc")))
    return int(pid)


def test_ranks_that_enter_together_make_one_recording_in_which_each_mark_counts_once(sim, start, gpuvane):
    ranks = start(0, 1, 2, 3)
    assert together(ranks, "(run := monitor(interval=0.02, output='run.gpv')).output") == ["run.gpv"] * 4
    together(ranks, "[mark(name) for name in ['train', 'eval'] * 3]")
    assert together(ranks, "run.stop() or phases(run.summary)") == [{"train": 3, "eval": 3}] * 4
    assert sim.calls()["nvmlInit_v2"] == 1
    assert [path.name for path in Path().glob("*.gpv")] == ["run.gpv"]
    assert phases_in("run.gpv") == {"train": 3, "eval": 3}
    assert gpuvane.json("report", "run.gpv") in together(ranks, "run.summary.to_dict()")


def test_one_rank_records_the_whole_node_even_through_a_shell_script(sim, start):
    (bystander,) = start(0)
    (rank,) = start(1, wrapper=["sh", "-c", '"$@"; true', "sh"])
    bystander("None")
    ranks = rank.watched_ranks("output='run.gpv', overwrite=True")
    assert (ranks[bystander.pid], ranks[rank("os.getpid()")]) == (0, 1)


def test_the_recording_lasts_from_the_first_rank_in_to_the_last_out(sim, start):
    first, second, late = start(0, 1, 2)
    first.enter()
    first("mark('a')")
    second.enter()
    second("mark('a')")
    assert first.leave() == {"a": 1}
    assert first.process.finish().returncode == 0
    second("mark('b')")
    assert second.leave() == {"a": 1, "b": 1}
    assert phases_in("run.gpv") == {"a": 1, "b": 1}

    reads = sim.calls()["nvmlDeviceGetUtilizationRates"]
    sim.change(0, memory_mib=7000)
    assert second("run.summary.gpus[0].stats['memory_used_mib'].max") < 7000
    assert sim.calls()["nvmlDeviceGetUtilizationRates"] == reads  # nobody is in the run
    late.enter()
    late("[mark(name) for name in 'abc']")
    assert late.leave() == phases_in("run.gpv") == {"a": 1, "b": 1, "c": 1}
    table = gv.load("run.gpv").to_pandas()
    assert table.elapsed_s.diff().min() > 0
    assert table.memory_used_mib.iloc[0] < 7000 == table.memory_used_mib.iloc[-1]


def test_a_rank_that_leaves_early_has_the_marks_that_no_sample_has_seen(start):
    ranks = start(0, 1)
    together(ranks, "(run := monitor(interval=600, output='run.gpv')).phase('a')")
    assert ranks[0].leave() == ranks[1].leave() == phases_in("run.gpv") == {"a": 1}


def test_marks_that_wait_for_a_busy_monitor_keep_their_order(start):
    ranks = start(0, 1)
    together(ranks, "(run := monitor(output='run.gpv')) and None")
    os.kill(pid := node_monitor(), signal.SIGSTOP)
    ranks[1]("[mark(name) for name in 'abc']")
    ranks[0]("[mark(name) for name in 'xyz']")
    os.kill(pid, signal.SIGCONT)
    together(ranks, "run.stop()")
    assert list(phases_in("run.gpv")) == list("abcxyz")


def test_the_recording_is_whole_when_ranks_are_killed_and_goes_on_after_a_restart(start, gpuvane):
    first, second = start(0, 1)
    first.enter()
    second.enter()
    # Like a loader's worker, this child outlives its rank.
    second("os.fork() or __import__('time').sleep(600)")
    first("mark('a')")
    first.process.kill()
    second("[mark(name) for name in 'ab']")
    second.process.signal(signal.SIGKILL)
    wait_until(lambda: gpuvane.run("report", "run.gpv").stderr == "")
    assert phases_in("run.gpv") == {"a": 1, "b": 1}

    (restarted,) = start(0)
    restarted.enter()
    restarted("mark('c')")
    assert restarted.leave() == phases_in("run.gpv") == {"a": 1, "b": 1, "c": 1}


def test_a_block_entered_twice_is_two_runs_even_if_a_rank_lags(start):
    quick, slow = start(0, 1)
    for rank in (quick, slow):
        rank.enter()
        rank("mark('first')")
    assert quick.leave() == {"first": 1}
    assert quick("monitor(output='run.gpv')").endswith("run.gpv exists; choose another name, or pass overwrite=True")
    quick.enter("output='run.gpv', overwrite=True")
    quick("mark('second')")
    assert slow.leave() == {"first": 1}
    slow.enter("output='./run.gpv', overwrite=True")
    slow("mark('second')")
    assert together([quick, slow], "run.stop() or phases(run.summary)") == [{"second": 1}] * 2
    assert phases_in("run.gpv") == {"second": 1}


def test_each_node_has_a_recording_of_its_own(start):
    ranks = [*start(0), *start(0, node=1)]
    assert together(ranks, "(run := monitor(output='run.gpv')).output") == ["run.gpv", "run.node1.gpv"]
    assert [rank(f"mark('{name}')") or rank.leave() for rank, name in zip(ranks, "ab", strict=True)]
    assert (phases_in("run.gpv"), phases_in("run.node1.gpv")) == ({"a": 1}, {"b": 1})
    named = f"run-{os.uname().nodename}.gpv"
    assert ranks[1](f"monitor(output='{named}').output") == named


def test_ranks_that_name_their_own_gpu_record_all_of_those_and_a_bad_one_harms_nobody(sim, start):
    sim.load(*["h100"] * 3)
    first, second = start(0, 1)
    first.enter("output='run.gpv', gpus=0")
    assert second("monitor(output='run.gpv', gpus=7)").startswith("InputError: there is no GPU 7")
    second.enter("output='run.gpv', gpus=2")
    together([first, second], "run.stop()")
    assert [gpu.index for gpu in gv.load("run.gpv").summary.gpus] == [0, 2]


def test_an_earlier_jobs_file_is_kept(start):
    Path("run.gpv").write_text("precious")
    assert all("overwrite=True" in answer for answer in together(start(0, 1), "monitor(output='run.gpv')"))
    assert Path("run.gpv").read_text() == "precious"


@pytest.mark.parametrize("arguments", ["", "output='own.gpv', overwrite=True, per_node=False"])
def test_a_rank_can_still_have_a_run_of_its_own(start, arguments):
    ranks = start(0, 1)
    assert ranks[0].pid not in ranks[1].watched_ranks(arguments)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_monitor_that_dies_or_sticks_costs_the_job_only_a_warning(start, fault):
    (rank,) = start(0)
    rank.enter()
    rank("setattr(gpuvane._node_client, 'LEAVE_TIMEOUT_S', 0.1) or setattr(gpuvane._node_client, 'STEP_TIMEOUT_S', 0)")
    os.kill(node_monitor(), fault)
    assert rank("len([mark('a') for _ in range(2000)])") == 2000
    assert rank("run.stop()").startswith("RuntimeWarning: this node's monitor did not complete the run")
    assert rank("warnings.simplefilter('ignore') or run.summary.samples") >= 1


def test_without_a_python_to_start_each_rank_records_alone(start):
    ranks = start(0, 1)
    together(ranks, "setattr(sys, 'frozen', True) or warnings.simplefilter('ignore')")
    assert together(ranks, "monitor(output='run.gpv').output") == ["run.rank0.gpv", "run.rank1.gpv"]


def test_the_monitor_ends_with_the_launcher(sim, processes, script, tmp_path):
    command = script(f"import gpuvane; gpuvane.monitor(output={str(tmp_path / 'run.gpv')!r})")
    launcher = processes.start(
        "sh", "-c", 'RANK=0 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 "$@"; echo $?; read _', "sh", *command
    )
    assert launcher.read_line() == "0"

    def is_listening():
        return f"-{launcher.pid}-" in Path("/proc/net/unix").read_text()

    assert is_listening()
    launcher.finish("\n")
    wait_until(lambda: not is_listening())


def test_a_monitor_around_the_job_counts_each_mark_once_too(sim, gpuvane, script, tmp_path):
    command = script("import gpuvane\nfor name in 'abab': gpuvane.mark(name)")
    job = f'for n in 0 1 2; do RANK=$n sh -c \'"$@"; {gpuvane.path} mark c\' sh "$@" & done; wait'
    gpuvane.run("monitor", "-o", tmp_path / "run.gpv", "--", "sh", "-c", job, "sh", *command)
    assert phases_in(tmp_path / "run.gpv") == {"a": 2, "b": 2, "c": 1}
