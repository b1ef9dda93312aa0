"""`gpuvane report` on output captured from real cards, against figures worked out here."""

import csv
import re
from collections import defaultdict
from datetime import datetime
from statistics import fmean
from xml.etree import ElementTree

import pytest

UTIL, BUSY, TEMP, POWER = "utilization_percent", "memory_busy_percent", "temperature_c", "power_w"
USED, FREE, TOTAL = "memory_used_mib", "memory_free_mib", "memory_total_mib"

LOG_COLUMNS = {
    "headerless-units-5s.csv": ["time", UTIL, BUSY, USED, FREE, TEMP, POWER],
    "multi-gpu-iso-time.csv": ["time", "index", TEMP, UTIL, POWER],
    "repeated-header.csv": [UTIL],
    "v100s.csv": ["time", "index", "name", UTIL, BUSY, TOTAL, USED, TEMP],
}
CARDS = ["h100", "h200-mig", "l40s", "rtx2080s-r610", "rtx2080s-windows"]


def number(cell):
    """None for a cell such as [N/A] or -."""
    digits = re.match(r"[\d.]+", cell.strip())
    return float(digits[0]) if digits else None


def assert_figures_match(report, rows):
    readings = defaultdict(list)
    for row in rows:
        for field in row.keys() - {"time", "index", "name"}:
            readings[int(row.get("index", 0)), field].append(number(row[field]))

    stats = {gpu["index"]: gpu["stats"] for gpu in report["gpus"]}
    assert stats.keys() == {index for index, _ in readings}
    assert report["samples"] == len(rows) / len(stats)
    for (index, field), values in readings.items():
        known = [value for value in values if value is not None]
        got = stats[index].get(field, {"count": 0})
        assert got["count"] == len(known), (index, field)
        if known:
            expected = (fmean(known), min(known), max(known))
            assert (got["mean"], got["min"], got["max"]) == pytest.approx(expected, abs=1e-6), (index, field)


def test_every_captured_log_is_checked(captures):
    assert {path.name for path in (captures / "nvidia/smi-logs").iterdir()} == LOG_COLUMNS.keys()


@pytest.mark.parametrize("name", LOG_COLUMNS)
def test_log_gives_the_figures_of_a_plain_calculation(gpuvane, captures, name):
    path = captures / "nvidia/smi-logs" / name
    lines = [line for line in path.read_text().splitlines() if line[0].isdigit()]
    rows = [dict(zip(LOG_COLUMNS[name], cells, strict=True)) for cells in csv.reader(lines)]

    assert ("read it as --columns" in gpuvane.run("report", path).stderr) == name.startswith("headerless")
    report = gpuvane.json("report", path)

    assert_figures_match(report, rows)
    if "time" in rows[0]:
        first, last = (datetime.fromisoformat(rows[i]["time"].replace("/", "-").rstrip("Z")) for i in (0, -1))
        assert report["duration_s"] == pytest.approx((last - first).total_seconds())
    else:
        assert report["duration_s"] is None


@pytest.mark.parametrize("card", CARDS)
def test_query_of_all_columns(gpuvane, captures, card):
    path = captures / f"nvidia/smi-extracts/{card}.query-gpu.csv"
    (row,) = csv.DictReader(path.read_text().splitlines(), skipinitialspace=True)
    headings = {
        UTIL: "utilization.gpu [%]",
        USED: "memory.used [MiB]",
        TEMP: "temperature.gpu",
        POWER: "power.draw [W]",
        "power_limit_w": "enforced.power.limit [W]",
        "clock_mhz": "clocks.current.sm [MHz]",
        "fan_percent": "fan.speed [%]",
    }
    report = gpuvane.json("report", path)
    assert_figures_match(report, [{field: row[heading] for field, heading in headings.items()}])
    assert report["gpus"][0]["name"] == row["name"]
    (warning,) = gpuvane.run("report", path).stderr.splitlines()
    assert "'vbios_version'" in warning
    assert "'utilization.gpu [%]'" not in warning


@pytest.mark.parametrize("card", CARDS)
def test_dmon(gpuvane, captures, card):
    text = (captures / f"nvidia/smi-extracts/{card}.dmon.txt").read_text()
    header, _units, *lines = (line.lstrip("#").split() for line in text.splitlines())
    headings = {UTIL: "sm", BUSY: "mem", TEMP: "gtemp", POWER: "pwr", "clock_mhz": "pclk"}
    rows = [{field: cells[header.index(heading)] for field, heading in headings.items()} for cells in lines]
    report = gpuvane.json("report", "-", "--interval", "2", input=text)
    assert_figures_match(report, rows)
    assert report["duration_s"] == 2 * (len(rows) - 1)


def rows_matching(pattern, text):
    return [match.groupdict() for match in re.finditer(pattern, text)]


