import csv
import ctypes
import re
import sys

import pytest

from gpuvane import _native
from gpuvane.dcgm import (
    _tables,
    dcgm_agent,
    dcgm_errors,
    dcgm_field_helpers,
    dcgm_fields,
    dcgm_fields_internal,
    dcgm_structs,
    dcgm_structs_internal,
    pydcgm,
)
from gpuvane.dcgm.DcgmReader import DcgmReader
from support.programs import wait_until

MODULES = (
    "DcgmReader, pydcgm, dcgm_fields, dcgm_fields_internal, dcgm_structs, dcgm_structs_internal, dcgm_agent, "
    "dcgm_agent_internal, dcgm_field_helpers, dcgmvalue, dcgm_json, dcgm_errors, DcgmHandle, DcgmGroup, "
    "DcgmSystem, DcgmFieldGroup, DcgmStatus, DcgmDiag, DcgmJsonReader, common.dcgm_client_main, common.Struct"
)
READ_FIELDS = [row[0] for row in _native.dcgm_fields()]
NEVER = 3600 * 10**6
MIB = 1 << 20


def test_the_fields_have_dcgms_names_tags_and_types(captures):
    reference = captures.parent / "reference/dcgm-fields.csv"
    rows = list(csv.DictReader(reference.read_text().splitlines()))
    assert {int(row["id"]) for row in rows} <= set(READ_FIELDS)
    for row in rows:
        field = dcgm_fields.DcgmFieldGetByTag(row["tag"])
        assert (field.fieldId, field.fieldType) == (int(row["id"]), row["type"][0])
        assert (field.scope == dcgm_fields.DCGM_FS_GLOBAL) == ("global scope" in row["notes"])
        for name in [row["name"], *re.findall(r"DCGM_FI_\w+", row["notes"])]:
            assert getattr(dcgm_fields, name) == field.fieldId


def test_every_field_has_a_value_of_its_type_in_dcgms_unit(sim):
    """The expected values come from NVIDIA's bindings and from the scenario."""
    ids = [3, 4, 5, 6, 29, 30, 38, 45, 52, 59, 74, 75, 76, 77, 78, 79, 94, 142, 143, 173]
    counters = [{"id": n, "value": 1000 + n} for n in ids] + [{"id": 31, "value": 1}, {"id": 83, "value": 7_654_321}]
    process = {"pid": 4_000_001, "kind": "compute_and_graphics", "memory_mib": 20270}
    sim.load({"model": "h100", "utilization": 100, "field": counters, "process": [process]}, "geforce")
    nv = sim.pynvml()
    gpu = nv.nvmlDeviceGetHandleByIndex(0)
    reader = DcgmReader(fieldIds=READ_FIELDS, updateFrequency=50_000)
    values, geforce = reader.GetLatestGpuValuesAsFieldIdDict().values()

    assert set(READ_FIELDS) - set(values) - set(range(314, 346)) == {191, 230}  # those are the ECC errors by place
    assert (geforce[191], geforce[51]) == (38, "GeForce")
    types = {"i": int, "d": float, "s": str, "b": dcgm_structs.c_dcgmRunningProcess_t}
    assert all(type(value) is types[dcgm_fields.DcgmFieldGetById(field).fieldType] for field, value in values.items())

    dcgm_ids = [310, 311, 312, 313, 390, 391, 409, 419, 429, 439, 240, 241, 242, 243, 244, 245, 202, 394, 393, 1501]
    expected = {
        **{dcgm_id: 1000 + n for dcgm_id, n in zip(dcgm_ids, ids, strict=True)},
        1: nv.nvmlSystemGetDriverVersion(),
        2: nv.nvmlSystemGetNVMLVersion(),
        4: 2,
        5: nv.nvmlSystemGetCudaDriverVersion_v2(),
        50: nv.nvmlDeviceGetName(gpu),
        53: nv.nvmlDeviceGetSerial(gpu),
        54: nv.nvmlDeviceGetUUID(gpu),
        57: nv.nvmlDeviceGetPciInfo(gpu).busId,
        85: nv.nvmlDeviceGetVbiosVersion(gpu),
        90: nv.nvmlDeviceGetBAR1MemoryInfo(gpu).bar1Total // MIB,
        155: nv.nvmlDeviceGetPowerUsage(gpu) / 1000,
        156: 7_654_321,
        158: nv.nvmlDeviceGetTemperatureThreshold(gpu, nv.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN),
        160: 700,
        200: nv.nvmlDeviceGetPcieThroughput(gpu, nv.NVML_PCIE_UTIL_TX_BYTES),
        252: 20270,
        254: pytest.approx(0.25, abs=1e-4),
        392: 1,
        1002: pytest.approx(0.9),
        1004: pytest.approx(0.75),
        1009: pytest.approx(310 * MIB),
        1012: pytest.approx(7300 * MIB),
    }
    assert {field: values[field] for field in expected} == expected
    nvlink_rate = wait_until(lambda: reader.GetLatestGpuValuesAsFieldIdDict()[0][449])
    assert nvlink_rate == pytest.approx((9400 + 7300) * 1.024, rel=0.3)


