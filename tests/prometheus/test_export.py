"""`gpuvane export`, as a scraper and a user of dcgm-exporter see it."""

import contextlib
import os
import re
import select
import signal
import socket
import time

import pytest

from support.programs import wait_until
from support.prometheus import LOOPBACK, Exporter, Page, free_port, get
from support.simulator import CONTEXT_MIB

GIB = 1 << 30

# dcgm-exporter's etc/default-counters.csv until 4.8.
DEFAULT_GAUGES = """DEV_SM_CLOCK DEV_MEM_CLOCK DEV_MEMORY_TEMP DEV_GPU_TEMP DEV_POWER_USAGE DEV_GPU_UTIL
    DEV_MEM_COPY_UTIL DEV_ENC_UTIL DEV_DEC_UTIL DEV_FB_FREE DEV_FB_USED DEV_FB_RESERVED DEV_VGPU_LICENSE_STATUS
    DEV_ROW_REMAP_FAILURE PROF_GR_ENGINE_ACTIVE PROF_PIPE_TENSOR_ACTIVE PROF_DRAM_ACTIVE
    DEV_XID_ERRORS PROF_PCIE_TX_BYTES PROF_PCIE_RX_BYTES"""
DEFAULT_COUNTERS = """DEV_TOTAL_ENERGY_CONSUMPTION DEV_PCIE_REPLAY_COUNTER DEV_NVLINK_BANDWIDTH_TOTAL
    DEV_UNCORRECTABLE_REMAPPED_ROWS DEV_CORRECTABLE_REMAPPED_ROWS"""
# The same file in 4.9.0.
GAUGES_OF_4_9 = """DEV_SM_CLOCK_HERTZ DEV_MEMORY_CLOCK_HERTZ DEV_MEMORY_TEMP_CELSIUS DEV_GPU_TEMP_CELSIUS
    DEV_BOARD_POWER_WATTS DEV_GPU_UTIL_RATIO DEV_MEMORY_UTIL_RATIO DEV_ENC_UTIL_RATIO DEV_DEC_UTIL_RATIO DEV_XID_ERROR
    DEV_FB_CAPACITY_BYTES DEV_FB_FREE_BYTES DEV_FB_USED_BYTES DEV_FB_RESERVED_BYTES DEV_VGPU_LICENSE_STATUS
    DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND DEV_ROW_REMAP_FAILED PROF_GR_ENGINE_UTIL_RATIO PROF_TENSOR_UTIL_RATIO
    PROF_DRAM_UTIL_RATIO PROF_PCIE_TX_BYTES PROF_PCIE_RX_BYTES"""
COUNTERS_OF_4_9 = """DEV_GPU_ENERGY_JOULES_TOTAL DEV_PCIE_REPLAY_TOTAL DEV_ROW_REMAP_UNCORRECTABLE_TOTAL
    DEV_ROW_REMAP_CORRECTABLE_TOTAL"""


@pytest.fixture
def once(gpuvane):
    return lambda *arguments, **options: Page(gpuvane.run("export", "--once", *arguments, **options).stdout)


def test_the_default_metrics_types_and_labels_are_dcgm_exporters(sim, once):
    sim.load(
        {"model": "h100", "name": 'A "B" \\C', "uuid": "GPU-1", "utilization": 57, "memory_mib": 2048, "encoder": 60}
    )
    page = once()
    assert {name: kind for name, kind in page.types.items() if name.startswith("DCGM")} == {
        **{f"DCGM_FI_{name}": "gauge" for name in DEFAULT_GAUGES.split()},
        **{f"DCGM_FI_{name}": "counter" for name in DEFAULT_COUNTERS.split()},
    }
    pci = page.labels("DCGM_FI_DEV_GPU_UTIL")[0]["pci_bus_id"]
    assert (len(pci), pci[:9]) == (16, "00000000:")
    assert (
        f'\nDCGM_FI_DEV_GPU_UTIL{{gpu="0",UUID="GPU-1",pci_bus_id="{pci}",device="nvidia0",modelName="A \\"B\\" \\\\C",'
        'Hostname="node1",DCGM_FI_DRIVER_VERSION="590.48.01"} 57\n'
    ) in page.text
    assert '"} 0.570000\n' in page.text
    assert page.values("DCGM_FI_DEV_FB_USED") == [2048]
    assert page.values("gpuvane_memory_peak_bytes") == [2 * GIB]
    assert page.values("gpuvane_engine_busy_ratio", engine="encoder") == [0.6]
    assert not [name for name in page.types if "user" in name or "slurm" in name]


