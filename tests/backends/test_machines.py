"""The real binary on made-up machines."""

import ctypes
import json
import os
import struct

import pytest

from support.machine import AMD_FILES


def first_gpu(gpuvane, **options):
    return gpuvane.json("status", "--fields", "all", **options)["gpus"][0]


def wait_for(monitor, wanted):
    monitor.read_until(lambda line: wanted(json.loads(line)["gpus"][0]))


class Opens:
    """Hears of every file that is opened in some folders, from inotify."""

    def __init__(self, *folders):
        libc = ctypes.CDLL(None)
        self.fd = libc.inotify_init1(os.O_NONBLOCK)
        for folder in folders:
            assert libc.inotify_add_watch(self.fd, bytes(folder), 0x20) >= 0

    def take(self):
        events, names = os.read(self.fd, 1 << 20), set()
        while events:
            (length,) = struct.unpack_from("I", events, 12)
            names.add(events[16 : 16 + length].rstrip(b"\0").decode())
            events = events[16 + length :]
        return names - {""}


def test_a_mixed_machine_has_nvmls_cards_first_and_the_rest_by_pci(gpuvane, sim, machine):
    machine.add_card(0, "nvidia", "0000:18:00.0", "10DE:2330")
    machine.add_amd(1, "0000:c1:00.0")
    machine.add_card(2, "ast", "0000:02:00.0", "1A03:2000", renders=False)
    machine.add_card(3, "mgag200", "0000:04:00.0", "102B:0536", renders=False)
    machine.add_card(4, "some_display", renders=False)
    machine.add_card(5, "panthor")
    machine.add_card(10, "i915", "0000:00:02.0", "8086:A780")
    machine.write(
        {"sys/class/accel/accel0/device/uevent": "DRIVER=intel_vpu\nPCI_ID=8086:7D1D\nPCI_SLOT_NAME=0000:00:0b.0"}
    )
    gpus = gpuvane.json("status")["gpus"]
    assert [gpu["vendor"] for gpu in gpus] == ["nvidia", "intel", "intel-npu", "amd", "arm"]
    assert [gpu["index"] for gpu in gpus] == [0, 1, 2, 3, 4]
    assert gpuvane.json("status", "--gpus", gpus[3]["uuid"][:12])["gpus"][0]["index"] == 3


def test_a_machine_with_only_a_display_chip_has_no_gpu(gpuvane, machine):
    machine.write({"sys/class/drm/card0/device/uevent": "DRIVER=ast\nPCI_ID=1A03:2000\nPCI_SLOT_NAME=0000:02:00.0"})
    assert "/sys/class/drm" in gpuvane.run("status", status=1).stderr


def test_names_come_from_the_machines_lists_and_are_made_safe(gpuvane, machine):
    machine.write({"revision": "0xc1"}, machine.add_amd(0, "0000:01:00.0"))
    machine.add_card(1, "i915", "0000:02:00.0", "8086:56A5")
    machine.add_card(2, "xe", "0000:03:00.0", "8086:E20B")
    machine.write(
        {
            "libdrm/amdgpu.ids": "1.0.0\n73BF,\tC0,\tAMD Radeon RX 6900 XT\n73BF,\tC1,\tAMD Radeon\x1b RX 6800 XT",
            "misc/pci.ids": "8086  Intel Corporation\n# a remark\n\t56a5  DG2 [Arc A380]\n8088  Other\n\te20b  Wrong",
        },
        "usr/share",
    )
    names = [gpu["name"] for gpu in gpuvane.json("status")["gpus"]]
    assert names == ["AMD Radeon\ufffd RX 6800 XT", "Intel Arc A380", "Intel GPU 8086:e20b"]


@pytest.mark.parametrize(
    "command", ["status --fields all", "doctor", "monitor --interval 0.05 --duration 0.2 --format jsonl"]
)
def test_a_sleeping_cards_sensors_are_not_opened(gpuvane, machine, command):
    device = machine.add_amd()
    machine.write({"gpu_metrics": b"\0" * 120, "power/runtime_status": "suspended"}, device)
    machine.add_client(100, "drm-driver:\tamdgpu\ndrm-pdev:\t0000:0c:00.0")
    opens = Opens(device, device / "hwmon/hwmon3", machine.root / "proc/100/fdinfo")
    assert "asleep" in gpuvane.run(*command.split()).stdout
    assert opens.take() <= {"uevent", "drm"}

    machine.write({"power/runtime_status": "active"}, device)
    gpuvane.run(*command.split())
    assert opens.take() >= {"gpu_busy_percent", "temp1_input", "5"}


def test_a_monitor_follows_a_card_that_sleeps_wakes_leaves_and_returns(gpuvane, machine):
    device = machine.add_amd()
    machine.add_amd(1, "0000:0d:00.0")
    monitor = gpuvane.start("monitor", "--interval", "0.05", "--format", "jsonl")
    wait_for(monitor, lambda gpu: gpu["metrics"]["utilization_percent"] == AMD_FILES["gpu_busy_percent"])
    machine.write({"power/runtime_status": "suspended", "gpu_busy_percent": 5}, device)
    wait_for(monitor, lambda gpu: gpu["state"] == "asleep" and gpu["metrics"]["utilization_percent"] is None)
    machine.write({"power/runtime_status": "active"}, device)
    wait_for(monitor, lambda gpu: gpu["metrics"]["utilization_percent"] == 5)
    (machine.root / "sys/class/drm/card0").unlink()
    wait_for(monitor, lambda gpu: gpu["state"] == "lost")
    machine.add_amd(7)
    wait_for(monitor, lambda gpu: gpu["state"] == "ok")
    machine.add_client(100, "drm-driver:\tamdgpu\ndrm-pdev:\t0000:0c:00.0", card=7)
    wait_for(monitor, lambda gpu: [process["pid"] for process in gpu["processes"]] == [100])