def test_structs_and_errors_are_dcgms():
    assert ctypes.sizeof(dcgm_structs_internal.c_dcgmInjectFieldValue_v1) == 4120
    assert dcgm_structs_internal.dcgmInjectFieldValue_version1 == 0x1001018
    error = dcgm_structs.DCGMError(dcgm_structs.DCGM_ST_NOT_SUPPORTED)
    assert type(error) is dcgm_structs.DCGMError_NotSupported is dcgm_structs.dcgmExceptionClass(-6)
    assert (error.value, dcgm_structs.DCGMError_NoData().value, str(dcgm_structs.DCGMError(-99))) == (
        -6,
        -14,
        "DCGM error -99",
    )
    assert dcgm_fields.DCGM_FI_DEV_POWER_USAGE == dcgm_fields.DCGM_FI_DEV_BOARD_POWER_WATTS == 155
    assert dcgm_fields.DCGM_CLOCKS_THROTTLE_REASON_HW_THERMAL == 0x40
    assert (dcgm_fields.DcgmFieldGetById(9999), dcgm_fields.DcgmFieldGetIdByTag("nvlink_bandwidth_total")) == (
        None,
        449,
    )


def test_the_table_of_all_fields_agrees_with_that_of_the_fields_that_are_read():
    table = {int(row[0]): row for row in _tables.rows("fields")}
    for field_id, name, _, tag, field_type, *_ in _native.dcgm_fields():
        assert (table[field_id][1], table[field_id][3]) == (field_type, tag)
        assert getattr(dcgm_fields, f"DCGM_FI_{name}") == field_id
    assert (dcgm_fields.DCGM_FI_DEV_NVLINK_BANDWIDTH_L0, dcgm_fields_internal.DCGM_FI_PROF_FIRST_ID) == (440, 1001)
    assert max(table) == dcgm_fields.DCGM_FI_MAX_FIELDS - 1


def test_each_struct_has_the_size_that_its_version_constant_states():
    """A version is a struct's size, with its number in the top byte."""
    checked = []
    for name, struct in vars(dcgm_structs).items():
        if match := re.fullmatch(r"c_(dcgm\w+)_v(\d+)", name):
            constant = f"{match[1]}_version{match[2]}"
            if version := vars(dcgm_structs).get(constant) or vars(dcgm_structs).get(f"c_{constant}"):
                checked.append((name, ctypes.sizeof(struct) == version & 0xFFFFFF))
    assert len(checked) > 80
    assert [name for name, is_right in checked if not is_right] == []


def test_error_codes_have_priorities_and_messages():
    code = dcgm_errors.DCGM_FR_VOLATILE_DBE_DETECTED
    assert (code, dcgm_errors.DCGM_FR_CLOCK_THROTTLE_THERMAL, dcgm_errors.DCGM_FR_CLOCKS_EVENT_THERMAL) == (4, 10, 10)
    assert dcgm_errors.dcgmErrorGetPriorityByCode(code) == dcgm_errors.DCGM_ERROR_ISOLATE
    assert dcgm_errors.dcgmErrorGetCategoryByCode(code) == dcgm_errors.DCGM_FR_EC_HARDWARE_MEMORY
    assert dcgm_errors.dcgmErrorGetFormatMsgByCode(code) == dcgm_errors.DCGM_FR_VOLATILE_DBE_DETECTED_MSG
    assert dcgm_errors.dcgmErrorGetPriorityByCode(9999) == dcgm_errors.DCGM_ERROR_UNKNOWN
    assert str(dcgm_structs.DCGMError_3rdPartyLibraryError()) == "3rd party library error"