def test_the_names_of_4_9_have_its_units_and_labels(sim, once):
    sim.load({"model": "h100", "utilization": 97, "memory_mib": 70 * 1024})
    page = once("--names", "4.9")
    assert {name: kind for name, kind in page.types.items() if name.startswith("DCGM")} == {
        **{f"DCGM_FI_{name}": "gauge" for name in GAUGES_OF_4_9.split()},
        **{f"DCGM_FI_{name}": "counter" for name in COUNTERS_OF_4_9.split()},
    }
    labels = {"hostname": "node1", "DCGM_FI_SYSTEM_DRIVER_VERSION": "590.48.01"}
    assert page.values("DCGM_FI_DEV_GPU_UTIL_RATIO", **labels) == [0.97]
    assert page.values("DCGM_FI_DEV_FB_USED_BYTES") == [70 * GIB]
    assert page.values("DCGM_FI_DEV_SM_CLOCK_HERTZ") == [1980e6]
    both = once("--names", "both")
    assert set(both.types) == {*page.types, *once().types}
    [millijoules] = both.values("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION")
    assert both.values("DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL") == [pytest.approx(millijoules / 1000, abs=1e-4)]


def test_a_counters_file_may_have_names_of_any_release_and_rows_that_are_unknown(sim, gpuvane, processes, tmp_path):
    sim.load({"model": "geforce", "utilization": 100, "field": [{"id": 74, "value": 2_500_000_000}]}, "h100")
    served = {
        "dcgm_gpu_utilization": [100, 0],
        "dcgm_nvlink_bandwidth_total": [0],
        "dcgm_fi_prof_pipe_tensor_active": [0],
        "DCGM_FI_DEV_FAN_SPEED_RATIO": [0.7],
        "DCGM_FI_DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL": [2.5, 0],
    }
    unknown = ["DCGM_FI_DEV_NVLINK_BANDWIDTH_L0, counter, x", "DCGM_EXP_XID_ERRORS_COUNT, gauge, x", ",,"]
    (tmp_path / "c.csv").write_text("\n".join([*unknown, *(f"{name}, gauge, x" for name in served)]))
    (tmp_path / "dcgm-exporter").symlink_to(gpuvane.path)
    result = processes.run(tmp_path / "dcgm-exporter", "-f", tmp_path / "c.csv", "--once")
    assert {name: Page(result.stdout).values(name) for name in served} == served
    assert re.findall(r"line (\d): .* is skipped", result.stderr) == ["1", "2", "3"]


def test_the_xid_series_starts_at_0_only_where_errors_can_be_watched(sim, machine, once):
    sim.load("h100", "h100", "h100")
    sim.fault("unsupported", function="nvmlDeviceRegisterEvents", gpu=1)
    sim.fault("lost", gpu=2)
    machine.add_amd()
    page = once()
    assert [labels["gpu"] for labels in page.labels("DCGM_FI_DEV_XID_ERRORS")] == ["0"]
    assert page.values("DCGM_FI_DEV_XID_ERRORS", err_code=0, err_msg="No Error") == [0]


def test_another_vendors_card_has_the_same_names_and_no_made_up_values(machine, once):
    machine.add_amd()
    page = once()
    assert page.values("DCGM_FI_DEV_GPU_UTIL", device="amd0") == [37]
    assert page.values("DCGM_FI_DEV_POWER_USAGE") == [120.5]
    assert page.values("gpuvane_memory_capacity_bytes") == [16 * GIB]
    assert "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE" not in page.text


def test_without_the_right_to_profile_the_rest_is_served_and_the_gap_is_named_once(sim, gpuvane):
    sim.load("h100", "h100")
    sim.fault("no_permission", function="nvmlGpmSampleGet")
    result = gpuvane.run("export", "--once")
    assert len(Page(result.stdout).values("DCGM_FI_DEV_GPU_TEMP")) == 2
    assert "DCGM_FI_PROF_" not in result.stdout
    assert (result.stderr.count("DCGM_FI_PROF_DRAM_ACTIVE"), "GPU_TEMP" in result.stderr) == (1, False)


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8", "\r")]
)
def test_a_counters_file_is_read_however_it_was_saved(sim, once, tmp_path, encoding, line_end):
    text = f"# Load, not °C{line_end}DCGM_FI_DEV_GPU_UTIL, gauge, Load.{line_end}"
    (tmp_path / "counters").write_bytes(text.encode(encoding))
    assert once("-f", tmp_path / "counters").values("DCGM_FI_DEV_GPU_UTIL") == [0]


