"""`gpuvane report` on small logs of each tool. They are invented, and serve as the fuzzer's seeds too."""

import json
import re
from pathlib import Path

import pytest

SEEDS = Path(__file__).resolve().parents[2] / "fuzz/seeds"
UTIL, BUSY, TEMP, POWER = "utilization_percent", "memory_busy_percent", "temperature_c", "power_w"
USED, TOTAL, LIMIT, CLOCK = "memory_used_mib", "memory_total_mib", "power_limit_w", "clock_mhz"

# For each log: its samples, its seconds, and the means of each GPU. None stands for unknown.
LOGS = {
    "log_smi/screen-r290": (1, 0, [{UTIL: 44, USED: 540, TOTAL: 5375, TEMP: 58, POWER: 96, "fan_percent": 35}]),
    "log_smi/screen-r390": (1, 0, [{UTIL: 93, USED: 10400, TEMP: 77, LIMIT: 250}, {UTIL: None, POWER: None, USED: 90}]),
    "log_smi/screen-mig-in-job": (2, 30, [{UTIL: None, USED: 4000, TOTAL: 40960, TEMP: 45, POWER: 120}]),
    "log_smi/query": (2, 5, [{UTIL: None, USED: 3100, TOTAL: 40960}, {UTIL: 80, TEMP: 66, POWER: 310.5, CLOCK: 1410}]),
    "log_smi/xml": (2, 2, [{UTIL: 40, USED: 4000, TOTAL: 15360, POWER: 61.25}]),
    "log_tools/gpustat": (2, 20, [{UTIL: 70, "fan_percent": 30, TEMP: 56, POWER: 190, USED: 7000}, {POWER: None}]),
    "log_tools/tegrastats": (2, 3, [{UTIL: 30, USED: 2100, TOTAL: 7620, TEMP: 44.5, POWER: 2, CLOCK: 624}]),
    "log_tools/dcgmi": (2, None, [{UTIL: 95, "sm_active_percent": 80, POWER: 305.25}, {UTIL: 15, USED: 100}]),
    "log_tools/wandb": (2, 30, [{UTIL: 60.5, BUSY: 13, USED: 4096}, {UTIL: 4}]),
    "log_tools/wandb-csv": (2, 30, [{UTIL: 40, POWER: 110.5}, {UTIL: 5}]),
    "log_tools/rocm-smi": (1, None, [{UTIL: 97, USED: 2048, TEMP: 61, POWER: 550, CLOCK: 2100}, {UTIL: 0, TEMP: 40}]),
    "log_tools/amd-smi-monitor": (2, 2, [{UTIL: 90, BUSY: 35, USED: 49664, TOTAL: 196608, POWER: 510}]),
    "log_tools/amd-smi-metric": (1, 0, [{UTIL: 95, BUSY: 80, TEMP: 38, "memory_temperature_c": 65}]),
}

WAYS_TO_SAVE = {
    "as written": lambda text: text.encode(),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "in a code page, with a title": lambda text: f"Run 7, on Monday\n\n{text}".encode("cp1252"),
    "with single spaces": lambda text: re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", text)).encode(),
    "with tabs and empty lines": lambda text: re.sub("  +", "\t", text).replace("\n", " \n\n").encode(),
}


def seed(name):
    return (SEEDS / name).read_text()


def read(gpuvane, text, *options):
    """The report and the messages."""
    result = gpuvane.run("report", "-", "--format", "json", *options, input=text)
    return json.loads(result.stdout), result.stderr


def frames(gpuvane, text):
    return [
        json.loads(line) for line in gpuvane.run("report", "-", "--format", "jsonl", input=text).stdout.splitlines()
    ]


def mean(gpu, field):
    return gpu["stats"].get(field, {}).get("mean")


@pytest.mark.parametrize("name", LOGS)
def test_log_gives_its_figures_however_it_was_saved(gpuvane, tmp_path, name):
    samples, seconds, gpus = LOGS[name]
    for way, save in WAYS_TO_SAVE.items():
        (tmp_path / "log").write_bytes(save(seed(name)))
        report = gpuvane.json("report", tmp_path / "log")
        assert (report["samples"], report["duration_s"]) == (samples, seconds), way
        for gpu, means in zip(report["gpus"], gpus, strict=True):
            assert {field: mean(gpu, field) for field in means} == pytest.approx(means), way


