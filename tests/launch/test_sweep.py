"""`sweep`: which jobs run, where, and what is said of them."""

import csv
import io
import itertools
import json
import os
import signal
import stat
from pathlib import Path

import pytest

from support.programs import wait_until
from support.simulator import CONTEXT_MIB
from support.terminal import Terminal

FIXTURES = Path(__file__).parents[1] / "compatibility/fixtures"


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sweep(gpuvane):
    """Runs a sweep in the folder `s`, and gives its jobs."""

    def run(*words, **options):
        return json.loads(gpuvane.run("sweep", "--dir", "s", "--format", "json", *words, **options).stdout)["jobs"]

    return run


def log(job):
    return Path(f"s/logs/{job}.log").read_text()


def most_at_once(path):
    """Of a file to which each job adds 1 as it starts and -1 as it ends."""
    return max(itertools.accumulate(map(int, Path(path).read_text().split())))


def test_it_runs_the_product_and_each_value_stays_one_argument(sweep):
    texts = ["a b", "$(touch hacked)", "x,y", "{seed}"]
    values = "text=" + ",".join(text.replace(",", "\\,") for text in texts)
    jobs = sweep(
        "--mem", "1G", "-p", values, "-p", "seed=0..2", "--", "printf", "<%s>", "{text}", "--seed={seed}", "{job}"
    )
    expected = list(itertools.product(texts, "012"))
    assert [(job["params"]["text"], job["params"]["seed"]) for job in jobs] == expected
    assert [log(n) for n in range(1, 13)] == [f"<{t}><--seed={s}><{n}>" for n, (t, s) in enumerate(expected, 1)]
    assert not Path("hacked").exists()
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("s").rglob("*")} == {0o600, 0o700}


def test_a_file_has_a_shell_command_a_line(sweep):
    Path("jobs.txt").write_bytes(
        b"\xef\xbb\xbf# two jobs\r\necho $((1+1)) {gpu} | cat\r\n\r\necho $CUDA_VISIBLE_DEVICES {v} >&2"
    )
    sweep("--file", "jobs.txt", "-p", "v=it's; x")
    assert (log(1), log(2)) == ("2 0\n", "0 it's; x\n")


def test_a_value_stays_literal_within_any_quotes(sweep):
    value = """a 'b' "c" $(touch ran) `touch ran` \\ é"""
    line = """printf '<%s>' {v} "1{v}" '2{v}' "$(printf %s {v})" "\\"{v}" "it's {v}" $(({n} + 1))"""
    sweep("--file", "-", "-p", f"v={value}", "-p", "n=4", input=line)
    assert log(1) == f"""<{value}><1{value}><2{value}><{value}><"{value}><it's {value}><5>"""
    assert not Path("ran").exists()


def test_a_value_is_never_run_whatever_syntax_is_around_it(sweep):
    value = "a b; touch ran"
    lines = [
        r"printf '<%s>' $'it\'s' {v}",
        """printf %s "$(case a in a) printf '[%s]' {v};; esac)" """,
        "echo $(({n}))",
    ]
    jobs = sweep("--file", "-", "-p", f"v={value}", "-p", "n=x[$(touch ran)]", input="\n".join(lines), status=1)
    assert (log(1), log(2)) == (f"<it's><{value}>", f"[{value}]")
    assert "the value of n is used in arithmetic" in log(3)
    assert jobs[0]["command"] == rf"printf '<%s>' $'it\'s' '{value}'"
    assert not Path("ran").exists()


def test_a_value_of_a_stored_sweep_is_never_run_either(gpuvane):
    Path("s").mkdir()
    records = ["gpuvane-sweep\t1", "parameter\tv\ta; touch ran", "shell\techo $'\\'' {v}", "jobs\t1"]
    Path("s/journal").write_text("".join(f"@{record}\n" for record in records))
    gpuvane.run("sweep", "--dir", "s")
    assert log(1) == "' a; touch ran\n"


def test_status_shows_a_shell_line_with_its_values(gpuvane, reservations):
    Path("f").write_text("until [ -e {name} ]; do sleep 0.01; done")
    launcher = gpuvane.start("sweep", "--file", "f", "-p", "name=go")
    shown = "-c until [ -e go ]; do sleep 0.01; done"
    wait_until(lambda: any(held["command"].endswith(shown) for held in reservations()))
    Path("go").touch()
    assert launcher.finish().returncode == 0


def test_an_empty_value_is_an_empty_text_in_json(sweep):
    assert [job["params"] for job in sweep("-p", "v=,a", "--", "echo", "{v}")] == [{"v": ""}, {"v": "a"}]


@pytest.mark.parametrize("table", ["limits", "gates", "options"])
def test_a_toml_file_may_have_a_table_of_limits(sweep, table):
    Path("f.toml").write_text(f'command = "true"\n[{table}]\nmem = "3G"\n')
    assert sweep("f.toml")[0]["claim_mib"] == 3072