def test_a_counters_file_and_the_environment_are_read_and_flags_win(sim, gpuvane, once, tmp_path):
    sim.load("h100", "h100")
    counters = tmp_path / "counters.csv"
    counters.write_text(
        "# a comment\r\n\r\nDCGM_FI_DEV_FB_TOTAL , gauge, All of it.\r\nDCGM_FI_PROF_NVDEC0_ACTIVE, gauge, x\n"
        'DCGM_FI_DEV_GPU_TEMP_CELSIUS, gauge, "Heat, in C"\nDCGM_FI_DEV_NVML_INDEX, label, x\n'
    )
    env = {"DCGM_EXPORTER_COLLECTORS": counters, "DCGM_EXPORTER_NO_HOSTNAME": 1, "DCGM_EXPORTER_KUBERNETES": "false"}
    result = gpuvane.run("export", "--once", "-d", "g:1", "-o", "--replace-blanks-in-model-name", env=env)
    page = Page(result.stdout)
    assert "line 4: DCGM_FI_PROF_NVDEC0_ACTIVE is skipped" in result.stderr
    assert [name for name in page.types if "DCGM" in name] == ["DCGM_FI_DEV_FB_TOTAL", "DCGM_FI_DEV_GPU_TEMP_CELSIUS"]
    assert "# HELP DCGM_FI_DEV_GPU_TEMP_CELSIUS Heat, in C\n" in page.text
    [labels] = page.labels("DCGM_FI_DEV_FB_TOTAL")
    assert list(labels) == ["gpu", "uuid", "pci_bus_id", "device", "modelName", "DCGM_FI_DEV_NVML_INDEX"]
    assert (labels["DCGM_FI_DEV_NVML_INDEX"], labels["modelName"]) == ("1", "NVIDIA-H100-80GB-HBM3")
    page = once(f"-f={counters}", "-d=g:1", "-k=false", "-n=true")
    assert [(labels["gpu"], "Hostname" in labels) for labels in page.labels("DCGM_FI_DEV_FB_TOTAL")] == [("1", False)]
    page = once("--no-hostname=false", "--host-label", "hostname", env=env)
    assert page.values("DCGM_FI_DEV_FB_TOTAL", hostname="node1") == [81559, 81559]


