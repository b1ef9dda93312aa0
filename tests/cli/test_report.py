"""Selecting, joining, comparing and checking stored runs. Every figure here can be worked out by hand."""

import pytest

pytestmark = pytest.mark.quick_driver

HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n"


@pytest.fixture
def log(tmp_path):
    """A sample a second from 10:00:00. GPU 0 is 80% busy at 300 W, and GPU 1 is 60% busy at 100 W."""

    def write(name="a.csv", seconds=range(11), memory=lambda second: 10000):
        rows = [
            f"2026/03/01 10:{second // 60:02}:{second % 60:02}.000, {gpu}, {80 - 20 * gpu} %, "
            f"{memory(second) // (1 + gpu)} MiB, 20000 MiB, {300 - 200 * gpu} W\n"
            for second in seconds
            for gpu in (0, 1)
        ]
        (tmp_path / name).write_text(HEADER + "".join(rows))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2", "5"),
        ("2s", "5000ms"),
        ("10:00:02", "10:00:05"),
        ("2026-03-01 10:00:02", "2026-03-01 10:00:05"),
        ("2026-03-01T05:00:02Z", "2026-03-01T05:00:05Z"),
    ],
)
def test_from_and_to_take_offsets_and_times_and_include_both_ends(gpuvane, log, start, end):
    path = log(memory=lambda second: 1000 + second)
    summary = gpuvane.json("report", path, "--from", start, "--to", end, "--gpus", "0", env={"TZ": "EAST-5"})
    (gpu,) = summary["gpus"]
    memory = gpu["stats"]["memory_used_mib"]
    assert (summary["samples"], memory["min"], memory["max"], gpu["energy_j"]) == (4, 1002, 1005, 900)


def test_a_date_alone_is_its_midnight(gpuvane, log):
    whole = gpuvane.json("report", log())["samples"]
    assert gpuvane.json("report", log(), "--from", "2026-03-01", "--to", "2026-03-02")["samples"] == whole
    assert "no sample" in gpuvane.run("report", log(), "--to", "2026-03-01", status=2).stderr


def test_the_name_of_the_output_wins_over_a_configured_format(gpuvane, log, tmp_path):
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text('[report]\nformat = "json"\n')
    for name, start in (("page.html", "<!"), ("plain", "{")):
        gpuvane.run("report", log(), "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("options", "words"),
    [("--from 1h", "lasts 10 s"), ("--gpus 3", "the GPUs are 0, 1"), ("--to noon", "not a time")],
)
def test_an_empty_selection_is_an_error(gpuvane, log, options, words):
    assert words in gpuvane.run("report", log(), *options.split(), status=2).stderr


def test_several_files_are_one_run_and_no_energy_is_counted_between_them(gpuvane, log):
    first, second = log(), log("b.csv", range(100, 111))
    summary = gpuvane.json("report", first, second)
    assert (summary["samples"], summary["duration_s"], summary["gpus"][0]["energy_j"]) == (22, 110, 6000)
    assert "starts before" in gpuvane.run("report", second, first).stderr


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("max_memory>9G", 3),
        ("max_memory>10000", 0),
        ("max_memory>=10000", 3),
        ("max_memory > 49%", 3),
        ("max_memory>51%", 0),
        ("avg_utilization<61", 3),
        ("avg_utilization<60%", 0),
        ("max_power>299W", 3),
        ("energy>3.9kJ", 3),
        ("energy>4.1kJ", 0),
        ("duration>9s", 3),
        ("duration>1m", 0),
        ("idle,memory_spike", 0),
        ("idle,duration<1m", 3),
        ("max_temperature>90", 2),
    ],
)
def test_a_check_decides_the_exit_status_and_is_named(gpuvane, log, check, status):
    result = gpuvane.run("report", log(), "--fail-on", check, status=status)
    assert result.stdout.startswith("## GPU Monitoring Summary")
    assert (check.split(",")[-1] in result.stderr) == (status != 0)


def test_a_check_on_a_finding_says_what_was_found(gpuvane, log):
    path = log(seconds=range(60), memory=lambda second: 15000 if second == 30 else 5000)
    result = gpuvane.run("report", path, "--fail-on", "memory_spike", "--fail-on", "idle", status=3)
    assert "Memory spike to 15000 MiB on GPU 0" in result.stderr


@pytest.mark.parametrize("kind", ["memory_leak", "near_oom", "throttled", "xid", "neighbour"])
def test_a_finding_that_could_not_have_been_seen_is_no_pass(gpuvane, kind):
    result = gpuvane.run("report", "-", "--fail-on", kind, input="utilization.gpu [%]\n" + "5 %\n" * 99, status=2)
    assert "cannot check" in result.stderr


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("max_memory", "quote it"),
        ("max_memory>", "not a threshold"),
        ("max_memory>70W", "not a threshold"),
        ("max_memory>+5%", "gpuvane compare"),
        ("leak", "memory_leak"),
    ],
)
def test_a_malformed_check_is_refused_before_the_command_runs(gpuvane, check, words):
    result = gpuvane.run("monitor", "--fail-on", check, "--", "echo", "ran", status=2)
    assert (result.stdout, words in result.stderr) == ("", True)


