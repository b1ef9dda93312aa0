"""`gpuvane intel-gpu-top`, and `report` on the logs of the real tool."""

import csv
import json
import re
import signal

import pytest

from support.programs import text_so_far, wait_until


@pytest.fixture
def intel(machine):
    """An integrated GPU under i915 and a busy discrete one under xe."""
    integrated = machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    machine.write({"drm/card0/gt_act_freq_mhz": 300}, integrated)
    discrete = machine.add_card(1, "xe", "0000:03:00.0", "8086:E20B")
    machine.write(
        {"freq0/act_freq": 2400, "freq0/cur_freq": 2850, "gtidle/idle_residency_ms": 9}, discrete / "tile0/gt0"
    )
    machine.add_client(100, "", card=1)

    def fdinfo(seconds):
        ticks = 1000 + int(seconds * 1000)
        lines = [
            "driver:\txe",
            "client-id:\t1",
            "pdev:\t0000:03:00.0",
            "engine-capacity-vcs:\t2",
            "resident-vram0:\t2 MiB",
        ]
        lines += [f"cycles-vcs:\t{ticks * 150}", f"total-cycles-vcs:\t{ticks * 100}"]
        return {"proc/100/fdinfo/5": "\n".join(f"drm-{line}" for line in lines)}

    with machine.running(fdinfo):
        yield machine


def test_on_xe_it_prints_what_it_knows_and_no_more(gpuvane, intel):
    (sample,) = json.loads(gpuvane.run("intel-gpu-top", "-J", "-n", "1").stdout)
    assert sample.pop("period")["unit"] == "ms"
    assert sample == {
        "frequency": {"requested": 2850, "actual": 2400, "unit": "MHz"},
        "rc6": {"value": 0, "unit": "%"},
        "engines": {"Video": {"busy": 75, "unit": "%"}},
        "clients": {
            "100": {
                "name": "ffmpeg",
                "pid": "100",
                "memory": {"local": {"resident": "2097152"}},
                "engine-classes": {"Video": {"busy": "150.000000", "unit": "%"}},
            }
        },
    }


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_through_a_link_it_writes_a_log_that_is_json_and_that_report_reads(gpuvane, intel, processes, tmp_path, stop):
    (tmp_path / "intel_gpu_top").symlink_to(gpuvane.path)
    log = tmp_path / "gpu.json"
    top = processes.start(tmp_path / "intel_gpu_top", "-J", "-s", "100", "-o", log)
    wait_until(lambda: text_so_far(log).count("period") >= 3)
    top.signal(stop)
    assert top.finish().returncode == 0
    assert len(json.loads(log.read_text())) >= 3
    assert '\t\t"actual": 2400.000000,\n' in log.read_text()
    assert gpuvane.json("report", log)["gpus"][0]["stats"]["utilization_percent"]["max"] == 75


@pytest.mark.parametrize(
    "device",
    [
        "drm:/dev/dri/card0",
        "drm:/dev/dri/renderD128",
        "sys:/sys/devices/pci0000:00/0000:00:02.0",
        "pci:slot=0000:00:02.0",
        "pci:vendor=8086,device=A780,card=0",
    ],
)
def test_a_device_is_chosen_as_the_real_tool_does(gpuvane, intel, device):
    (sample,) = json.loads(gpuvane.run("intel-gpu-top", "-J", "-n", "1", "-o", "-", "-d", device).stdout)
    assert sample["frequency"]["actual"] == 300


@pytest.fixture
def link(gpuvane, tmp_path):
    (tmp_path / "intel_gpu_top").symlink_to(gpuvane.path)
    return tmp_path / "intel_gpu_top"


@pytest.fixture
def transcoding(machine):
    """An xe card whose one client keeps the render engine 40% busy, and the video engine 25%."""
    card = machine.add_card(0, "xe", "0000:03:00.0", "8086:E20B")
    machine.write({"freq0/act_freq": 2400, "freq0/cur_freq": 2850, "gtidle/idle_residency_ms": 9}, card / "tile0/gt0")
    machine.add_client(100, "")

    def fdinfo(seconds):
        ticks = 1000 + int(seconds * 1000)
        lines = ["driver:\txe", "client-id:\t1", "pdev:\t0000:03:00.0"]
        for engine, load in {"rcs": 40, "bcs": 0, "vcs": 25}.items():
            lines += [f"cycles-{engine}:\t{ticks * load}", f"total-cycles-{engine}:\t{ticks * 100}"]
        return {"proc/100/fdinfo/5": "\n".join(f"drm-{line}" for line in lines)}

    with machine.running(fdinfo):
        yield machine


