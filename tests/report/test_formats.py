"""The formats of `report`, read back by Python's own parsers."""

import csv
import json
import random
import re
from xml.etree import ElementTree

import pytest

from support.logs import START_S, gpu, write_log

SVG = "{http://www.w3.org/2000/svg}"


def events_of(gpuvane, *arguments, **options):
    return json.loads(gpuvane.run("report", *arguments, "--format", "trace", **options).stdout)["traceEvents"]


def seconds_of(event):
    start = event["ts"] / 1e6 - START_S
    return (start, start + event["dur"] / 1e6) if event["ph"] == "X" else start


@pytest.fixture
def short_log(tmp_path):
    return write_log(tmp_path / "short.jsonl", [(s, [gpu(utilization_percent=10 * s, power_w=None)]) for s in range(3)])


@pytest.mark.parametrize(
    ("name", "beginning"),
    [
        ("x.HTML", "<!DOCTYPE html>"),
        ("x.svg", "<?xml"),
        ("x.trace.json", '{"displayTimeUnit"'),
        ("x.json", '{\n  "schema"'),
        ("x.jsonl", '{"schema"'),
        ("x.csv", "time,index,"),
        ("x.txt", "## GPU Monitoring Summary"),
    ],
)
def test_the_extension_picks_the_format(gpuvane, short_log, tmp_path, name, beginning):
    gpuvane.run("report", short_log, "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(beginning)


def test_csv_has_the_samples_and_leaves_unknowns_empty(gpuvane, short_log):
    rows = csv.DictReader(gpuvane.run("report", short_log, "--format", "csv", "--from", "1s").stdout.splitlines())
    assert [(row["time"], row["name"], row["utilization_percent"], row["power_w"]) for row in rows] == [
        ("2026-03-01T10:00:01.000Z", "Test card", "10", ""),
        ("2026-03-01T10:00:02.000Z", "Test card", "20", ""),
    ]


def test_csv_of_a_log_without_dates_keeps_its_times(gpuvane):
    log = "time,utilization.gpu\n10:00:00,10\n10:01:30,20\n"
    exported = gpuvane.run("report", "-", "--format", "csv", input=log).stdout
    assert gpuvane.json("report", "-", input=exported)["duration_s"] == 90


def test_a_field_that_comes_late_is_kept_in_jsonl_and_warned_of_in_csv(gpuvane, tmp_path):
    log = write_log(tmp_path / "late.jsonl", [(0, [gpu(power_w=1)]), (1, [gpu(power_w=2, fan_percent=3)])])
    lines = gpuvane.run("report", log, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["gpus"][0]["metrics"] for line in lines] == [
        {"power_w": 1},
        {"power_w": 2, "fan_percent": 3},
    ]
    assert "no column for fan_percent" in gpuvane.run("report", log, "--format", "csv").stderr


@pytest.mark.parametrize("name", ["csv", "jsonl", "trace"])
def test_an_endless_log_streams_and_ends_with_its_reader(gpuvane, processes, name):
    script = '(echo power.draw [W]; yes "$1") | "$0" report - --format "$2" | head -n 2; exit "${PIPESTATUS[1]}"'
    result = processes.run("bash", "-c", script, gpuvane.path, "10 W\n20 W", name)
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 2)


def test_a_check_is_made_though_the_reader_has_gone(gpuvane, processes, training_log):
    script = '"$0" report "$1" --format jsonl --fail-on memory_spike | true; exit "${PIPESTATUS[0]}"'
    assert processes.run("bash", "-c", script, gpuvane.path, training_log).returncode == 3


def test_a_full_disk_is_an_error(gpuvane, training_log):
    result = gpuvane.run("report", training_log, "--format", "jsonl", "-o", "/dev/full", status=1)
    assert "No space left" in result.stderr


def test_the_trace_is_on_the_wall_clock_and_marks_what_is_unknown(gpuvane, training_log):
    events = events_of(gpuvane, training_log)
    memory = [event for event in events if (event["ph"], event["name"]) == ("C", "memory_used_mib")]
    assert [(seconds_of(event), event["args"]["value"]) for event in memory] == [
        (0, 23_500),
        (1001, 53_500),
        (1002, 23_500),
        (1499, 23_500),
        (1700, 23_500),
        (2000, 23_500),
    ]
    slices = {(event["cat"], event["name"], *seconds_of(event)): event for event in events if event["ph"] == "X"}
    assert set(slices) == {
        ("finding", "memory_spike", 1001, 1002),
        ("unknown", "utilization_percent", 399, 500),
        ("unknown", "utilization_percent", 1499, 1700),
        ("unknown", "memory_used_mib", 1499, 1700),
        ("unknown", "memory_total_mib", 1499, 1700),
    }
    # Slices on one thread would have to nest.
    assert len({event["tid"] for key, event in slices.items() if key[2] == 1499}) == 3
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert names[memory[0]["pid"]] == "GPU 0 (Test card)"


def test_the_trace_of_a_log_without_times_has_a_sample_a_second(gpuvane):
    events = events_of(gpuvane, "-", input="power.draw [W]\n10 W\n20 W\n30 W\n")
    assert [event["ts"] for event in events if event["ph"] == "C"] == [0, 1_000_000, 2_000_000]


@pytest.mark.quick_driver
def test_phases_and_outside_text_in_the_trace_and_the_svg(gpuvane, hostile_recording, hostile):
    events = events_of(gpuvane, hostile_recording)
    first, last = (event for event in events if event.get("cat") == "phase")
    assert (first["name"], last["name"]) == (f"</script></svg>{hostile}", "last")
    assert first["ts"] + first["dur"] == last["ts"]
    busy = next(event for event in events if event["name"] == "utilization_percent" and event["args"]["value"] == 100)
    assert first["ts"] <= busy["ts"] < last["ts"]

    svg = ElementTree.fromstring(gpuvane.run("report", hostile_recording, "--format", "svg").stdout)
    texts = [element.text for element in svg.iter(f"{SVG}text")]
    assert f"</script></svg>{hostile}".replace("\uffff", "\ufffd") in texts
    assert {"Utilization", "Memory", "Power", "Temperature"} <= set(texts)


@pytest.mark.usefixtures("release_only")
def test_a_noisy_day_of_8_gpus_is_under_3_mb(gpuvane, tmp_path):
    """Two samples in each of the most slots that 8 GPUs get make a page no smaller than a day at 1 Hz does."""
    noise = random.Random(1).randrange

    def sample(index):
        processes = {f"job {job}": noise(12_000) for job in range(6)}
        used = sum(processes.values()) + noise(2000)
        load = {"utilization_percent": noise(101), "power_w": noise(700), "temperature_c": noise(30, 90)}
        return gpu(index, processes=processes, memory_used_mib=used, **load)

    samples = ((second, [sample(index) for index in range(8)]) for second in range(0, 131_072, 8))
    page = gpuvane.run("report", write_log(tmp_path / "day.jsonl", samples), "--format", "html").stdout
    assert 1e6 < len(page.encode()) < 3e6
    assert not re.search(r"https?:|src=|url\(", page)
