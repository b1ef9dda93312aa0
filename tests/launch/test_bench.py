"""`bench` from outside. Time is noisy on a loaded machine, so the verdicts that are asserted are on other measures."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from support.programs import wait_until
from support.terminal import Terminal

pytestmark = pytest.mark.quick_driver

SCORE = ("--metric", r"score=score (\S+)")
ONCE = ("--warmup", 0, "--runs", 1)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def changes(report):
    return {change["measure"]: change for change in report["comparisons"]}


def values(report, key):
    return [[run[key] for run in command["runs"]] for command in report["commands"]]


def sampled(sim):
    """A shell command that returns once a few more samples have been taken."""
    count = f"$({sim.programs}/control calls | sed -n 's/^nvmlDeviceGetUtilizationRates //p')"
    return f"n={count}; until (({count} > n + 5)); do sleep 0.03; done"


def job(sim, *steps):
    """A shell command that does the steps on the card, and stays until it has been sampled."""
    run = f"{sim.workload_path} {' '.join(steps)} print=ready stdin >$$.out"
    return f"(until grep -qs ready $$.out; do sleep 0.01; done; {sampled(sim)}) | {run}"


def is_running(pid_file):
    return Path(f"/proc/{Path(pid_file).read_text().strip()}").exists()


def test_memory_is_the_jobs_own_and_short_runs_get_no_verdict_on_energy(sim, gpuvane):
    sim.load({"model": "h100", "memory_mib": 300})
    sim.workload("alloc=600M")
    report = gpuvane.json("bench", "-w", 0, "-r", 3, job(sim, "alloc=4G", "load=80"), job(sim, "alloc=5G", "load=80"))
    assert values(report, "max_memory_used_mib") == [[4096] * 3, [5120] * 3]
    memory, energy = changes(report)["max_memory_used_mib"], changes(report)["energy_j"]
    assert (memory["command"], memory["verdict"], memory["change"]) == (1, "higher", 1024)
    assert memory["low_percent"] == memory["high_percent"] == pytest.approx(25)
    assert "its peak GPU memory is 25% higher" in report["answer"]
    assert report["spoilt_rounds"] == 0
    for run in report["commands"][0]["runs"]:
        assert 50 < run["energy_j"] / run["duration_s"] < 1400  # watts; the card's limit is 700
        assert 0 < run["mean_utilization_percent"] <= 80
    if min(map(max, values(report, "duration_s"))) < 5:
        assert (energy["verdict"], "under 5 s" in energy["why_no_verdict"]) == ("undecided", True)


@pytest.mark.release_only
def test_host_memory_is_that_of_all_the_processes_at_their_peak(sim, gpuvane):
    takes = f'{sys.executable} -S -c \'import sys; held = b"x" * (40 << 20); open(sys.argv[1], "w"); sys.stdin.read()\''
    both_hold = f"until [ -e a -a -e b ]; do sleep 0.01; done; for i in 1 2 3 4 5 6 7; do {sampled(sim)}; done"
    report = gpuvane.json("bench", *ONCE, "true", f"{takes} brief", f"({both_hold}) | {takes} a | {takes} b")
    [[little], [brief], [both]] = values(report, "max_host_memory_mib")
    assert little < 10
    assert 40 < brief < 60
    assert 80 < both < 120


def test_the_card_is_reserved_whole_from_the_setup_to_the_cleanup(sim, gpuvane, reservations):
    sim.load({"model": "h100", "utilization": 90, "memory_mib": 9000}, "h100")
    hooks = [word for hook in ("setup", "cleanup") for word in (f"--{hook}", f"{gpuvane.path} --format json >{hook}")]
    result = gpuvane.run("bench", *ONCE, "--mem", "1G", *hooks, "echo {gpu} $CUDA_VISIBLE_DEVICES >card")
    assert "--mem is ignored" in result.stderr
    for hook in ("setup", "cleanup"):
        [held] = json.loads(Path(hook).read_text())["reservations"]
        assert (held["gpu"], held["claim_mib"]) == (1, None)
    assert len(Path("card").read_text().split()) == 2
    assert Path("card").read_text().startswith("1 ")
    assert reservations() == []
    gpuvane.run("bench", "--gpus", 0, "--timeout", 0, "touch ran", status=4)
    assert not Path("ran").exists()


def test_hooks_go_around_the_runs_and_are_not_measured(sim, gpuvane):
    hooks = ["-s", "printf S >>log", "--prepare", "printf a >>log; echo score 9", "--prepare", "printf b >>log"]
    report = gpuvane.json(
        "bench", "-w", 2, "-r", 22, *hooks, "-c", "printf C >>log", *SCORE, "printf A >>log", "printf B >>log"
    )
    log = Path("log").read_text()
    assert re.fullmatch("S(aAbB|bBaA){24}C", log)
    assert len(set(re.findall("....", log[1:]))) == 2
    assert values(report, "metrics") == [[{"score": None}] * 22] * 2
    assert "printed no number for the metric score" in report["notes"][0]


@pytest.mark.parametrize(
    ("scan", "names", "scores"),
    [
        (["-p", "n=1..3"], ["n=1", "n=2", "n=3"], [1, 2, 3]),
        (["-L", "n", "-4,1e-9", "--command-name", "size {n}"], ["size -4", "size 1e-9"], [-4, 1e-9]),
        (["-P", "n", "0.1", "0.3", "-D", "0.1"], ["n=0.1", "n=0.2", "n=0.3"], [0.1, 0.2, 0.3]),
    ],
)
def test_a_parameter_is_scanned(sim, gpuvane, scan, names, scores):
    report = gpuvane.json("bench", "-r", 3, *scan, *SCORE, "echo score {n} >&2")
    assert [command["name"] for command in report["commands"]] == names
    assert [runs[0]["score"] for runs in values(report, "metrics")] == scores
    assert changes(report)["metrics.score"]["verdict"] == "higher"


def test_without_runs_it_stops_by_itself(sim, gpuvane):
    report = gpuvane.json("bench", "--margin", 99, "true", "true")
    assert report["ended_by"] == "verdict"
    report = gpuvane.json("bench", "--max-time", 0, "true")
    assert (report["ended_by"], report["rounds"], report["comparisons"]) == ("time_limit", 3, [])
    assert report["commands"][0]["spread"]["duration_s"]["max"] == max(values(report, "duration_s")[0])
    slow_once = "[ -e ran ] || { touch ran; sleep 0.3; }"
    assert "raise --max-time" in gpuvane.run("bench", "-w", 0, "--max-time", 0, "true", slow_once).stdout
    uneven = "[ -e ran_too ] || { touch ran_too; sleep 0.3; }"
    assert "raise --runs" in gpuvane.run("bench", "-w", 0, "-r", 3, "true", uneven).stdout


@pytest.mark.parametrize("disturbance", ["neighbour", "hidden neighbour", "heat"])
def test_a_spoilt_round_is_repeated_and_counted(sim, gpuvane, disturbance):
    first = f"touch started; until [ -e disturbed ]; do sleep 0.01; done; {sampled(sim)}; echo score 99"
    command = f"if [ -e started ]; then echo score 1; else {first}; fi"
    prepare = "[ ! -e started ] || { touch repeats; until [ -e calm ]; do sleep 0.01; done; }"
    options = ("-w", 0, "-r", 3, "--max-time", 0, "--prepare", prepare, "--export-json", "out.json")
    bench = gpuvane.start("bench", *options, *SCORE, command)
    wait_until(Path("started").exists)
    if disturbance == "heat":
        sim.change(0, throttle_reasons=0x20)
    else:
        neighbour = sim.workload(*["hide"] * disturbance.startswith("hidden"), "alloc=8G", "load=50")
    Path("disturbed").touch()
    wait_until(Path("repeats").exists)
    if disturbance == "heat":
        sim.change(0, throttle_reasons=0x4)  # the power cap spoils nothing
    else:
        neighbour.finish()
    Path("calm").touch()
    text = bench.finish().stdout
    report = json.loads(Path("out.json").read_text())
    assert values(report, "metrics") == [[{"score": 1}] * 3]
    assert report["spoilt_rounds"] >= 1
    assert ("throttled (thermal)" if disturbance == "heat" else "another process used GPU 0") in report["spoilt_by"][0]
    assert "spoilt and repeated" in text


def test_it_gives_up_on_a_card_that_stays_disturbed(sim, gpuvane):
    sim.load({"model": "h100", "process": [{"pid": 4_000_000, "memory_mib": 600, "utilization": 50}]})
    options = ("bench", "--max-util", 100, "--max-time", 0, "true")
    assert "another process used GPU 0 (pid 4000000). Try another card" in gpuvane.run(*options, status=1).stderr
    assert "While it ran, another process used" in gpuvane.run(*options, "false", status=1).stderr
    report = gpuvane.json(*options, "--keep-spoilt")
    assert report["rounds"] == report["spoilt_rounds"] == 3


def test_a_failing_command_stops_it_and_shows_its_output(sim, gpuvane, reservations):
    failing = r"seq 10000; printf '10%%\r99%%\n\033[31mboom\033[0m\a\n' >&2; exit 7"
    result = gpuvane.run("bench", "-c", "touch cleaned", "true", failing, status=1)
    assert "failed with status 7" in result.stderr
    assert result.stderr.endswith("  10000\n  99%\n  boom\ufffd\n")
    assert (result.stdout, Path("cleaned").exists(), reservations()) == ("", True, [])
    assert "status 7, and still counts" in gpuvane.run("bench", *ONCE, "-i", "exit 7").stdout


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["-i", "--prepare", "false", "true"], "--prepare `false` failed with status 1"),
        (["--setup", "false", "true"], "--setup `false` failed with status 1"),
        (["kill -9 $$"], "failed with status 137 (SIGKILL)"),
        (["--", "echo", "train.py"], "Each argument is a command of its own"),
    ],
)
def test_a_failure_names_its_cause(sim, gpuvane, words, says):
    assert says in gpuvane.run("bench", *words, status=1).stderr


def test_a_command_that_crashes_wins_nothing_by_it(sim, gpuvane):
    options = ("bench", "-i", "-w", 0, "-r", 3, *SCORE, "--fail-on", "score>+5%", "--format", "json")
    result = gpuvane.run(*options, "echo score 9", "echo score 1; exit 1", status=2)
    report = json.loads(result.stdout)
    assert report["failed_runs"] == [0, 3]
    assert {change["verdict"] for change in report["comparisons"]} == {"undecided"}
    assert "B failed in 3 of 3 runs, and A in 0" in report["answer"]
    alike = json.loads(gpuvane.run(*options, "echo score 9; exit 1", "echo score 1; exit 1").stdout)
    assert changes(alike)["metrics.score"]["verdict"] == "lower"


def test_a_command_that_stays_off_the_gpu_is_named(sim, gpuvane):
    report = gpuvane.json("bench", *ONCE, f"sleep 0.1; {job(sim, 'alloc=4G')}", f"sleep 0.1; {sampled(sim)}")
    assert "No GPU memory was seen for B, so the work may have run on the CPU." in report["notes"]


def test_long_names_that_begin_alike_are_told_apart(sim, gpuvane):
    models = "model=/data/checkpoints/llama/small,/data/checkpoints/llama/large"
    text = gpuvane.run("bench", *ONCE, "-p", models, "echo {model}").stdout
    assert text.startswith("Whether B is faster than A")
    assert re.search(r"^A: model=\S+/small .*\nB: model=\S+/large ", text, re.M)


@pytest.mark.parametrize(
    ("check", "second", "status", "says"),
    [
        ("score>+5%", "echo score 110", 3, "tripped: the change in score of B is 10%"),
        ("score>+15%,metrics.score<-1", "echo score 110", 0, ""),
        ("score>105", "echo score 110", 3, "tripped: score of B is 110"),
        ("score>+5%", "echo >>n; echo score $((60 * $(wc -l <n)))", 0, "passed, but is undecided"),
        ("score>+5%", "true", 2, "cannot check"),
    ],
)
def test_a_check_trips_only_on_a_clear_verdict(sim, gpuvane, check, second, status, says):
    result = gpuvane.run("bench", "-w", 0, "-r", 3, *SCORE, "--fail-on", check, "echo score 100", second, status=status)
    assert says in result.stderr


def test_every_format_opens_with_the_answer_and_keeps_text_as_text(sim, gpuvane):
    exports = ["--export-json", "out.json", "--export-markdown", "out.md", "--export-html", "out.html"]
    names = ["--command-name", "<i>|", "--command-name", "new\x1b"]
    text = gpuvane.run("bench", "-r", 4, *exports, *names, *SCORE, "echo score 8", "echo score 6 # <script>").stdout
    answer = json.loads(Path("out.json").read_text())["answer"]
    assert answer.endswith("its score is 25% lower.")
    assert " ".join(text.split()).startswith(answer)
    assert re.search(r"^score +8 +6 +-25% +-25% to -25% +lower$", text, re.M)
    markdown, page = Path("out.md").read_text(), Path("out.html").read_text()
    assert "25% lower.**" in markdown.splitlines()[2]
    assert re.findall(r"run (\d): ([68])</title>", page) == [(run, score) for score in "86" for run in "1234"]
    assert not re.search(r"(?<!\\)<(script|i)>|\x1b", markdown + page)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_command_and_frees_the_card(sim, gpuvane, reservations, number):
    command = "echo >>n; (($(wc -l <n) < 3)) || { setsid sleep 1000 & echo $! >pid; touch stuck; wait; }"
    bench = gpuvane.start("bench", "-w", 0, "--format", "json", command)
    wait_until(Path("stuck").exists)
    if number == signal.SIGINT:
        os.killpg(bench.pid, number)
    else:
        bench.signal(number)
    result = bench.finish()
    assert (is_running("pid"), reservations()) == (False, [])
    if number != signal.SIGKILL:
        report = json.loads(result.stdout)
        assert (result.returncode, report["ended_by"], report["rounds"]) == (128 + number, "interrupted", 2)


def test_what_the_setup_leaves_stays_and_what_a_run_leaves_is_ended(sim, gpuvane):
    server = "while echo alive; do sleep 0.05; done & echo $! >server"
    cleanup = "kill -0 $(<server) && ! kill -0 $(<stray) && touch right"
    result = gpuvane.run("bench", *ONCE, "-s", server, "-c", cleanup, "sleep 1000 & echo $! >stray")
    assert "left processes behind" in result.stderr
    assert (Path("right").exists(), is_running("server")) == (True, False)


def test_a_terminal_shows_progress_and_then_only_the_report(sim, gpuvane, tmp_path):
    terminal = Terminal(tmp_path, height=40)
    try:
        terminal.run(gpuvane.path, "bench", "-w", 0, "-r", 2, "until [ -e go ]; do sleep 0.01; done")
        terminal.wait_for(r"^\[ +\] round 1 of 2: until")
        Path("go").touch()
        assert "round 1" not in terminal.wait_for("^A run takes")
    finally:
        terminal.close()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--runs", "0", "true"], "--runs: '0' is not a number from 1"),
        (["-r", "3", "-M", "5", "true"], "--runs does not go with --max-runs"),
        (["--margin", "-1", "true"], "not a percentage"),
        (["true", " "], "a command is empty"),
        (["-p", "sync", "true"], "use --prepare"),
        (["-n", "old", "true"], "use --command-name"),
        (["--output=null", "true"], "--output names the report's file"),
        (["-o", "r.json", "--export-html", "r.json", "true"], "r.json is named for two reports"),
        (["-r", "2", "--fail-on", "duration>5", "true"], "--fail-on needs at least 3 runs"),
        (["-p", "n=1,2", "true"], "no command has {n}"),
        (["-P", "n", "1", "1e9", "echo {n}"], "at most 100 commands"),
        (["-p", "n=1,2", "-s", "make N={n}", "./built"], "change only --setup"),
        (["--prepare", "a", "--prepare", "b", "true"], "--prepare is given 2 times"),
        (["--metric", "x=(", "true"], "--metric: cannot use the regular expression"),
        (["--fail-on", "memory_leak", "true"], "looks for no findings"),
        (["--fail-on", "duration>+5%", "true"], "needs a second command"),
    ],
)
def test_a_mistake_is_named_before_any_card_is_looked_for(gpuvane, words, message):
    assert message in gpuvane.run("bench", *words, status=2).stderr


def test_without_a_gpu_it_says_so(gpuvane):
    assert "no GPU" in gpuvane.run("bench", "touch ran", status=1).stderr
    assert not Path("ran").exists()