@pytest.fixture
def legacy(tmp_path):
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text("[intel-gpu-top]\nlegacy = true\n")


@pytest.mark.parametrize("words", ["-J -o - -s 1", "-J -o - -s 1000", "-J -o - -s 1000 -d sriov"])
def test_frigate_stops_it_and_puts_brackets_around_the_samples(transcoding, legacy, link, processes, tmp_path, words):
    log = tmp_path / "stdout"
    with log.open("w") as stdout:
        top = processes.start(link, *words.split(), stdout=stdout)
    wait_until(lambda: "clients" in log.read_text())
    top.signal(signal.SIGTERM)
    top.finish()
    text = "".join(log.read_text().split())
    first = json.loads(f"[{text}]")[0]
    assert {name: load["busy"] for name, load in first["engines"].items()} == {
        "Render/3D/0": 40,
        "Blitter/0": 0,
        "Video/0": 25,
    }
    assert first["clients"]["100"]["engine-classes"]["Render/3D"]["busy"] == "40.000000"
    # Before 0.15 it searches the text instead.
    assert '"Video/0":{"busy":25.000000,"unit":"%"}' in text


def test_an_exporter_that_reads_lines_finds_a_sample_before_each_closing_line(transcoding, legacy, link, processes):
    first, second = processes.run(link, "-J", "-s", 200, "-n", 2).stdout.split("\n},\n")
    assert json.loads(first + "}")["engines"]["Video/0"]["busy"] == 25
    assert json.loads(second)["frequency"]["actual"] == 2400


@pytest.mark.parametrize("words", ["-J -s 900", "-J -s 1000 -d pci:slot=0000:03:00.0"], ids=["netdata", "Unraid"])
def test_newer_clients_get_an_array_with_each_sample_on_lines_of_its_own(transcoding, link, processes, words):
    text = processes.run(link, *words.split(), "-n", 2).stdout
    assert [line for line in text.splitlines() if not line.startswith("\t")] == ["[", "", "{", "},", "{", "}", "]"]
    assert [sample["engines"]["Render/3D"]["busy"] for sample in json.loads(text)] == [40, 40]


@pytest.mark.parametrize("words", ["-s 3300 -l", ""])
def test_text_has_the_columns_that_beszel_counts(transcoding, link, processes, words):
    assert processes.run(link, *words.split(), "-n", 1).stdout.splitlines() == [
        " Freq MHz      IRQ RC6     Power W             RCS             BCS             VCS ",
        " req  act       /s   %   gpu   pkg       %  se  wa       %  se  wa       %  se  wa ",
        "2850 2400        -   0     -     -   40.00   -   -    0.00   -   -   25.00   -   - ",
    ]


def test_csv_leaves_what_is_unknown_empty(transcoding, link, processes):
    (row,) = csv.DictReader(processes.run(link, "-c", "-p", "-m", "-n", 1).stdout.splitlines())
    wanted = {"Freq MHz act": "2400.000000", "IRQ /s": "", "RCS/0 %": "40.000000", "RCS/0 se": "", "CCS/0 %": ""}
    assert wanted.items() <= row.items()


@pytest.mark.parametrize("words", ["-l", "-c", "-l --legacy", "-J --legacy"])
def test_report_reads_each_format_back(gpuvane, transcoding, tmp_path, words):
    gpuvane.run("intel-gpu-top", *words.split(), "-n", 1, "-o", tmp_path / "log")
    stats = gpuvane.json("report", tmp_path / "log")["gpus"][0]["stats"]
    assert (stats["utilization_percent"]["max"], stats["video_percent"]["max"]) == (40, 25)