@pytest.mark.parametrize(
    ("name", "process"),
    [
        ("log_smi/screen-r290", (811, "solver", 530)),
        ("log_smi/screen-r390", (7001, "python", 10389)),
        ("log_smi/screen-mig-in-job", (5150, "python", 2950)),
        ("log_smi/query", (5150, "python", 2950)),
        ("log_smi/xml", (77, "a&b", 3990)),
        ("log_tools/gpustat", (31, "python", 6990)),
    ],
)
def test_processes(gpuvane, name, process):
    listed = frames(gpuvane, seed(name))[0]["gpus"][0]["processes"]
    assert [(each["pid"], each["name"], each[USED]) for each in listed] == [process]


@pytest.mark.parametrize("name", ["log_smi/screen-mig-in-job", "log_smi/query"])
def test_mig_instance_has_its_own_memory(gpuvane, name):
    (instance,) = frames(gpuvane, seed(name))[0]["gpus"][0]["instances"]
    assert (instance["gpu_instance"], instance[USED], instance[TOTAL]) == (2, 3000, 20096)


@pytest.mark.parametrize(
    "name", ["log_smi/screen-r290", "log_smi/query", "log_smi/xml", "log_tools/gpustat", "log_tools/dcgmi"]
)
def test_tasks_of_srun_are_not_merged(gpuvane, name):
    lines = seed(name).splitlines(keepends=True)
    report, _ = read(gpuvane, "".join(f"{task}: {line}" for task in (0, 1) for line in lines))
    assert len(report["nodes"]) == 2


@pytest.mark.parametrize("label", ["trainer-{}  | ", "[default{}]:", "[1,{}]<stdout>:"])
def test_tasks_of_other_launchers_are_not_merged(gpuvane, label):
    for name in "log_smi/screen-r390", "log_smi/query", "log_smi/xml", "log_tools/tegrastats":
        lines = seed(name).splitlines(keepends=True)
        report, _ = read(gpuvane, "".join(label.format(task) + line for task in (1, 2) for line in lines))
        assert len(report["nodes"]) == 2, name


@pytest.mark.parametrize("prefix", ["2025-03-01T10:00:00.1234567Z ", "[2025-03-01 10:00:00] ", "trainer-1  | "])
@pytest.mark.parametrize("name", ["log_smi/query", "log_tools/tegrastats"])
def test_prefix_on_each_line_loses_nothing(gpuvane, name, prefix):
    samples, seconds, gpus = LOGS[name]
    report, _ = read(gpuvane, "".join(prefix + line for line in seed(name).splitlines(keepends=True)))
    assert (report["samples"], report["duration_s"]) == (samples, seconds)
    assert mean(report["gpus"][-1], UTIL) == gpus[-1][UTIL]


@pytest.mark.parametrize(
    "name",
    ["log_smi/query", "log_smi/xml", "log_smi/screen-r390", "log_tools/gpustat", "log_tools/dcgmi", "log_tools/wandb"],
)
def test_progress_bar_before_a_line_loses_nothing(gpuvane, name):
    bar = "".join(f"\rEval:  {n}%|####  | {n}/100 [00:03<00:04, 12.1it/s, loss=0.3]" for n in (44, 45))
    first, *others = seed(name).splitlines(keepends=True)
    assert frames(gpuvane, first + "".join(bar + line for line in others)) == frames(gpuvane, seed(name))


def test_wandb_event_after_other_text_is_not_dropped_silently(gpuvane):
    events = seed("log_tools/wandb")
    assert "skipped 1 unreadable line" in read(gpuvane, events + "saving" + events.splitlines(keepends=True)[0])[1]


