"""Each public capture gives the values that its raw files imply. The figures here were read off those files."""

import pytest

MIB = 1 << 20

SYSFS = {
    "amd-rx580": "utilization_percent=11 memory_busy_percent=2 memory_used_mib=512 memory_total_mib=4096"
    " temperature_c=44 power_w=41.045 power_limit_w=155 clock_mhz=798.08 max_clock_mhz=1366 memory_clock_mhz=1750"
    " fan_rpm=595 fan_percent=13.73 pcie_generation=3 pcie_lanes=16",
    "amd-rx6900xt": "utilization_percent=3 memory_used_mib=637.32 memory_total_mib=16368 temperature_c=56"
    " hotspot_temperature_c=59 memory_temperature_c=54 power_w=36 power_limit_w=289 clock_mhz=500 max_clock_mhz=2660"
    " fan_rpm=0 fan_percent=0 throttle_reasons=0 pcie_generation=4",
    "amd-rx9070": "utilization_percent=25 memory_used_mib= temperature_c=48 power_w=49 power_limit_w=200"
    " clock_mhz=900 max_clock_mhz=2070 max_memory_clock_mhz=1258 fan_rpm=1944",
    "amd-strixpoint-apu": "utilization_percent=3 memory_used_mib=4254.71:shared memory_total_mib=16191.36:shared"
    " temperature_c=38 power_w=9.087 clock_mhz=848 max_clock_mhz=2900 video_percent=0 fan_rpm= power_limit_w=",
    "amd-r7-240": "utilization_percent= memory_used_mib=472.38 memory_total_mib=2048 temperature_c=52 power_w="
    " clock_mhz=400 max_clock_mhz= fan_percent=40.39 pcie_generation=2 pcie_lanes=4",
    "radeon-hd7870": "utilization_percent= memory_total_mib= temperature_c=27 clock_mhz=300 fan_percent=20",
    "intel-a380-i915": "temperature_c=55 power_w= power_limit_w=55 energy_j=25637.16 clock_mhz=600"
    " requested_clock_mhz=600 max_clock_mhz=2450 fan_rpm=0 throttle_reasons=0 memory_used_mib=",
    "intel-cometlake-i915": "utilization_percent= clock_mhz=300 max_clock_mhz=1150 temperature_c= awake_percent=",
    "intel-b580-xe": "temperature_c=46 memory_temperature_c=48 energy_j=29523.75 power_limit_w= fan_rpm=418"
    " clock_mhz=400 video_clock_mhz=0 max_clock_mhz=2850",
    "intel-tigerlake-xe": "clock_mhz=0 requested_clock_mhz=1100 max_clock_mhz=1300 temperature_c= power_w=",
    "jetson-orin": "utilization_percent=77.4 temperature_c=51.312 power_w=",
}

TABLES = {
    "v1_3-rx7600s": "utilization_percent=0 temperature_c=53 power_w=1 memory_clock_mhz=96 throttle_reasons=0",
    "v1_3-dgpu": "utilization_percent=64 memory_busy_percent=6 temperature_c=36 power_w=33 clock_mhz=2165",
    "v2_2-apu": "utilization_percent=100 temperature_c=81.75 power_w=18.844 clock_mhz=1040 throttle_reasons=4",
}

# The driver's name in sysfs, the PCI address, and the bytes that the client holds.
FDINFO = {
    "amdgpu-6.13": ("amdgpu", "0000:04:00.0", 44564 << 10),
    "amdgpu-idle-no-engines": ("amdgpu", "0000:0c:00.0", 12 << 10),
    "amdxdna-npu": ("amdxdna", "0000:c5:00.1", 0),
    "i915-5.19": ("i915", "0000:00:02.0", None),
    "i915-6.12-igpu": ("i915", "0000:00:02.0", 180 * MIB),
    "msm": ("msm_dpu", "", None),
    "panfrost": ("panfrost", "", 36496 << 10),
    "v3d": ("v3d", "", 15168 << 10),
    "xe-dgpu": ("xe", "0000:03:00.0", 23992 << 10),
}