def screen_rows(text):
    return rows_matching(
        rf"\| +(?P<index>\d+) .*:\w\w\.0 .*\n\| +\S+ +(?P<{TEMP}>\d+)C +P\d+"
        rf" +(?P<{POWER}>\S+) / +(?P<power_limit_w>\S+) \|"
        rf" +(?P<{USED}>\d+)MiB / +(?P<{TOTAL}>\d+)MiB \| +(?P<{UTIL}>\S+)",
        text,
    )


def gpustat_rows(text):
    return rows_matching(
        rf"\[(?P<index>\d+)\].*?\| +(?P<{TEMP}>\d+)°C, +\S+ %, +(?P<{UTIL}>\d+) %.*?(?P<{POWER}>\d+) / \d+ W \|"
        rf" +(?P<{USED}>\d+) / (?P<{TOTAL}>\d+) MB",
        text,
    )


def tegrastats_rows(text):
    rows = rows_matching(
        rf"RAM (?P<{USED}>\d+)/(?P<{TOTAL}>\d+)MB(?:.*GR3D_FREQ (?P<{UTIL}>\d+)%)?.*(?:gpu|GPU)@(?P<{TEMP}>[\d.]+)C"
        rf".*VDD_GPU\w* (?P<{POWER}>\d+)",
        text,
    )
    return [row | {POWER: str(int(row[POWER]) / 1000), UTIL: row[UTIL] or "-"} for row in rows]


def csv_rows(text):
    """A log without an index has its date and its header before each round."""
    names = {"utilization.gpu [%]": UTIL, "utilization.memory [%]": BUSY, "memory.used [MiB]": USED, "index": "index"}
    rows, header, position = [], [], 0
    for cells in csv.reader(text.splitlines(), skipinitialspace=True):
        if "utilization.gpu [%]" in cells:
            header, position = cells, 0
        elif len(cells) == len(header):
            row = {names[heading]: cell for heading, cell in zip(header, cells, strict=True) if heading in names}
            rows.append({"index": 0 if "timestamp" in header else position} | row)
            position += 1
    return rows


def seconds_spanned(text):
    spellings = {
        r"\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}": "%a %b %d %H:%M:%S %Y",
        r"\w{3} \w{3} [ \d]\d [\d:]{8} UTC \d{4}": "%a %b %d %H:%M:%S UTC %Y",
        r"\d\d-\d\d-\d{4} [\d:]{8}": "%m-%d-%Y %H:%M:%S",
        r"\d{4}/\d\d/\d\d [\d:.]{12}": "%Y/%m/%d %H:%M:%S.%f",
    }
    for pattern, spelling in spellings.items():
        if times := re.findall(pattern, text):
            return (datetime.strptime(times[-1], spelling) - datetime.strptime(times[0], spelling)).total_seconds()
    return None


@pytest.mark.parametrize(
    ("kind", "rows_of"),
    [("screen", screen_rows), ("gpustat", gpustat_rows), ("tegrastats", tegrastats_rows), ("csv", csv_rows)],
)
def test_users_logs(gpuvane, captures, kind, rows_of):
    paths = sorted((captures / "logs").glob(f"{kind}-*"))
    assert paths
    for path in paths:
        text = path.read_text()
        report = gpuvane.json("report", path)
        assert_figures_match(report, rows_of(text))
        assert report["duration_s"] == pytest.approx(seconds_spanned(text)), path.name


@pytest.mark.parametrize("card", CARDS)
def test_screen_table_and_query_of_each_driver(gpuvane, captures, card):
    parts = re.split(r"(?m)^# \$ nvidia-smi ?(.*)\n#+\n", (captures / f"nvidia/smi-full/{card}.txt").read_text())
    outputs = {options.strip(): text.split("\n####")[0] for options, text in zip(parts[1::2], parts[2::2], strict=True)}
    assert_figures_match(gpuvane.json("report", "-", input=outputs[""]), screen_rows(outputs[""]))

    patterns = {
        UTIL: r"\n    Utilization\n +GPU +: (.*)",
        USED: r"\n    FB Memory Usage\n.*\n.*\n +Used +: (.*)",
        TEMP: r"GPU Current Temp +: (.*)",
        "clock_mhz": r"\n    Clocks\n.*\n +SM +: (.*)",
        "power_limit_w": r"Current Power Limit +: (.*)",
    }
    row = {field: re.search(pattern, outputs["-q"])[1] for field, pattern in patterns.items()}
    assert_figures_match(gpuvane.json("report", "-", input=outputs["-q"]), [row])
    assert gpuvane.run("report", "-", input=outputs["-q"]).stderr == ""


def test_xml(gpuvane, captures):
    paths = {UTIL: "utilization/gpu_util", USED: "fb_memory_usage/used", TEMP: "temperature/gpu_temp"}
    for path in (captures / "nvidia/smi-xml").glob("*.xml"):
        (gpu,) = ElementTree.parse(path).iter("gpu")
        row = {field: gpu.findtext(where, "-") for field, where in paths.items()}
        assert_figures_match(gpuvane.json("report", path), [row])