@pytest.mark.parametrize(
    ("arguments", "env", "counters", "words"),
    [
        ("-k", {}, "", "--kubernetes cannot be honoured"),
        ("", {"DCGM_EXPORTER_KUBERNETES": "true"}, "", "DCGM_EXPORTER_KUBERNETES cannot be honoured"),
        ("-r somewhere", {}, "", "--remote-hostengine-info cannot be honoured"),
        ("", {"DCGM_EXPORTER_WEB_CONFIG_FILE": "x"}, "", "DCGM_EXPORTER_WEB_CONFIG_FILE cannot be honoured"),
        ("", {"DCGM_EXPORTER_INTERVAL": "0"}, "", "DCGM_EXPORTER_INTERVAL: "),
        ("-d i:1", {}, "", "--devices: 'i:1' cannot be honoured"),
        ("-a 9400", {}, "", "not an address"),
        ("-f absent.csv", {}, "", "cannot read absent.csv: No such file"),
        ("-f c.csv", {}, "\nDCGM_FI_DEV_GPU_TEMP, gauge", "line 2: it has 2 columns"),
        ("-f c.csv", {}, "DCGM_FI_DEV_GPU_TEMP, meter, x", "'meter' is not one of"),
        ("--names 5", {}, "", "'5' is not one of 4.8, 4.9, both"),
        ("--textfile .", {}, "", "not a plain file"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(sim, gpuvane, tmp_path, arguments, env, counters, words):
    (tmp_path / "c.csv").write_text(counters)
    assert words in gpuvane.run("export", "--once", *arguments.split(), env=env, cwd=tmp_path, status=2).stderr


def test_mig_instances_and_jobs_label_the_series(sim, gpuvane, once, tmp_path):
    sim.load("h100", "h200-mig", "h100")
    instances = {str(i["gpu_instance"]): i for i in gpuvane.json("status")["gpus"][1]["instances"]}
    first = next(iter(instances))
    (tmp_path / "0").write_text("123\n456\n123\n\n")
    (tmp_path / f"1.{first}").write_text("789")
    page = once("--hpc-job-mapping-dir", tmp_path)
    found = [
        (labels["gpu"], labels.get("GPU_I_ID"), labels.get("hpc_job")) for labels in page.labels("DCGM_FI_DEV_FB_USED")
    ]
    split = [("1", number, "789" if number == first else None) for number in instances]
    assert found == [("0", None, "123"), ("0", None, "456"), *split, ("2", None, None)]
    for number, instance in instances.items():
        [free] = page.values("DCGM_FI_DEV_FB_FREE", GPU_I_ID=number)
        assert free == pytest.approx(instance["memory_total_mib"] - instance["memory_used_mib"], abs=1)
    profiles = [labels.get("GPU_I_PROFILE") for labels in page.labels("DCGM_FI_DEV_FB_FREE") if labels["gpu"] == "1"]
    assert profiles == ["3g.71gb", "2g.35gb", "1g.18gb", "1g.18gb"]
    assert "GPU_I_ID" not in once("-d", "g").text


def test_use_by_user_and_job_is_bounded_and_names_no_command(sim, machine, once):
    sim.load({"model": "h100", "process": [{"pid": 100 + n, "memory_mib": 100 + n} for n in range(20)]})
    for n in range(20):
        status = f"Name:\tsecret\nPPid:\t1\nUid:\t{70000 + n % 2}"
        machine.write({"status": status, "cmdline": b"secret\0", "cgroup": f"0::/slurm/job_{n}"}, f"proc/{100 + n}")
    page = once("--per-user", "--per-job")
    assert "secret" not in page.text
    assert page.values("gpuvane_user_memory_bytes", user=70000) == [sum(range(100, 120, 2)) << 20]
    jobs = [labels["slurm_job"] for labels in page.labels("gpuvane_slurm_job_memory_bytes")]
    assert jobs == [*map(str, range(19, 3, -1)), "(others)"]
    assert page.values("gpuvane_slurm_job_memory_bytes", slurm_job="(others)") == [(100 + 101 + 102 + 103) << 20]


def test_a_peak_between_collections_is_reported_once(sim, gpuvane):
    job = sim.workload(f"alloc={1024 - CONTEXT_MIB}")
    exporter = Exporter(gpuvane, "-c", 1000, "--peak-interval", "5ms")
    job.do("alloc=30G")
    sim.wait_for_calls("nvmlDeviceGetMemoryInfo", sim.calls()["nvmlDeviceGetMemoryInfo_v2"] + 3)
    job.do("free=30G")
    exporter.wait_for("gpuvane_memory_peak_bytes", [31 * GIB])
    assert exporter.wait_for("gpuvane_memory_peak_bytes", [GIB]).values("DCGM_FI_DEV_FB_USED") == [1024]


@pytest.mark.quick_driver
def test_a_peak_lasts_for_its_window_and_no_longer(sim, gpuvane):
    job = sim.workload("alloc=31G")
    lasting, passing = (Exporter(gpuvane, "-c", 20, "--peak-window", window) for window in ("1h", "200ms"))
    job.do("free=30G")
    passing.wait_for("gpuvane_memory_peak_bytes", [GIB])
    assert lasting.wait_for("DCGM_FI_DEV_FB_USED", [1024]).values("gpuvane_memory_peak_bytes") == [31 * GIB]


def test_xids_are_counted_by_code_and_a_hung_gpu_loses_only_its_values(sim, gpuvane):
    sim.load("h100", "h100")
    exporter = Exporter(gpuvane, "-c", 50)
    assert exporter.scrape().values("gpuvane_last_xid_timestamp_seconds") == []
    for code in (13, 13, 79):
        sim.xid(code, gpu=1)
    assert exporter.wait_for("gpuvane_xid_errors_total", [1], gpu=1, code=79).values("gpuvane_xid_errors_total") == [
        2,
        1,
    ]
    sim.fault("hang", gpu=1)
    wait_until(lambda: exporter.scrape().values("gpuvane_data_age_seconds", gpu=1)[0] > 0.5)
    page = exporter.wait_for("gpuvane_device_state", [0, 1], state="unresponsive")
    assert [labels["gpu"] for labels in page.labels("DCGM_FI_DEV_GPU_TEMP")] == ["0"]
    assert page.values("DCGM_FI_DEV_XID_ERRORS", err_code=79, err_msg="the GPU has fallen off the bus") == [79]
    assert page.values("gpuvane_last_xid_timestamp_seconds", gpu=1) == [pytest.approx(time.time(), abs=120)]
    assert get(exporter.port, "/health") == (200, "OK\n")
    sim.heal()
    exporter.wait_for("gpuvane_device_state", [1, 1], state="ok")


def test_the_textfile_is_always_whole_and_goes_with_the_exporter(sim, gpuvane, tmp_path):
    path = tmp_path / "out/gpus.prom"
    assert "cannot write" in gpuvane.run("export", "--once", "--textfile", path, status=1).stderr
    path.parent.mkdir()
    exporter = gpuvane.start("export", "--textfile", path, "-c", 5)
    assert "writing" in exporter.read_line("stderr")
    pages = set()
    wait_until(lambda: pages.add(path.read_text()) or len(pages) > 10)
    assert all(page.splitlines()[-1].startswith("gpuvane_data_age_seconds{") for page in pages)
    exporter.signal(signal.SIGTERM)
    result = exporter.finish()
    assert (result.returncode, result.stderr, list(path.parent.iterdir())) == (0, "", [])


def connect(exporter):
    return socket.create_connection((LOOPBACK, exporter.port), timeout=60)


def exchange(exporter, request):
    with connect(exporter) as client, client.makefile("rb") as replies:
        client.sendall(request)
        return replies.read().decode()


def test_http_as_clients_speak_it(sim, gpuvane):
    exporter = Exporter(gpuvane)
    both = exchange(exporter, b"HEAD /metrics?x=1 HTTP/1.1\r\n\r\nGET /health HTTP/1.1\r\nConnection: Close\r\n\r\n")
    head, second, body = both.split("\r\n\r\n")
    assert (head[:15], second[:15], body) == ("HTTP/1.1 200 OK", "HTTP/1.1 200 OK", "OK\n")
    for request, status in {
        b"GET /other HTTP/1.0\n\n": 404,
        b"POST /metrics HTTP/1.1\r\n\r\n": 405,
        b"\xff\0 hello\r\n\r\n": 400,
        b"GET /metrics HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n": 413,
        b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 20_000: 431,
        b"GET /health HTTP/1.0\nCookie: ".ljust(8190, b"x") + b"\n\n": 200,
        b"GET /health HTTP/1.0\nCookie: ".ljust(8191, b"x") + b"\n\n": 431,
    }.items():
        assert exchange(exporter, request).startswith(f"HTTP/1.1 {status} ")
    assert "in use" in gpuvane.run("export", "-a", exporter.address, status=1).stderr


def test_slow_clients_delay_no_one_and_too_many_are_refused(sim, gpuvane):
    exporter = Exporter(gpuvane)
    with contextlib.ExitStack() as clients:
        clients.enter_context(connect(exporter)).sendall(b"GET /met")
        late_reader = clients.enter_context(connect(exporter))
        late_reader.sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 999 + b"GET /metrics HTTP/1.0\r\n\r\n")
        assert exporter.scrape().values("gpuvane_device_info") == [1]
        for _ in range(254):
            clients.enter_context(connect(exporter))
        assert exchange(exporter, b"").startswith("HTTP/1.1 503 ")
        assert clients.enter_context(late_reader.makefile("rb")).read().count(b"\ngpuvane_device_info{") == 1000
    wait_until(lambda: get(exporter.port, "/health")[0] == 200)


@pytest.mark.release_only
def test_stalled_clients_are_dropped_and_a_stalled_collection_turns_health_to_503(sim, gpuvane, tmp_path):
    """In one test, so that its waits of 5 s and 10 s run together."""
    folder = tmp_path / "out"
    folder.mkdir()
    exporter = Exporter(gpuvane, "-c", 20, "--textfile", folder / "gpus.prom")
    began = time.monotonic()
    with connect(exporter) as silent, connect(exporter) as unfinished, connect(exporter) as idle:
        unfinished.sendall(b"GET /met")
        idle.sendall(b"GET /health HTTP/1.1\r\n\r\n")
        assert idle.recv(4096).endswith(b"OK\n")

        # The collection stalls on its warning about the textfile, because stderr is full.
        stderr = os.open(f"/proc/{exporter.process.pid}/fd/2", os.O_WRONLY | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(stderr, b"\n" * 4096)
        os.close(stderr)
        folder.rename(tmp_path / "moved")
        wait_until(lambda: time.sleep(0.2) or get(exporter.port, "/health")[0] == 503)
        page = exporter.scrape()
        assert list(page.types) == ["gpuvane_data_age_seconds"]
        assert page.values("gpuvane_data_age_seconds")[0] > 5
        exporter.process.read_until(lambda line: "cannot write" in line, "stderr")
        exporter.wait_for("gpuvane_device_info", [1])
        assert get(exporter.port, "/health")[0] == 200

        assert (silent.recv(1), unfinished.recv(1)) == (b"", b"")
        assert time.monotonic() - began >= 10
        assert select.select([idle], [], [], 0.1)[0] == []


def test_the_address_comes_from_the_environment_too(sim, gpuvane):
    port = free_port()
    exporter = gpuvane.start("export", env={"DCGM_EXPORTER_LISTEN": f"{LOOPBACK}:{port}"})
    assert exporter.read_line("stderr") == f"gpuvane: serving 1 GPU at http://{LOOPBACK}:{port}/metrics"
    assert get(port, "/health")[0] == 200
