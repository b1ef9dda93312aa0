"""Ascend cards, on a simulated DCMI library."""

import json
import re

import pytest

DUO = [
    "card=2 logical=0 name=310P3 pci=0000:01:00.0 load=0 temperature=45 ddr=1529/44280",
    "card=2 logical=1 name=310P3 pci=0000:01:00.0 load=0 temperature=43 ddr=1412/43693 hbm=0/0",
]


@pytest.fixture
def load_chips(build, machine, monkeypatch):
    library = build / "sim/libdcmi.so"
    if not library.exists():
        pytest.skip("a static build loads no libraries")
    monkeypatch.setenv("GPUVANE_DCMI_LIBRARY", str(library))
    monkeypatch.setenv("GPUVANE_SIM_DCMI", str(machine.root / "chips"))
    return lambda *lines: machine.write({"chips": "\n".join(lines)})


def values(gpu, *names):
    return tuple(gpu["metrics"][name] for name in names)


def chips_in(table):
    """What npu-smi shows of each chip, which takes two rows."""
    upper = r"\| (?P<card>\d+) +(?P<name>\w+) +\| \w+ +\| (?P<power>\S+) +(?P<temperature>\d+) .*\n"
    lower = r"\| (?P<chip>\d+) +(?P<logical>\d+) +\| (?P<pci>\S+) +\| (?P<load>\d+) +"
    memory = r"(?P<ddr>\d+ */ *\d+) +(?P<hbm>\d+ */ *\d+)?"
    found = [match.groupdict("NA") for match in re.finditer(upper + lower + memory, table)]
    return [{key: text.replace(" ", "") for key, text in chip.items() if text not in ("NA", "-")} for chip in found]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("310b4-no-hbm-23.0.0", 1),
        ("310p3-duo-25.2.0-head", 2),
        ("a3-two-chips-24.1.rc3.7-head", 2),
        ("a3-with-processes-25.2.0", 4),
    ],
)
def test_it_shows_what_npu_smi_shows(gpuvane, captures, load_chips, name, count):
    chips = chips_in((captures / f"other-vendors/npu-smi/{name}.txt").read_text())
    load_chips(*(" ".join(f"{key}={text}" for key, text in chip.items()) for chip in chips))
    gpus = gpuvane.json("status")["gpus"]
    assert len(gpus) == count
    for gpu, chip in zip(gpus, chips, strict=True):
        assert (gpu["vendor"], gpu["pci"]) == ("huawei", chip["pci"].lower() if "pci" in chip else None)
        assert chip["name"] in gpu["name"]
        assert "{}/{}".format(*values(gpu, "memory_used_mib", "memory_total_mib")) == chip.get("hbm", chip["ddr"])
        power = float(chip["power"]) if "power" in chip else None
        assert values(gpu, "temperature_c", "power_w") == (int(chip["temperature"]), power)


def test_a_duo_whose_card_id_is_2_is_two_devices(gpuvane, load_chips):
    load_chips(*DUO)
    gpus = gpuvane.json("status")["gpus"]
    shown = [values(gpu, "memory_used_mib", "memory_total_mib", "temperature_c", "power_w") for gpu in gpus]
    assert shown == [(1529, 44280, 45, None), (1412, 43693, 43, None)]
    assert gpus[0]["uuid"] != gpus[1]["uuid"]


def test_processes_and_load(gpuvane, load_chips):
    load_chips("card=1 name=Ascend910 load=83 bandwidth=40 clock=1800 hbm=10568/65536 process=990711:7746")
    (gpu,) = gpuvane.json("status")["gpus"]
    assert values(gpu, "utilization_percent", "memory_busy_percent", "clock_mhz") == (83, 40, 1800)
    assert [(p["pid"], p["memory_used_mib"]) for p in gpu["processes"]] == [(990711, 7746)]


def test_an_impossible_load_is_no_reading(gpuvane, load_chips):
    load_chips("card=1 name=Ascend910 load=101 bandwidth=100")
    (gpu,) = gpuvane.json("status")["gpus"]
    assert values(gpu, "utilization_percent", "memory_busy_percent") == (None, 100)


def test_a_chip_that_dies_costs_one_row(gpuvane, load_chips):
    load_chips(*DUO)
    monitor = gpuvane.start("monitor", "--interval", "0.05", "--format", "jsonl")
    monitor.read_line()
    load_chips(DUO[0] + " error=-8005", DUO[1])
    monitor.read_until(lambda line: [gpu["state"] for gpu in json.loads(line)["gpus"]] == ["lost", "ok"])


def test_a_refusal_says_what_to_do(gpuvane, load_chips):
    load_chips(DUO[0] + " init_error=-8002")
    assert "HwHiAiUser" in gpuvane.run("status", status=1).stderr