def test_groups_watches_and_attributes_as_a_job_exporter_uses_them(sim):
    sim.load("h100", {"model": "l40s", "uuid": "GPU-b", "memory_mib": 2000})
    handle = pydcgm.DcgmHandle(None, "localhost")
    group = pydcgm.DcgmGroup(handle, groupName="jobs", groupType=dcgm_structs.DCGM_GROUP_DEFAULT)
    fields = pydcgm.DcgmFieldGroup(handle, name="fields", fieldIds=[252, 203])
    assert group.samples.GetLatest(fields).values[1][252][0].value is None
    group.samples.WatchFields(fields, NEVER, 3600, 2)
    assert group.samples.GetLatest_v2(fields).values[dcgm_fields.DCGM_FE_GPU][1][252].values[0].value == 2000

    since = group.samples.GetAllSinceLastCall(None, fields)
    for used in (3000, 4000):
        sim.change(1, memory_mib=used)
        handle.GetSystem().UpdateAllFields(1)
    since.EmptyValues()
    assert [v.value for v in group.samples.GetAllSinceLastCall(since, fields).values[1][252]] == [3000, 4000]

    # A watch serves any group and field group that it covers.
    part = handle.GetSystem().GetGroupWithGpuIds("one", [1]).samples, pydcgm.DcgmFieldGroup(handle, "memory", [252])
    assert {gpu: list(found) for gpu, found in part[0].GetLatest(part[1]).values.items()} == {1: [252]}
    assert part[0].GetLatest(part[1]).values[1][252][-1].value == 4000
    group.samples.UnwatchFields(fields)
    assert part[0].GetLatest(part[1]).values[1][252][-1].isBlank

    attributes = pydcgm.DcgmSystemDiscovery(handle).GetGpuAttributes(1)
    assert (attributes.identifiers.uuid, attributes.identifiers.deviceName) == ("GPU-b", "NVIDIA L40S")
    assert (attributes.memoryUsage.fbTotal, attributes.memoryUsage.fbUsed) == (46068, 4000)

    assert pydcgm.dcgm_agent.dcgmProfGetSupportedMetricGroups(handle.handle, 0).metricGroups[0].numFieldIds == 16
    with pytest.raises(dcgm_structs.DCGMError_ProfilingNotSupported):
        group.profiling.GetSupportedMetricGroups()
    with pytest.raises(dcgm_structs.DCGMError_GroupIsEmpty):
        handle.GetSystem().GetEmptyGroup("none").profiling.GetSupportedMetricGroups()
    group.RemoveGpu(1)
    assert (group.GetGpuIds(), group.profiling.GetSupportedMetricGroups().numMetricGroups) == ([0], 1)


def test_the_raw_functions_and_a_watcher(sim):
    dcgm_structs._dcgmInit()
    dcgm_agent.dcgmInit()
    handle = dcgm_agent.dcgmStartEmbedded(dcgm_structs.DCGM_OPERATION_MODE_MANUAL)
    group = dcgm_agent.dcgmGroupCreate(handle, dcgm_structs.DCGM_GROUP_EMPTY, "mine")
    dcgm_agent.dcgmGroupAddDevice(handle, group, *dcgm_agent.dcgmGetAllSupportedDevices(handle))
    for fields in (
        pydcgm.DcgmFieldGroup(pydcgm.DcgmHandle(handle), "f", [150]),
        dcgm_agent.dcgmFieldGroupCreate(handle, [150], "g"),
    ):
        watcher = dcgm_field_helpers.DcgmFieldGroupWatcher(
            handle, group, fields, dcgm_structs.DCGM_OPERATION_MODE_MANUAL, NEVER, 3600, 0, 0
        )
        assert len(watcher.values[0][150]) == 1
        assert (watcher.GetMore(), watcher.GetMore()) == (1, 1)
        assert [value.value for value in watcher.values[0][150]] == [41] * 3
        assert watcher._nextSinceTimestamp > watcher.values[0][150][-1].ts
        watcher._nextSinceTimestamp = watcher.values[0][150][-1].ts
        assert watcher.GetMore() == 2
    dcgm_agent.dcgmStopEmbedded(handle)
    with pytest.raises(dcgm_structs.DCGMError_ConnectionNotValid):
        watcher.GetMore()