@pytest.mark.parametrize(
    ("text", "card"),
    [
        (seed("log_smi/screen-r390"), "00000000:02"),
        (seed("log_smi/query"), "GPU-11"),
        ("index, pci.bus_id, utilization.gpu [%]\n0, 00000000:02:00.0, 5 %\n", "00000000:02"),
        ("index, uuid, utilization.gpu [%]\n0, GPU-11, 5 %\n", "GPU-11"),
    ],
    ids=["screen", "query", "addresses", "uuids"],
)
def test_cards_at_one_index_are_not_silently_merged(gpuvane, text, card):
    second, third = (text.replace(card, card[:-1] + digit) for digit in "89")
    assert "of different hosts" in read(gpuvane, text + second)[1]
    assert "mixes several hosts" in gpuvane.run("report", "-", input=text + second + third + text, status=2).stderr


def test_columns_option_beside_a_screen_table(gpuvane):
    table, columns = seed("log_smi/screen-r390"), ("--columns", "index,utilization.gpu,memory.used")
    report, _ = read(gpuvane, table + "0, 50, 900\n" * 5, *columns)
    assert (report["samples"], [mean(gpu, UTIL) for gpu in report["gpus"]]) == (5, [50])
    assert "did not use --columns" in read(gpuvane, table, *columns)[1]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_command_line_in_our_own_json_is_no_signature(gpuvane, indent):
    (frame,) = frames(gpuvane, seed("log_smi/screen-r290"))
    frame["gpus"][0]["processes"][0]["command"] = "plot.py system.gpu.0.temp"
    report, _ = read(gpuvane, json.dumps(frame, indent=indent) + "\n")
    assert mean(report["gpus"][0], UTIL) == 44


def test_amd_smi_with_only_the_energy_counter(gpuvane):
    header = "timestamp,gpu,total_energy_consumption"
    report, _ = read(gpuvane, f"{header}\n1773482400,0,9000.5\n\n{header}\n1773482401,0,9100.5\n")
    assert report["gpus"][0]["energy_j"] == 100


@pytest.mark.parametrize(
    ("text", "means"),
    [
        (
            "GPU  POWER   GPU_T   MEM_T   GFX%   MEM%\n  0  500 W   61 °C   48 °C   97 %   12 %\n",
            {POWER: 500, TEMP: 61, "memory_temperature_c": 48, UTIL: 97, BUSY: 12},
        ),
        ("GPU  GPU_TEMP  GFX_UTIL  VRAM_USED\n  0     61 °C      97 %     300 MB\n", {TEMP: 61, UTIL: 97, USED: 300}),
        ("device,GPU Memory Allocated (VRAM%),GPU Memory Read/Write Activity (%)\ncard0,80,12\n", {BUSY: 12}),
    ],
)
def test_other_headings_of_amd(gpuvane, text, means):
    (gpu,) = read(gpuvane, text)[0]["gpus"]
    assert {field: mean(gpu, field) for field in means} == means


