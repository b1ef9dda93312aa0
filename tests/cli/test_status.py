"""`gpuvane status` on simulated cards."""

import csv
import getpass
import os
import signal

import pytest


def only_gpu(gpuvane, *arguments, **options):
    (gpu,) = gpuvane.json("status", *arguments, **options)["gpus"]
    return gpu


@pytest.mark.quick_driver
def test_json_has_the_documented_shape(sim, gpuvane):
    job = sim.workload("alloc=20G", "load=80")
    status = gpuvane.json("status")
    assert (status["schema"], status["host"]) == (1, os.uname().nodename)
    (gpu,) = status["gpus"]
    assert {key: gpu[key] for key in ("index", "name", "vendor", "driver", "state")} == {
        "index": 0,
        "name": "NVIDIA H100 80GB HBM3",
        "vendor": "nvidia",
        "driver": "nvidia",
        "state": "ok",
    }
    expected = {"utilization_percent": 80, "memory_used_mib": 20480, "memory_total_mib": 81559, "power_limit_w": 700}
    assert gpu["metrics"].items() >= {**expected, "fan_percent": None}.items()
    assert gpu["notes"] == {"fan_percent": "not_supported"}
    (process,) = gpu["processes"]
    expected = {"pid": job.pid, "user": getpass.getuser(), "name": "workload", "memory_used_mib": 20480}
    assert process.items() >= {**expected, "utilization_percent": 80}.items()


def test_text_fits_80_columns_whatever_the_names(sim, gpuvane, processes):
    hostile = processes.start("sh", "-c", "read line", "\x1b]0;title\x07" + "訓練" * 80)
    sim.load("geforce", "h200-mig", "gb10", {"model": "h100", "name": "X" * 90, "process": [{"pid": hostile.pid}]})
    text = gpuvane.run().stdout
    assert "NVIDIA GeForce RTX 2080" in text
    assert f"pid {hostile.pid}" in text
    assert "\x1b" not in text
    assert max(len(line) + line.count("訓") + line.count("練") for line in text.splitlines()) <= 80


def test_csv_quotes_names_and_disarms_formulas(sim, gpuvane):
    sim.load({"model": "h100", "name": '=cmd("a,b")', "memory_mib": 1000})
    (row,) = csv.DictReader(gpuvane.run("status", "--format", "csv").stdout.splitlines())
    assert (row["name"], row["memory_used_mib"], row["fan_percent"]) == ('\'=cmd("a,b")', "1000", "")


def test_a_name_that_is_not_utf8_still_gives_valid_json(sim, gpuvane):
    sim.load({"model": "geforce", "name": b'RTX \xf8"\\\x01'})
    assert only_gpu(gpuvane)["name"] == 'RTX \ufffd"\\\ufffd'


def test_gpus_are_chosen_by_index_range_or_uuid(sim, gpuvane):
    sim.load("h100", "h100", "h100", {"model": "h100", "uuid": "GPU-feedc0de-1"})
    assert [gpu["index"] for gpu in gpuvane.json("status", "--gpus", "GPU-feed,0-1")["gpus"]] == [0, 1, 3]
    assert "there is no GPU 4" in gpuvane.run("status", "--gpus", "4", status=2).stderr


def test_without_a_driver_it_says_what_it_looked_for(gpuvane):
    result = gpuvane.run("status", "--format", "json", status=1)
    assert result.stdout == ""
    assert "no GPU found" in result.stderr
    assert "libnvidia-ml.so.1" in result.stderr


@pytest.mark.parametrize(("code", "words"), [(9, "not loaded"), (18, "reboot")])
def test_a_driver_that_will_not_start_is_named(sim, gpuvane, code, words):
    sim.fault("error", code=code, function="nvmlInit")
    assert words in gpuvane.run(status=1).stderr


def test_a_library_without_a_required_symbol_is_named(sim, gpuvane):
    sim.load("h100", variant="incomplete")
    assert "nvmlDeviceGetCount_v2" in gpuvane.run(status=1).stderr


@pytest.mark.parametrize("code", [15, 999])
def test_a_dead_card_costs_one_row(sim, gpuvane, code):
    sim.load(*[{"model": "h100", "utilization": 10 * n} for n in range(4)])
    sim.fault("lost", gpu=0, code=code)
    gpus = gpuvane.json("status")["gpus"]
    assert [(gpu["index"], gpu["state"], gpu["metrics"]["utilization_percent"]) for gpu in gpus] == [
        (0, "lost", None),
        (1, "ok", 10),
        (2, "ok", 20),
        (3, "ok", 30),
    ]
    assert set(gpus[0]["notes"].values()) == {"error"}


def test_one_failing_sensor_is_not_a_lost_card(sim, gpuvane):
    sim.fault("error", function="nvmlDeviceGetTemperature")
    gpu = only_gpu(gpuvane)
    assert (gpu["state"], gpu["notes"]["temperature_c"], gpu["metrics"]["memory_total_mib"]) == ("ok", "error", 81559)


@pytest.mark.parametrize("function", ["nvmlDeviceGetHandleByIndex", "nvmlDeviceGetUUID", "nvmlDeviceGetMemoryInfo"])
def test_a_hung_card_costs_one_row(sim, gpuvane, function):
    sim.load("h100", "h100")
    sim.fault("hang", gpu=0, function=function)
    hung, healthy = gpuvane.json("status")["gpus"]
    assert (hung["state"], healthy["state"]) == ("unresponsive", "ok")
    assert set(hung["metrics"].values()) == {None}
    assert set(hung["notes"].values()) == {"stale"}