@pytest.fixture
def vendors(captures):
    return captures / "other-vendors"


def only_gpu(gpuvane, **options):
    (gpu,) = gpuvane.json("status", "--fields", "all", **options)["gpus"]
    return gpu


def check(gpu, expected):
    """`expected` has words such as power_w=36, memory_used_mib=5:shared, and fan_rpm= for unknown."""
    for name, _, rest in (word.partition("=") for word in expected.split()):
        number, _, note = rest.partition(":")
        assert gpu["metrics"][name] == (pytest.approx(float(number), abs=0.011) if number else None), name
        assert not number or gpu["notes"].get(name, "") == note, name


def test_no_capture_is_left_out(vendors):
    assert {path.name for path in (vendors / "sysfs").iterdir()} == set(SYSFS)
    assert {path.stem for path in (vendors / "gpu_metrics").iterdir()} == set(TABLES)
    assert {path.stem for path in (vendors / "fdinfo").iterdir()} == {*FDINFO, "not-a-client-dmabuf"}


@pytest.mark.parametrize("name", SYSFS)
def test_a_sysfs_tree_and_its_replay(gpuvane, vendors, tmp_path, name):
    tree = {"GPUVANE_SYSROOT": vendors / "sysfs" / name}
    gpu = only_gpu(gpuvane, env=tree)
    assert gpu["vendor"] == {"radeon": "amd", "jetson": "nvidia"}.get(maker := name.split("-")[0], maker)
    check(gpu, SYSFS[name])
    gpuvane.run("doctor", "--capture", tmp_path / "saved", env=tree)
    assert only_gpu(gpuvane, env={"GPUVANE_SYSROOT": tmp_path / "saved"}) == gpu


@pytest.mark.parametrize("name", TABLES)
def test_a_gpu_metrics_table(gpuvane, vendors, machine, name):
    device = machine.add_card(0, "amdgpu", "0000:03:00.0", "1002:163F")
    machine.write({"gpu_metrics": (vendors / f"gpu_metrics/{name}.bin").read_bytes()}, device)
    check(only_gpu(gpuvane), TABLES[name])


def test_the_table_of_a_strix_point_agrees_with_its_text_files(gpuvane, vendors, machine):
    table = vendors / "sysfs/amd-strixpoint-apu/sys/class/drm/card1/device/gpu_metrics"
    machine.write({"gpu_metrics": table.read_bytes()}, machine.add_card(0, "amdgpu", "0000:c1:00.0", "1002:150E"))
    check(only_gpu(gpuvane), "utilization_percent=3 temperature_c=38.12 power_w=9.839 clock_mhz=849")


@pytest.mark.parametrize("name", FDINFO)
def test_a_clients_fdinfo(gpuvane, vendors, machine, name):
    driver, pci, size = FDINFO[name]
    machine.add_card(0, driver, pci, "1234:5678")
    machine.add_client(100, (vendors / f"fdinfo/{name}.txt").read_text())
    machine.write({"proc/200/fdinfo/7": (vendors / "fdinfo/not-a-client-dmabuf.txt").read_text()})
    (process,) = only_gpu(gpuvane)["processes"]
    assert (process["pid"], process["name"], process["utilization_percent"]) == (100, "ffmpeg", 0)
    assert process["memory_used_mib"] == (None if size is None else pytest.approx(size / MIB, abs=0.006))


def test_an_m1_and_its_clients(gpuvane, vendors, machine):
    registry = b"".join((vendors / f"ioreg/{name}.txt").read_bytes() for name in ["m1-accelerator", "user-clients"])
    machine.write({"ioreg.txt": registry, "proc/meminfo": "MemTotal: 16777216 kB\nMemAvailable: 1 kB"})
    gpu = only_gpu(gpuvane)
    assert (gpu["name"], gpu["vendor"]) == ("Apple M1", "apple")
    check(gpu, "utilization_percent=7 memory_used_mib=459.25:shared memory_total_mib=16384:shared")
    assert [(p["pid"], p["name"]) for p in gpu["processes"]] == [(440, "WindowServer"), (31299, "example_app_name")]