def test_of_two_formats_the_one_with_more_samples_is_read(gpuvane):
    rows = "".join(f"2026/03/14 10:00:0{second}.000, 10 %, 500 MiB\n" for second in range(5))
    table = seed("log_smi/screen-r390") + seed("log_smi/query")
    report, messages = read(gpuvane, f"{table}timestamp, utilization.gpu [%], memory.used [MiB]\n{rows}")
    assert (report["samples"], [mean(gpu, UTIL) for gpu in report["gpus"]]) == (5, [10])
    assert "did not read the part that is nvidia-smi's table for the screen" in messages


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("+-----+\n| npu-smi 24.1   Version: 24.1 |\n| 0   910B | OK | 90.0   40   0 / 0 |\n", "npu-smi"),
        ("# gpu   pid  type  sm  mem  command\n# Idx   #  C/G  %  %  name\n  0  31  C  90  40  python\n", "pmon"),
        ("| N/A   60C    P0   200W / 300W |   9000MiB / 46068MiB |   70%   Default |\n", "which GPU"),
        ("#Entity  GRACT\nID\nGPU-I 3  0.500\n", "only MIG instances"),
        ("time,gpu0_util,gpu1_util\n1,50,60\n2,55,65\n", "columns for each GPU"),
        ('"_runtime","a - system/gpu.0.gpu","b - system/gpu.0.gpu"\n1,5,6\n', "several runs"),
        ("time,gpu,util\n10:00:00,10:00:00,0,30\n10:00:01,10:00:01,0,30\n", "header has 3 columns and the rows have 4"),
    ],
)
def test_refusal_names_the_cause(gpuvane, text, name):
    assert name in gpuvane.run("report", "-", input=text, status=2).stderr


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("util,used,Lüfter,note\n5,500,40,warm\n", ["Lüfter", "note"]),
        ("utilization.gpu [%], utilization.jpeg [%]\n5 %, 7 %\n", ["utilization.jpeg [%]"]),
        ("util,used,total,mem_util\n5,6000,24000,25\n5,12000,24000,50\n", ["mem_util"]),
        ("util,memory_max\n5,100\n5,200\n5,300\n", ["memory_max"]),
        (seed("log_tools/dcgmi"), ["XYZZY"]),
        (seed("log_tools/wandb"), ["memoryAllocated"]),
        (seed("log_tools/rocm-smi"), ["GPU ID", "Node ID"]),
    ],
)
def test_unread_columns_are_named(gpuvane, text, names):
    (warning,) = (line for line in read(gpuvane, text)[1].splitlines() if "did not read the column" in line)
    assert re.findall("'(.*?)'", warning) == names


def test_small_memory_in_dmon_is_not_doubted(gpuvane):
    report, _ = read(gpuvane, "# gpu sm fb\n# Idx % MB\n0 0 4\n")
    assert mean(report["gpus"][0], USED) == 4


def test_cards_are_not_merged_for_want_of_a_known_index(gpuvane):
    report, _ = read(gpuvane, "t,Karte,util\n" + "".join(f"{row},{row % 2},{row % 2 * 80}\n" for row in range(8)))
    assert [mean(gpu, UTIL) for gpu in report["gpus"]] == [0, 80]

    rows = "".join(f"10:00:0{second}.10{gpu}, 0, {9000 + 500 * gpu}\n" for second in range(5) for gpu in range(3))
    assert (
        "--columns time,utilization_percent,memory_used_mib" in gpuvane.run("report", "-", input=rows, status=2).stderr
    )


@pytest.mark.parametrize("year", [1970, 2027, 2099])
@pytest.mark.parametrize(("row", "seconds"), [(0, 9), (1, 10), (5, 10), (9, 10), (10, 9)])
def test_one_wild_time_does_not_set_the_duration(gpuvane, year, row, seconds):
    rows = "".join(f"{year if second == row else 2026}/03/14 10:00:{second:02}, 5\n" for second in range(11))
    report, messages = read(gpuvane, f"timestamp,util\n{rows}")
    assert (report["samples"], report["duration_s"]) == (11, seconds)
    assert f"ignored the time of sample {row + 1}" in messages


@pytest.mark.parametrize(
    ("minutes", "duration"),
    [
        ([100, 102, 104, 101, 103, 105, 106, 108, 107, 109], 9),  # two loggers
        ([100, 101, 5000, 5001], 4901),  # a pause
        ([100, 101, 102, 10, 11, 12], 4),  # files that were joined in the wrong order
    ],
)
def test_no_time_is_counted_twice(gpuvane, minutes, duration):
    report, _ = read(gpuvane, "timestamp,util\n" + "".join(f"{1773482400 + 60 * minute},5\n" for minute in minutes))
    assert report["duration_s"] == 60 * duration


def test_log_that_is_long_enough_for_a_second_thread_loses_no_row(gpuvane):
    rounds = 12_000
    rows = "".join(f"{second},{gpu},{second % 100}\n" for second in range(rounds) for gpu in range(4))
    report, _ = read(gpuvane, f"elapsed,index,util\n{rows}")
    assert (report["samples"], report["duration_s"]) == (rounds, rounds - 1)
    assert [mean(gpu, UTIL) for gpu in report["gpus"]] == [49.5] * 4