def test_a_slow_start_is_said_and_waited_for(sim, gpuvane):
    sim.fault("hang", function="nvmlInit")
    status = gpuvane.start("status")
    assert "slow to start" in status.read_line("stderr")
    sim.heal()
    assert "H100" in status.finish().stdout


def test_ctrl_c_works_while_the_driver_hangs(sim, gpuvane):
    sim.fault("hang", function="nvmlInit")
    status = gpuvane.start("status")
    sim.wait_for_hangs()
    status.signal(signal.SIGINT)
    assert status.finish().returncode == -signal.SIGINT


def test_a_forbidden_card_is_left_out_and_the_others_keep_their_indices(sim, gpuvane):
    sim.load("h100", "l40s")
    sim.fault("no_permission", gpu=0)
    assert only_gpu(gpuvane)["index"] == 1
    assert "GPU 0 is left out" in gpuvane.run().stderr
    assert "no permission" in gpuvane.run("status", "--gpus", "0", status=1).stderr


def test_host_memory_stands_in_on_a_gb10(sim, gpuvane, tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text("MemTotal: 125829120 kB\nMemFree: 7340032 kB\nMemAvailable: 119537664 kB\n")
    sim.load("gb10")
    gpu = only_gpu(gpuvane, env={"GPUVANE_SYSROOT": tmp_path})
    assert (gpu["metrics"]["memory_used_mib"], gpu["metrics"]["memory_total_mib"]) == (6 * 1024, 120 * 1024)
    assert gpu["notes"]["memory_used_mib"] == "shared"


@pytest.mark.parametrize("name", ["NVIDIA L40S", "NVIDIA GB100"])
def test_on_other_cards_unsupported_memory_is_null(sim, gpuvane, name):
    sim.load({"model": "l40s", "name": name})
    sim.fault("unsupported", function="nvmlDeviceGetMemoryInfo")
    gpu = only_gpu(gpuvane)
    assert (gpu["metrics"]["memory_used_mib"], gpu["notes"]["memory_used_mib"]) == (None, "not_supported")


def test_under_wsl_or_in_a_container_a_process_has_no_owner_or_size(sim, gpuvane):
    sim.load({"model": "geforce", "hide_process_memory": True, "process": [{"pid": 4999999, "memory_mib": 4096}]})
    gpu = only_gpu(gpuvane)
    (process,) = gpu["processes"]
    assert (process["pid"], process["user"], process["memory_used_mib"]) == (4999999, None, None)
    assert gpu["metrics"]["memory_used_mib"] == 4096


@pytest.mark.parametrize("driver", ["470.82.01", "535.54.03", "590.48.01"])
def test_every_kind_of_client_is_listed_once(sim, gpuvane, driver):
    kinds = ["compute", "graphics", "compute_and_graphics", "mps"]
    listed = [{"pid": 5000000 + n, "kind": kinds[n % 4], "memory_mib": 10 + n} for n in range(300)]
    sim.load({"model": "h100", "process": listed}, driver=driver)
    found = [(process["pid"], process["memory_used_mib"]) for process in only_gpu(gpuvane)["processes"]]
    assert found == [(process["pid"], process["memory_mib"]) for process in listed]


def test_an_unreadable_process_list_is_not_an_empty_one(sim, gpuvane):
    sim.fault("no_permission", function="nvmlDeviceGetComputeRunningProcesses")
    assert only_gpu(gpuvane)["notes"]["processes"] == "no_permission"
    assert "processes unknown" in gpuvane.run().stdout


@pytest.mark.parametrize("hidden", [False, True])
def test_mig_instances_stand_under_their_one_gpu(sim, gpuvane, hidden):
    process = {"pid": 4999999, "memory_mib": 1000, "mig_device": 2}
    sim.load({"model": "h200-mig", "hide_mig_parent": hidden, "process": [process]})
    gpu = only_gpu(gpuvane, "--fields", "all")
    assert gpu["notes"]["utilization_percent"] == "not_supported"
    assert [
        (i["gpu_instance"], i["compute_instance"], i["profile"], i["memory_total_mib"]) for i in gpu["instances"]
    ] == [
        (2, 0, "1c.3g.71gb", 71424),
        (2, 1, "2c.3g.71gb", 71424),
        (3, 0, "2g.35gb", 33280),
        (9, 0, "1g.18gb", 16384),
        (10, 0, "1g.18gb", 16384),
    ]
    assert gpu["instances"][2]["memory_used_mib"] == 1017
    assert gpu["instances"][3]["sm_active_percent"] == 0
    assert [p["instance"] for p in gpu["processes"]] == [gpu["instances"][2]["uuid"]]
    assert gpu["notes"].get("processes") == ("partial" if hidden else None)


def test_forbidden_profiling_costs_only_those_fields(sim, gpuvane):
    sim.fault("no_permission", function="nvmlGpmSampleGet")
    gpu = only_gpu(gpuvane, "--fields", "sm_active_percent,temperature_c")
    assert gpu["notes"] == {"sm_active_percent": "no_permission"}


@pytest.mark.parametrize(("reasons", "is_named"), [(0x20, True), (0x4, False)], ids=["heat", "power cap"])
def test_harmful_throttling_is_named(sim, gpuvane, reasons, is_named):
    sim.load({"model": "h100", "utilization": 90, "throttle_reasons": reasons})
    assert ("throttled" in gpuvane.run("status").stdout) == is_named
