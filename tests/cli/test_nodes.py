"""`report` on the recordings and logs of several nodes."""

import json

import pytest

pytestmark = pytest.mark.quick_driver


@pytest.fixture
def record(sim, gpuvane, tmp_path):
    """Records a node for each list of cards' loads, or of cards, and gives the files."""

    def nodes(*cards_of_nodes):
        for number, cards in enumerate(cards_of_nodes, 1):
            sim.load(
                *[
                    {"model": "h100", "memory_mib": 9000, **(card if isinstance(card, dict) else {"utilization": card})}
                    for card in cards
                ]
            )
            gpuvane.run(
                "monitor", "-q", "-n", 30, "-i", "1ms", "-o", tmp_path / "%h.gpv", env={"SLURMD_NODENAME": f"n{number}"}
            )
        return sorted(tmp_path.glob("*.gpv"))

    return nodes


@pytest.mark.parametrize(
    ("nodes", "straggler"),
    [
        ([[90, 92], [88, 91]], None),
        ([[90, 92], [91, 60], [90, 90]], "n2"),
        ([[30, 35], [32, 30], [99, 98]], "n3"),
        ([[3], [0]], None),
    ],
)
def test_the_straggler_is_the_node_unlike_the_others(record, gpuvane, nodes, straggler):
    files = record(*nodes)
    assert gpuvane.json("report", *files)["straggler"] == straggler
    gpuvane.run("report", *files, "--fail-on", "imbalance", status=3 if straggler else 0)


def test_the_merged_report_has_every_nodes_figures(record, gpuvane, tmp_path):
    files = record([85, 85], [40, 70])
    text = gpuvane.run("report", *files).stdout
    assert "**Samples Collected**: 30\n**GPUs Monitored**: 0, 1 on n1; 0, 1 on n2\n" in text
    assert "- n2 is the straggler: its GPU 0 averaged 40% utilization against 85% on the other nodes\n" in text
    assert "| n2:1 | 70%      | 70%      | 9000 MiB     | 9000 MiB     |" in text
    merged = gpuvane.json("report", *files, "--gpus", 1)
    assert [node["gpus"] for node in merged["nodes"]] == [
        gpuvane.json("report", file, "--gpus", 1)["gpus"] for file in files
    ]
    assert "n2 is the straggler" in gpuvane.run("report", *files, "--format", "html").stdout
    assert "give the data of one host" in gpuvane.run("report", *files, "--format", "csv", status=2).stderr


def test_one_hosts_recordings_in_turn_are_still_one_run(sim, gpuvane, tmp_path):
    for name in "ab":
        gpuvane.run("monitor", "-q", "-n", 3, "-i", "1ms", "-o", tmp_path / f"{name}.gpv")
    assert gpuvane.json("report", tmp_path / "a.gpv", tmp_path / "b.gpv")["samples"] == 6


LOADS = {"a": 90, "b": 30, "c": 80}


def status_of(host, load, second=0, **layout):
    gpus = [{"index": index, "state": "ok", "metrics": {"utilization_percent": load + index}} for index in (0, 1)]
    return (
        json.dumps({"schema": 1, "host": host, "time": f"2026-03-01T10:00:{second:02}Z", "gpus": gpus}, **layout) + "\n"
    )


def loads_in(report):
    return {
        node["node"]: {gpu["index"]: gpu["stats"]["utilization_percent"]["mean"] for gpu in node["gpus"]}
        for node in report["nodes"]
    }


EXPECTED = {"a": {0: 90, 1: 91}, "b": {0: 30, 1: 31}, "c": {0: 80, 1: 81}}


@pytest.fixture
def mixed_log(tmp_path):
    """Ten seconds of three hosts, whose lines take turns."""
    path = tmp_path / "all.jsonl"
    path.write_text("".join(status_of(host, load, second) for second in range(10) for host, load in LOADS.items()))
    return path


def test_the_statuses_of_three_hosts_are_three_hosts_in_files_or_in_one_stream(gpuvane, tmp_path):
    texts = [status_of(host, load, indent=2) for host, load in LOADS.items()]
    files = [tmp_path / f"{number}.json" for number in range(3)]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    assert loads_in(gpuvane.json("report", *files)) == EXPECTED
    assert loads_in(gpuvane.json("report", "-", input="".join(texts))) == EXPECTED


def test_each_host_of_a_log_has_its_own_time_and_selection(gpuvane, mixed_log, tmp_path):
    later = tmp_path / "later.jsonl"
    later.write_text(status_of("b", 30, 10))
    result = gpuvane.run("report", mixed_log, later, "--format", "json", "--from", 2, "--gpus", 1)
    report = json.loads(result.stdout)
    assert [(node["host"], node["samples"], node["duration_s"]) for node in report["nodes"]] == [
        ("a", 8, 7),
        ("b", 9, 8),
        ("c", 8, 7),
    ]
    assert (loads_in(report), report["straggler"], result.stderr) == (
        {"a": {1: 91}, "b": {1: 31}, "c": {1: 81}},
        "b",
        "",
    )
    failed = gpuvane.run("report", mixed_log, "--fail-on", "avg_utilization<50", status=3).stderr
    assert ("b: " in failed, "a: " in failed) == (True, False)