SCRIPT = f"""
import sys
import {MODULES}
assert DcgmReader.DcgmReader is __import__("gpuvane.dcgm.DcgmReader").dcgm.DcgmReader.DcgmReader
from DcgmReader import *
import neighbour
if __name__ == "__main__":
    reader = DcgmReader(fieldIds=[dcgm_fields.DCGM_FI_DEV_GPU_TEMP])
    print(reader.GetLatestGpuValuesAsFieldNameDict(), len(defaultFieldIds), sys.argv[1:])
    sys.exit(5)
"""


@pytest.mark.parametrize("how", ["runner", "module", "path"])
def test_an_unchanged_script_runs(sim, processes, tmp_path, build, how):
    (tmp_path / "user.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").touch()
    runner = [sys.executable, "-m", "gpuvane.dcgm"]
    if how == "path":
        path = f"{processes.run(*runner, '--path').stdout.strip()}:{build / 'python'}"
        result = processes.run(sys.executable, tmp_path / "user.py", "--path", "-x", env={"PYTHONPATH": path})
    else:
        (tmp_path / "pydcgm.py").write_text("raise ImportError('the real DCGM')")
        target = [tmp_path / "user.py"] if how == "runner" else ["-m", "user"]
        result = processes.run(*runner, *target, "--path", "-x", cwd=tmp_path if how == "module" else "/")
    assert (result.stdout, result.stderr) == ("{0: {'gpu_temp': 41}} 30 ['--path', '-x']\n", "")
    assert result.returncode == 5


CLIENT = """
import os, signal
from common.dcgm_client_main import main
from DcgmJsonReader import DcgmJsonReader

class Client(DcgmJsonReader):
    def __init__(self, publish_hostname, publish_port, **arguments):
        super().__init__(**arguments)
        print(publish_hostname, publish_port)

    def CustomJsonHandler(self, text):
        print(text[:15])
        os.kill(os.getpid(), signal.SIGTERM)

main(Client, "a collector", 8094, add_target_host=True)
"""


@pytest.mark.quick_driver
@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        ("-e -f 150,155 -p 99 -t sink -i 600 --log-level 4", 0, 'sink 99\n{"gpu_temp": 41'),
        ("-f 150,x", 2, "--field-ids takes numbers"),
        ("--log-level loud", 2, "--log-level takes CRITICAL"),
    ],
)
def test_a_client_on_the_common_command_line(sim, processes, script, arguments, status, output):
    result = processes.run(sys.executable, "-m", "gpuvane.dcgm", script(CLIENT)[-1], *arguments.split())
    assert (result.returncode, (result.stdout + result.stderr)[: len(output)]) == (status, output)


@pytest.mark.parametrize("place", ["common/mine.py", "library/common/mine.py"])
def test_a_users_own_common_wins(processes, script, tmp_path, build, place):
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).write_text("print('mine')")
    env = {"PYTHONPATH": f"{build / 'python'}:{tmp_path / 'library'}"}
    assert (
        processes.run(sys.executable, "-m", "gpuvane.dcgm", script("import common.mine")[-1], env=env).stdout
        == "mine\n"
    )


def test_importing_gpuvane_never_shadows_a_real_dcgm(processes, tmp_path):
    (tmp_path / "pydcgm.py").write_text("print('the real one')")
    source = f"import sys, gpuvane.dcgm.DcgmReader; sys.path.append({str(tmp_path)!r}); import pydcgm"
    assert processes.run(sys.executable, "-c", source).stdout == "the real one\n"


@pytest.mark.parametrize(("arguments", "message"), [([], "either a script"), (["absent.py"], "no script 'absent.py'")])
def test_the_runner_says_what_is_wrong(processes, arguments, message):
    result = processes.run(sys.executable, "-m", "gpuvane.dcgm", *arguments)
    assert result.returncode == 2
    assert message in result.stderr