def test_one_status_has_a_rate(gpuvane, machine):
    machine.add_card(0, "xe", "0000:03:00.0", "8086:E20B")
    machine.add_client(100, "")

    def fdinfo(seconds):
        ticks = 1000 + int(seconds * 1000)
        cycles = f"drm-cycles-rcs:\t{ticks * 30}\ndrm-total-cycles-rcs:\t{ticks * 100}"
        return {"proc/100/fdinfo/5": f"drm-driver:\txe\ndrm-client-id:\t1\ndrm-pdev:\t0000:03:00.0\n{cycles}"}

    with machine.running(fdinfo):
        gpu = first_gpu(gpuvane)
    assert gpu["metrics"]["utilization_percent"] == gpu["processes"][0]["utilization_percent"] == 30
    assert "utilization_percent" not in gpu["notes"]


def test_real_perf_counters_are_opened_and_read(gpuvane, machine):
    """The kernel's software unit stands in for i915's: its event 0 counts every nanosecond, and 9 counts nothing."""
    machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    events = {"type": 1, "events/vcs0-busy": "config=0x0", "events/vcs1-busy": "config=0x9"}
    machine.write(events, "sys/bus/event_source/devices/i915")
    metrics = gpuvane.json("doctor")["gpus"][0]["metrics"]
    if metrics["video_percent"]["source"] != "perf: i915":
        pytest.skip("perf's counters are closed to this user")
    assert 0 < metrics["utilization_percent"]["value"] < 100


def test_another_users_processes_make_the_list_partial(gpuvane, machine):
    machine.add_amd()
    machine.add_client(100, "")
    assert "processes" not in first_gpu(gpuvane)["notes"]
    (machine.root / "proc/100/fd").chmod(0)

    def as_an_ordinary_user():
        for capability in [1, 2]:  # DAC_OVERRIDE and DAC_READ_SEARCH; only root has them to drop
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)

    assert first_gpu(gpuvane, preexec_fn=as_an_ordinary_user)["notes"]["processes"] == "partial"
    (machine.root / "proc/100/fd").chmod(0o755)


def test_an_adreno_under_msm(gpuvane, machine):
    machine.add_card(0, "msm_dpu")
    devfreq = {
        "cur_freq": 305_000_000,
        "max_freq": 710_000_000,
        "device/of_node/compatible": b"qcom,adreno-630.2\0qcom,adreno\0",
    }
    machine.write(devfreq, "sys/class/devfreq/5000000.gpu")
    for number, (kind, millidegrees) in enumerate([("cpu0", 70000), ("gpu-top", 41000), ("gpu-bottom", 43500)]):
        machine.write({"type": f"{kind}-thermal", "temp": millidegrees}, f"sys/class/thermal/thermal_zone{number}")
    gpu = first_gpu(gpuvane)
    assert (gpu["name"], gpu["vendor"], gpu["driver"]) == ("Qualcomm Adreno 630", "qualcomm", "msm")
    assert [gpu["metrics"][name] for name in ["clock_mhz", "max_clock_mhz", "temperature_c"]] == [305, 710, 43.5]


@pytest.mark.parametrize(
    ("files", "percent"),
    [({"gpubusy": " 250000 1000000"}, 25), ({"gpubusy": "      0       0"}, 0), ({"gpu_busy_percentage": "13 %"}, 13)],
)
def test_an_adreno_under_kgsl_is_one_device(gpuvane, machine, files, percent):
    machine.add_card(0, "msm_drm")
    machine.write({"gpu_model": "Adreno740v2", "gpuclk": 220_000_000, **files}, "sys/class/kgsl/kgsl-3d0")
    (gpu,) = gpuvane.json("status")["gpus"]
    assert gpu["name"] == "Qualcomm Adreno740v2"
    assert (gpu["metrics"]["utilization_percent"], gpu["metrics"]["clock_mhz"]) == (percent, 220)


def add_jetson(machine):
    machine.add_card(0, "nv_platform")
    machine.write({"cur_freq": 612_000_000, "device/load": 455}, "sys/class/devfreq/17000000.ga10b")
    rail = {"name": "ina3221", "in2_label": "VDD_CPU_GPU_CV", "in2_input": 5000, "curr2_input": 1240}
    machine.write(rail, "sys/class/hwmon/hwmon1")
    machine.write({"proc/meminfo": "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB"})


def test_a_jetson(gpuvane, machine):
    add_jetson(machine)
    (gpu,) = gpuvane.json("status")["gpus"]
    assert [gpu["metrics"][name] for name in ["utilization_percent", "clock_mhz", "power_w", "memory_used_mib"]] == [
        45.5,
        612,
        6.2,
        2048,
    ]
    assert (gpu["notes"]["power_w"], gpu["notes"]["memory_used_mib"]) == ("estimated", "shared")


def test_a_jetson_that_nvml_lists_too_is_one_device(gpuvane, sim, machine):
    add_jetson(machine)
    sim.load("l40s", {"model": "gb10", "name": "Orin (nvgpu)"})
    card, orin = gpuvane.json("status")["gpus"]
    assert (card["metrics"]["utilization_percent"], orin["metrics"]["utilization_percent"]) == (0, 45.5)
    assert orin["name"] == "Orin (nvgpu)"
    assert orin["metrics"]["temperature_c"] is not None  # from NVML, since this tree has no thermal zone


def test_more_memory_in_use_than_the_card_has_is_unknown(gpuvane, machine):
    machine.write({"mem_info_vram_used": 1 << 40}, machine.add_amd())
    assert gpuvane.json("status")["gpus"][0]["metrics"]["memory_used_mib"] is None