def test_with_a_command_checks_cover_only_its_cards_and_its_failure_comes_first(sim, gpuvane):
    sim.load("h100", "h100")
    sim.workload("alloc=75G", visible=1)

    def run(check, *steps, status):
        command = (sim.workload_path, "alloc=10G", "sleep=1", *steps)
        return gpuvane.run("monitor", "-i", "0.05", "--fail-on", check, "--", *command, status=status).stderr

    run("max_memory>70G", status=0)
    assert "on GPU 0 is 10240 MiB" in run("max_memory>5G", status=3)
    run("max_memory>5G", "exit=9", status=9)


def test_a_check_does_not_pass_for_lack_of_a_gpu(sim, gpuvane):
    check = ("monitor", "--fail-on", "max_memory>1G", "--", "true")
    assert "not seen on any GPU" in gpuvane.run(*check, status=2).stderr
    sim.fault("error", function="nvmlInit")
    assert "monitoring failed" in gpuvane.run(*check, status=1).stderr


def test_stop_returns_a_detached_monitors_verdict(sim, gpuvane):
    gpuvane.run("monitor", "--detach", "--fail-on", "avg_utilization<60")
    assert "tripped" in gpuvane.run("stop", status=3).stderr


def test_compare_gives_each_runs_change_from_the_first(gpuvane, log):
    paths = log(), log("b.csv", range(21), lambda second: 10500), log("c.csv", range(6), lambda second: 9000)
    first, second, third = gpuvane.json("compare", *paths)["runs"]
    keys = ("duration_s", "mean_utilization_percent", "max_memory_used_mib", "energy_j", "max_temperature_c")
    assert [first[key] for key in keys] == [10, 70, 10000, 4000, None]
    assert [second["change_percent"][key] for key in keys] == [100, 0, 5, 100, None]
    assert [third["change"][key] for key in keys] == [-5, 0, -1000, -2000, None]
    assert "| 10000 MiB | 10500 MiB (+5%) | 9000 MiB (-10%) |" in gpuvane.run("compare", *paths).stdout


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("max_memory>+5%", 0),
        ("max_memory>+4.9%", 3),
        ("max_memory>+499M", 3),
        ("max_memory<-1%", 0),
        ("max_memory<10200", 0),
        ("max_temperature>+1%", 2),
    ],
)
def test_compare_checks_the_later_runs(gpuvane, log, check, status):
    paths = log(), log("b.csv", memory=lambda second: 10500)
    result = gpuvane.run("compare", *paths, "--gpus", "0", "--fail-on", check, status=status)
    assert ("b.csv" in result.stderr) == (status != 0)


def test_compare_matches_phases_by_name(sim, gpuvane, tmp_path):
    for name, size in (("a", 1000), ("b", 1500)):
        script = f"{gpuvane.path} mark only-{name}; {gpuvane.path} mark train; {sim.workload_path} alloc={size} sleep=1"
        gpuvane.run("monitor", "-i", "0.05", "-o", tmp_path / name, "--", "sh", "-c", script)
    comparison = gpuvane.json("compare", tmp_path / "a", tmp_path / "b")
    (train,) = [phase for phase in comparison["runs"][1]["phases"] if not phase["name"].startswith("(")]
    assert (train["name"], train["change_percent"]["max_memory_used_mib"]) == ("train", 50)
    assert all(f"only-{name}" in comparison["notes"][-1] for name in "ab")


def test_a_run_too_short_to_judge_passes_the_leak_check_with_a_warning(gpuvane, log):
    assert "too short to judge" in gpuvane.run("report", log(), "--fail-on", "memory_leak").stderr


def test_a_report_that_fails_leaves_no_file(gpuvane, tmp_path):
    gpuvane.run("report", tmp_path / "missing.csv", "-o", tmp_path / "run.html", status=2)
    assert not (tmp_path / "run.html").exists()


@pytest.mark.parametrize(
    ("header", "first", "second", "options"),
    [
        ("power.draw [W]", ["100"] * 3, ["100"] * 3, ["--interval", 10]),
        ("power.draw [W]", ["100"], ["100"] * 5, ["--interval", 10]),
        ("time,power.draw [W]", [f"10:00:{s}0,100" for s in range(3)], [f"10:00:{s}0,100" for s in range(3, 6)], []),
        ("time,power.draw [W]", [f"{s}0.0,100" for s in range(3)], [f"{s}0.0,100" for s in range(3)], []),
    ],
    ids=["interval", "one-row", "time-of-day", "seconds"],
)
def test_logs_without_dates_are_joined_one_interval_apart(gpuvane, tmp_path, header, first, second, options):
    """Six samples, 10 s apart, at 100 W."""
    for name, rows in (("a", first), ("b", second)):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in [header, *rows]))
    summary = gpuvane.json("report", tmp_path / "a", tmp_path / "b", *options)
    assert (summary["samples"], summary["duration_s"], summary["gpus"][0]["energy_j"]) == (6, 50, 5000)


@pytest.mark.parametrize("extension", ["svg", "SVG", "csv", "jsonl", "trace"])
def test_compare_refuses_a_file_name_that_asks_for_a_format_that_it_lacks(gpuvane, log, tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    assert "markdown, json, html" in gpuvane.run("compare", log(), log(), "-o", path, status=2).stderr
    assert not path.exists()
    gpuvane.run("compare", log(), log(), "-o", path, "--format", "json")
    assert path.read_text().startswith("{")


@pytest.mark.parametrize(("name", "start"), [("a.md", "## "), ("a.txt", "## "), ("a.HTM", "<!"), ("a.trace.json", "{")])
def test_compare_takes_its_format_from_the_file_name(gpuvane, log, tmp_path, name, start):
    gpuvane.run("compare", log(), log(), "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)