def test_the_status_of_a_fleet_is_read_back_host_by_host(gpuvane):
    gpus = [gpu | {"host": host} for host, load in LOADS.items() for gpu in json.loads(status_of(host, load))["gpus"]]
    assert loads_in(gpuvane.json("report", "-", input=json.dumps({"schema": 1, "gpus": gpus}))) == EXPECTED


@pytest.mark.parametrize("order", ["host", "gpu", "time"])
def test_a_host_column_keeps_the_rows_apart_in_any_order(gpuvane, order):
    rows = [{"time": second, "host": host, "gpu": gpu} for second in range(4) for gpu in (0, 1) for host in LOADS]
    rows.sort(key=lambda row: row["host"] if order == "host" else (row["time"], row[order]))
    text = "timestamp,hostname,index,utilization.gpu [%]\n" + "".join(
        f"2026/03/01 10:00:0{row['time']},{row['host']},{row['gpu']},{LOADS[row['host']] + row['gpu']}\n"
        for row in rows
    )
    report = gpuvane.json("report", "-", input=text)
    assert loads_in(report) == EXPECTED
    assert {(node["samples"], node["duration_s"]) for node in report["nodes"]} == {(4, 3)}


def test_without_an_index_column_each_host_numbers_its_gpus_from_0(gpuvane):
    text = "timestamp,hostname,utilization.gpu [%]\n" + "".join(
        f"2026/03/01 10:00:0{second},{host},{load + gpu}\n"
        for second in range(4)
        for host, load in LOADS.items()
        for gpu in (0, 1)
    )
    assert loads_in(gpuvane.json("report", "-", input=text)) == EXPECTED


def test_logs_that_name_no_host_are_told_apart_by_their_cards(gpuvane, mixed_log, tmp_path):
    def log(name, uuid, load):
        (tmp_path / name).write_text(f"index,uuid,utilization.gpu [%]\n0,{uuid},{load}\n")
        return tmp_path / name

    report = gpuvane.json("report", log("x1", "GPU-x", 10), log("y", "GPU-y", 70), log("x2", "GPU-x", 30))
    assert loads_in(report) == {"x1": {0: 20}, "y": {0: 70}}
    for files in ([log("z", "", 5), mixed_log], [mixed_log, log("z", "", 5)]):
        assert "/z does not say which host" in gpuvane.run("report", *files, status=2).stderr


@pytest.mark.parametrize("is_pipe", [False, True])
def test_the_page_of_many_hosts_charts_the_straggler_if_it_can_read_it_again(gpuvane, tmp_path, is_pipe):
    text = "".join(status_of(f"n{n}", 20 if n == 5 else 90, second) for second in range(10) for n in range(6))
    (tmp_path / "log").write_text(text)
    page = gpuvane.run("report", "-" if is_pipe else tmp_path / "log", "--format", "html", input=text).stdout
    assert "n5 is the straggler" in page
    assert ('"name": "n5"' in page, '"name": "n3"' in page) == (not is_pipe, is_pipe)


@pytest.mark.parametrize("extension", ["svg", "trace", "csv", "jsonl"])
def test_a_format_for_one_machine_refuses_several(gpuvane, mixed_log, tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    assert "give the data of one host" in gpuvane.run("report", mixed_log, "-o", path, status=2).stderr
    assert not path.exists()


def test_compare_refuses_a_run_of_several_hosts(gpuvane, mixed_log):
    assert "several hosts (a, b)" in gpuvane.run("compare", mixed_log, mixed_log, status=2).stderr


def test_a_log_may_name_256_hosts(gpuvane):
    lines = [status_of(f"n{number}", 50) for number in range(257)]
    assert len(gpuvane.json("report", "-", input="".join(lines[:256]))["nodes"]) == 256
    assert "limit of 256 hosts" in gpuvane.run("report", "-", input="".join(lines), status=2).stderr


def test_a_refusal_late_in_a_log_leaves_the_old_report(gpuvane, tmp_path):
    log, report = tmp_path / "two.csv", tmp_path / "old.csv"
    log.write_text("Host Name,index,utilization.gpu\n" + "a,0,10\n" * 20_000 + "b,0,90\n")
    report.write_text("last week's")
    assert "b is a second host" in gpuvane.run("report", log, "-o", report, status=2).stderr
    assert report.read_text() == "last week's"
