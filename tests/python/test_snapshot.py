import ast
import os
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import gpuvane as gv


@pytest.mark.quick_driver
def test_a_snapshot_has_typed_devices_metrics_and_processes(sim):
    sim.load("h100", {"model": "geforce", "uuid": "GPU-abcd", "utilization": 40})
    job = sim.workload("alloc=10G", "load=90", visible=0)
    snapshot = gv.snapshot()
    first, second = snapshot.gpus
    assert (first.index, first.name, first.vendor, first.state) == (0, "NVIDIA H100 80GB HBM3", "nvidia", "ok")
    assert (first.utilization_percent, first.memory_used_mib, first.memory_total_mib) == (90, 10240, 81559)
    assert first.fan_percent is None
    assert first.notes == {"fan_percent": "not_supported"}
    assert [(p.pid, p.name, p.memory_used_mib) for p in first.processes] == [(job.pid, "workload", 10240)]
    assert (second.uuid, second.metrics["utilization_percent"], second.processes) == ("GPU-abcd", 40, [])
    assert abs(snapshot.time - datetime.now(timezone.utc)) < timedelta(minutes=1)
    assert "memory_used_mib=10240" in repr(snapshot)


def test_to_dict_is_the_json_of_status(sim, gpuvane):
    process = {"pid": 4999999, "memory_mib": 1000, "mig_device": 2}
    sim.load({"model": "l40s", "utilization": 40}, {"model": "h200-mig", "process": [process]})
    snapshot = gv.snapshot()
    assert {**snapshot.to_dict(), "time": ""} == {**gpuvane.json("status"), "time": ""}
    divided = snapshot.gpus[1]
    assert (divided.processes[0].user, divided.processes[0].instance) == (None, divided.instances[2].uuid)
    assert (divided.instances[2].profile, divided.instances[2].memory_total_mib) == ("2g.35gb", 33280)


def test_a_second_snapshot_repeats_nothing_from_the_first(sim):
    sim.load({"model": "h100", "field": [{"id": 3, "value": 1}]})
    assert gv.snapshot("ecc_corrected_errors").gpus[0].ecc_corrected_errors == 1
    sim.change(0, field=[{"id": 3, "value": 2}], process=[{"pid": 4999999}])
    (gpu,) = gv.snapshot("ecc_corrected_errors").gpus
    assert (gpu.ecc_corrected_errors, len(gpu.processes)) == (2, 1)


def test_fields_and_gpus_can_be_chosen(sim):
    sim.load("h100", {"model": "h100", "throttle_reasons": 0x44, "utilization": 5}, {"model": "l40s", "uuid": "GPU-ab"})
    assert [gpu.index for gpu in gv.snapshot(gpus=range(1, 3)).gpus] == [1, 2]
    assert [gpu.index for gpu in gv.snapshot(gpus=["GPU-ab", 0]).gpus] == [0, 2]
    (gpu,) = gv.snapshot(["throttle_reasons", "power.draw"], gpus=1).gpus
    assert (list(gpu.metrics), gpu.throttle_reasons & 0x40) == (["power_w", "throttle_reasons"], 0x40)
    with pytest.raises(AttributeError, match="temperature_c was not read"):
        _ = gpu.temperature_c
    assert list(gv.snapshot("all").gpus[0].metrics) == list(gv.fields())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gv.snapshot("power"), "fields: .*Did you mean power_w"),
        (lambda: gv.snapshot(gpus=[3]), "there is no GPU 3"),
        (lambda: gv.snapshot(gpus=[]), "gpus: '' does not name GPUs"),
        (lambda: gv.snapshot(gpus=-1), "gpus: '-1' does not name GPUs"),
        (lambda: gv.watch(period=0), "period: .*1 ms"),
        (lambda: gv.watch(period=float("nan")), "period: "),
        (lambda: gv.watch(period=1e300), "period: "),
        (lambda: gv.watch(keep=-1), "keep: "),
        (lambda: gv.watch(period=0.001, keep="1d"), "past the limit of 2048"),
        (lambda: gv.monitor(interval="soon"), "interval: "),
        (lambda: gv.monitor(output="a\0b"), "cannot name a file"),
        (lambda: gv.monitor(output="/absent/run.gpv"), "cannot write /absent/run.gpv"),
        (lambda: gv.mark(" "), "a phase needs a name"),
    ],
)
def test_a_bad_argument_is_a_value_error_that_names_it(sim, call, message):
    with pytest.raises(gv.InputError, match=message) as raised:
        call()
    assert isinstance(raised.value, ValueError)


def test_without_a_gpu_the_error_says_what_was_looked_for_and_is_not_final(sim):
    os.environ["GPUVANE_NVML_LIBRARY"] = "/absent/nvml.so"
    with pytest.raises(gv.Error, match=r"no GPU found.*/absent/nvml"):
        gv.snapshot()
    sim.load("h100")
    assert len(gv.snapshot().gpus) == 1


def test_a_bad_gpu_costs_one_row(sim):
    sim.load("h100", "h100", "h100")
    gv.snapshot()
    sim.fault("lost", gpu=0)
    sim.fault("hang", gpu=1)
    lost, hung, healthy = gv.snapshot().gpus
    assert (lost.state, lost.power_w, hung.state, hung.power_w) == ("lost", None, "unresponsive", None)
    assert "fallen off the bus" in lost.error
    assert healthy.temperature_c == 41


def test_importing_it_loads_no_driver_and_none_of_the_slow_modules(sim, processes):
    source = "import sys; before = set(sys.modules); import gpuvane; print(*set(sys.modules) - before)"
    loaded = processes.run(sys.executable, "-c", source).stdout.split()
    assert "gpuvane._native" in loaded
    assert {name for name in loaded if not name.startswith("gpuvane")} <= {"__future__", "atexit"}
    assert not sim.calls()


def test_the_stub_declares_what_the_module_has():
    def declared(body):
        names = {getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_") for node in body}
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse(Path(gv.__file__).with_name("_native.pyi").read_text())
    for node in [stub, *(node for node in stub.body if isinstance(node, ast.ClassDef))]:
        real = gv._native if node is stub else getattr(gv._native, node.name)
        members = {name for name in vars(real) if not name.startswith("_")}
        assert declared(node.body) <= members
        assert members - declared(node.body) <= (set(gv.fields()) if real is gv.Gpu else set())
    assert all(hasattr(gv, name) for name in gv.__all__)


def test_the_package_and_the_program_have_one_version(gpuvane):
    assert gv.__version__ in gpuvane.run("--version").stdout
    assert f'\nversion = "{gv.__version__}"' in (Path(__file__).parents[2] / "pyproject.toml").read_text()