def test_the_file_can_be_stdin_which_the_jobs_do_not_get(sweep):
    assert len(sweep("--file", "-", input="cat\necho second\n")) == 2
    assert (log(1), log(2)) == ("", "second\n")


def test_a_toml_file_keeps_its_order_and_yields_to_flags(sweep, gpuvane):
    jobs = sweep("--file", FIXTURES / "sweep-v1.toml", "--mem", "3G")
    assert [log(n) for n in (1, 2, 3, 4)] == ["0 0.001 a,b\n", "0 1.0 a,b\n", "1 0.001 a,b\n", "1 1.0 a,b\n"]
    assert {job["claim_mib"] for job in jobs} == {3072}
    listed = gpuvane.run("sweep", FIXTURES / "sweep-v1.toml", "-p", "seed=7", "--dry-run").stdout
    assert listed.startswith("2 jobs:\n  echo 7 0.001 a,b\n  echo 7 1.0 a,b\nthe first would take GPU 0")


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (["-p", "lr", "--", "true"], None, "not a name with values"),
        (["-p", "a=1", "-p", "a=2", "--", "true"], None, "given twice"),
        (["-p", "gpu=0,1", "--", "true"], None, "another name"),
        (["-p", "a=1..1000", "-p", "b=1..1001", "--", "true"], None, "limit of 1,000,000 jobs"),
        ([*(f"-pa{n}=1..1000000" for n in range(100)), "--", "true"], None, "limit of 1,000,000 jobs"),
        (["-p", "lr=0.1..0.5", "--", "echo", "{lr}"], None, "'0.1..0.5' is not a range"),
        (["-p", "seed=1", "--", "echo", "{sede}"], None, "Did you mean {seed}?"),
        (["--metric", "loss=loss", "--", "true"], None, "needs a group"),
        (["--sort", "loss", "--", "true"], None, "'loss' is not one of duration_s"),
        pytest.param(["--file", "f.toml"], "a." * 100_000 + "a = 1", "limit of 64 levels", id="deep key"),
        (["-p", "a=1,2"], None, "needs either a command"),
        (["true"], None, "A command goes after `--`"),
        (["--mem", "900G", "--", "true"], None, "can give 81080 MiB"),
        (["--file", "absent"], None, "cannot read absent"),
        (["--file", "f"], "# nothing\n", "holds no command"),
        (["--file", "f"], "python a.py \\\n  --lr 1\n", "line 1 ends in a backslash"),
        (["--file", "f"], "python a.py &\n", "line 1 ends in '&'"),
        (["--slurm", "--sbatch-arg=-Mother", "--", "true"], None, "SLURM_CLUSTERS"),
        (["--file", "f"], "t\0r\0u\0e\0", "UTF-16"),
        (["--file", "f.toml"], "command = [", "f.toml, line 1"),
        (["--file", "f.toml"], 'command = "true"\n[,params]', "f.toml, line 2"),
        (["--file", "f.toml"], 'command = "true"\n[params]\ngröße = [1]', "f.toml, line 3"),
        (["--file", "f.toml"], 'command = "true"\n[params]\nщит = [1]', "f.toml, line 3"),
        (["--file", "f.toml"], 'command = "true"\n[options]\nmemory = 1', "options.memory is not known"),
        (["--file", "f.toml"], 'command = "true"\n[limits]\nretries = 1', "limits.retries is not known"),
        (["--file", "f.toml"], "[params]\na = [1]", "has no `command`"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_made(gpuvane, words, text, cause):
    if text is not None:
        Path(words[1]).write_text(text)
    assert cause in gpuvane.run("sweep", "--dir", "s", *words, status=2).stderr
    assert not Path("s").exists()


def test_letters_after_a_continued_line_of_toml_are_not_taken_for_white_space(gpuvane):
    Path("f.toml").write_text('command = """echo \\\n  été \\\n  щит"""')
    gpuvane.run("sweep", "--dir", "s", "--file", "f.toml")
    assert "été щит" in Path("s/logs/1.log").read_text()


@pytest.mark.parametrize(("source", "limit"), [("yes", "1,000,000 jobs"), ("yes | tr -d '\\n'", "128 KiB")])
def test_a_file_without_an_end_is_refused_early(gpuvane, processes, source, limit):
    assert limit in processes.run("sh", "-c", f'{source} | "$0" sweep --file -', gpuvane.path).stderr


# Waits until `count` jobs have started, so that the test does not depend on how quickly they do.
def meeting(count):
    return f'echo 1 >> tally; until [ "$(grep -c "^1" tally)" -ge {count} ]; do sleep 0.01; done; echo -1 >> tally'


@pytest.mark.parametrize(
    ("limits", "width"),
    [
        ([], 2),
        (["--mem", "30G"], 4),
        (["--mem", "1G", "--max-parallel", 3], 3),
        (["--mem", "1G", "--max-jobs-per-gpu", 2], 4),
    ],
)
def test_as_many_jobs_run_at_once_as_fit(sim, sweep, limits, width):
    sim.load("h100", "h100")
    sweep(*limits, "-p", "i=1..9", "--", "sh", "-c", meeting(width))
    assert most_at_once("tally") == width


def test_mem_auto_packs_by_the_first_jobs_peak(sim, sweep):
    jobs = sweep("--mem", "auto", "-p", "i=1..5", "--", sim.workload_path, f"alloc={20000 - CONTEXT_MIB}", "sleep=0.6")
    assert [job["claim_mib"] for job in jobs] == [None, 22000, 22000, 22000, 22000]
    assert jobs[0]["peak_memory_mib"] == 20000


@pytest.mark.quick_driver
def test_mem_auto_lets_a_large_job_raise_only_those_like_it(sim, gpuvane):
    script = 'until [ -e go{job} ]; do sleep 0.01; done | "$0" alloc={gib}G print=held stdin'
    words = ("--mem", "auto", "-j", 1, "-p", "gib=40,10,10,40", "--", "sh", "-c", script, sim.workload_path)
    launcher = gpuvane.start("sweep", "--dir", "s", "--no-record", "--format", "json", *words)
    for job in range(1, 5):
        wait_until(lambda job=job: Path(f"s/logs/{job}.log").exists() and "held" in log(job))
        readings = sum(count for name, count in sim.calls().items() if name.startswith("nvmlDeviceGetMemoryInfo"))
        sim.wait_for_calls("nvmlDeviceGetMemoryInfo", readings + 4)
        Path(f"go{job}").touch()
    jobs = json.loads(launcher.finish().stdout)["jobs"]
    assert [job["claim_mib"] for job in jobs] == [None, 45056, 11264, 45056]


def test_a_job_that_runs_out_of_memory_is_retried_with_a_larger_reservation(sim, gpuvane):
    # It fails as PyTorch does until it has been tried three times.
    script = 'echo >> tries; [ $(wc -l < tries) -ge 3 ] || exec "$0" alloc=200G'
    result = gpuvane.run(
        "sweep", "--dir", "s", "--mem", "10G", "--format", "json", "--", "sh", "-c", script, sim.workload_path
    )
    assert result.stderr.count("out of GPU memory; retrying with a larger reservation") == 2
    [job] = json.loads(result.stdout)["jobs"]
    assert (job["state"], job["attempts"], job["claim_mib"]) == ("done", 3, 40960)


def test_a_job_that_no_card_can_hold_ends_as_out_of_memory(sim, gpuvane):
    result = gpuvane.run("sweep", "--dir", "s", "--mem", "30G", "--", sim.workload_path, "alloc=200G", status=1)
    assert "out of GPU memory (try 3)" in result.stdout
    assert gpuvane.json("jobs", "s")["jobs"][0]["claim_mib"] is None


def test_other_failures_are_retried_only_as_asked(sweep):
    jobs = sweep(
        "--retries", 2, "-p", "code=0,3", "--", "sh", "-c", "echo MemoryError: out of memory; exit {code}", status=1
    )
    assert [(j["state"], j["ending"], j["exit_status"], j["attempts"]) for j in jobs] == [
        ("done", "exited", 0, 1),
        ("failed", "exited", 3, 3),
    ]


def test_a_command_that_does_not_exist_says_so_in_its_log(sweep):
    assert sweep("--", "no-such-program", status=1)[0]["exit_status"] == 127
    assert "command not found" in log(1)


def test_fail_fast_starts_nothing_more(sweep):
    jobs = sweep("--fail-fast", "-p", "code=0,1,0", "--", "sh", "-c", "exit {code}", status=1)
    assert [job["state"] for job in jobs] == ["done", "failed", "pending"]


def test_a_job_that_takes_too_long_is_ended_with_all_that_it_started(sweep, reservations):
    [job] = sweep("--job-timeout", "1", "--", "sh", "-c", "setsid sleep 1000 & wait", status=1)
    assert (job["state"], job["ending"]) == ("failed", "timed_out")
    wait_until(lambda: reservations() == [])


def test_the_timeout_also_binds_what_a_job_leaves_behind(sweep):
    jobs = sweep("--job-timeout", "1", "-p", "i=1,2", "--", "sh", "-c", "[ {i} = 2 ] || { sleep 1000 & }")
    assert [job["state"] for job in jobs] == ["done", "done"]


def test_it_gives_up_waiting_for_other_processes_but_not_for_its_own_jobs(sim, sweep, gpuvane):
    assert len(sweep("--timeout", 0, "-p", "i=1,2", "--", "sleep", "0.{i}")) == 2
    sim.workload("alloc=10G")
    assert "MiB in use" in gpuvane.run("sweep", "--timeout", "0.1", "--", "true", status=4).stderr


def test_the_table_has_what_each_job_used(sim, gpuvane):
    # A simulated H100 draws 70 W when idle, and its limit is 700 W.
    words = (
        "sweep",
        "--dir",
        "s",
        "-p",
        "mib=3000,-0",
        "--",
        "sh",
        "-c",
        '"$0" alloc=3000 load=60 sleep=1 # {mib}',
        sim.workload_path,
    )
    sim.load("h100", "h100")
    header, first, _ = gpuvane.run(*words).stdout.splitlines()
    assert header.split() == ["JOB", "mib", "GPU", "STATE", "EXIT", "TIME", "PEAK", "MEM", "UTIL", "ENERGY"]
    assert first.split()[:5] == ["1", "3000", "0", "done", "0"]
    rows = list(csv.DictReader(io.StringIO(gpuvane.run(*words[:3], "--format", "csv", *words[3:]).stdout)))
    assert [(row["mib"], row["gpus"], row["peak_memory_mib"], row["attempts"]) for row in rows] == [
        ("3000", "0", str(3000 + CONTEXT_MIB), "1"),
        ("-0", "1", str(3000 + CONTEXT_MIB), "1"),
    ]
    for row in rows:
        assert 15 < float(row["utilization_percent"]) <= 60
        assert 300 < float(row["energy_j"]) < 700 * (float(row["duration_s"]) + 1)


def test_each_job_can_be_recorded(sim, sweep, gpuvane):
    sweep("--record", "-p", "code=0,4", "--", sim.workload_path, "exit={code}", status=1)
    assert gpuvane.json("report", "s/logs/2.gpv")["samples"] >= 1
    assert Path("s/logs/1.md").read_text().startswith("## GPU Monitoring Summary")


@pytest.mark.quick_driver
def test_a_job_over_its_reservation_is_named(sim, gpuvane):
    launcher = gpuvane.start("sweep", "--mem", "1G", "--", sim.workload_path, "alloc=2G", "hold")
    launcher.read_until(lambda line: "warning: job 1 uses 2048 MiB on GPU 0, more than the 1024 MiB" in line, "stderr")


WAITS_FOR_GO = ("sh", "-c", "touch started{i}; until [ -e go{i} ]; do sleep 0.01; done")


def test_the_first_ctrl_c_stops_launching_and_the_second_ends_the_jobs(sim, gpuvane, sweep):
    sim.load("h100", "h100")
    launcher = gpuvane.start("sweep", "--dir", "s", "--format", "json", "-p", "i=1..4", "--", *WAITS_FOR_GO)
    wait_until(lambda: Path("started1").exists() and Path("started2").exists())
    os.killpg(launcher.pid, signal.SIGINT)
    launcher.read_until(lambda line: "starting no more jobs" in line, "stderr")
    Path("go1").touch()
    launcher.read_until(lambda line: "job 1 done" in line, "stderr")
    os.killpg(launcher.pid, signal.SIGINT)
    result = launcher.finish()
    assert result.returncode == 130
    jobs = json.loads(result.stdout)["jobs"]
    assert [(job["state"], job["ending"]) for job in jobs] == [
        ("done", "exited"),
        ("pending", "interrupted"),
        ("pending", None),
        ("pending", None),
    ]

    for i in (2, 3, 4):
        Path(f"go{i}").touch()
    assert [job["attempts"] for job in sweep("-p", "i=1..4", "--", *WAITS_FOR_GO)] == [1, 2, 1, 1]


def test_a_file_of_commands_may_be_saved_by_powershell(sim, gpuvane):
    Path("jobs.txt").write_text("echo é > one\r\necho b > two\r\n", encoding="utf-16", newline="")
    gpuvane.run("sweep", "--file", "jobs.txt")
    assert (Path("one").read_text(), Path("two").read_text()) == ("é\n", "b\n")


def test_a_terminal_shows_a_bar_that_is_gone_at_the_end(sim, gpuvane, tmp_path):
    job = f"[ {{n}} = 1 ] || until [ -e {tmp_path}/go ]; do sleep 0.01; done"
    terminal = Terminal(tmp_path, height=40)
    try:
        terminal.run(gpuvane.path, "sweep", "--dir", tmp_path / "sweep", "-p", "n=1,2", "--", "sh", "-c", job)
        terminal.wait_for(r"^\[#{10} {10}\] 1/2 done, 1 running")
        (tmp_path / "go").touch()
        assert "running" not in terminal.wait_for(r"^gpuvane: job 2 done(?![\s\S]*\[#)")
    finally:
        terminal.close()