def test_sriov_selects_the_card_that_has_virtual_functions(gpuvane, intel):
    function = intel.add_card(2, "i915", "0000:00:02.1", "8086:A780")
    intel.link(function / "physfn", function.parent / "0000:00:02.0")
    (sample,) = json.loads(gpuvane.run("intel-gpu-top", "-J", "-n", 1, "-d", "sriov").stdout)
    assert sample["frequency"]["actual"] == 300


@pytest.mark.parametrize("case", ["no client", "counters that stay at 0", "an idle client, and hidden ones"])
def test_the_load_of_a_gpu_that_is_awake_for_no_known_reason_is_not_0(gpuvane, machine, case):
    card = machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    machine.write({"gt_act_freq_mhz": 300, "power/rc6_residency_ms": 9}, card / "drm/card0")
    if case != "no client":
        busy_ns = 0 if "stay at 0" in case else 5000
        machine.add_client(100, f"drm-driver:\ti915\ndrm-pdev:\t0000:00:02.0\ndrm-engine-render:\t{busy_ns} ns")
    if "hidden" in case:
        machine.hide_other_processes()
    result = gpuvane.run("intel-gpu-top", "-J", "-n", 1)
    (sample,) = json.loads(result.stdout)
    assert (sample["rc6"]["value"], sample["engines"], "is left out" in result.stderr) == (0, {}, True)
    assert not re.search(r"CS\b", gpuvane.run("intel-gpu-top", "-l", "-n", 1).stdout)


def test_the_load_of_a_gpu_that_rests_is_0(gpuvane, machine):
    card = machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    # The counter runs far ahead of the clock, so that the card is at rest however late this thread is.
    with machine.running(lambda seconds: {card / "drm/card0/power/rc6_residency_ms": int(seconds * 100_000)}):
        result = gpuvane.run("intel-gpu-top", "-J", "-n", 1)
    assert (json.loads(result.stdout)[0]["engines"]["Video"]["busy"], result.stderr) == (0, "")


def test_it_warns_that_load_may_be_hidden(gpuvane, intel):
    intel.hide_other_processes()
    assert "other users" in gpuvane.run("intel-gpu-top", "-J", "-n", "1").stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-J -c", "only one of"),
        ("-J -d pci:card=2", "no Intel GPU matches"),
        ("-J -s soon", "--period"),
        ("-J -n 0", "--samples"),
    ],
)
def test_bad_usage(gpuvane, intel, words, complaint):
    assert complaint in gpuvane.run("intel-gpu-top", *words.split(), status=2).stderr


def test_without_an_intel_gpu_it_says_so(gpuvane, machine):
    machine.add_amd()
    assert "no Intel GPU" in gpuvane.run("intel-gpu-top", "-J", status=1).stderr


LOGS = {
    "instances-idle-single.json.log": {"utilization_percent": 1.244288, "awake_percent": 3.922621, "power_w": 0.058702},
    "two-samples-commas.json.log": {
        "utilization_percent": 6.807341,
        "video_percent": 3.046639,
        "clock_mhz": 734.869011,
    },
    "uhd770-no-comma-truncated.json.log": {"utilization_percent": 99.698983, "package_power_w": 67.829905},
    "classes-client-memory-edited.json.log": {"utilization_percent": 4, "host_memory_read_mib_per_s": 503.442586},
    "list-mode-l.txt": {"utilization_percent": 42.43, "awake_percent": 50, "power_w": 0.95, "interrupts_per_s": 582},
}


@pytest.mark.parametrize("name", LOGS)
def test_a_captured_log(gpuvane, captures, name):
    report = gpuvane.json("report", captures / "other-vendors/intel_gpu_top" / name)
    assert report["samples"] == 1
    assert {field: report["gpus"][0]["stats"][field]["mean"] for field in LOGS[name]} == pytest.approx(
        LOGS[name], abs=1e-3
    )


def test_a_captured_log_without_one_whole_sample(gpuvane, captures):
    log = captures / "other-vendors/intel_gpu_top/arc-dg2-open-bracket-truncated.json.log"
    assert "cut off before the end of its first sample" in gpuvane.run("report", log, status=2).stderr
