import json
import logging
import os
import pickle
import time

import pytest

from gpuvane.dcgm import dcgm_fields, dcgm_structs, dcgmvalue, pydcgm
from gpuvane.dcgm.dcgm_json import DcgmJsonReader, FieldValueEncoder
from gpuvane.dcgm.dcgm_structs import DCGMError
from gpuvane.dcgm.DcgmReader import DcgmReader, defaultFieldIds
from support.dcgm import inject, now_us
from support.programs import wait_until

POWER, TEMPERATURE, FAN, UTILIZATION, PIDS, XID = 155, 150, 191, 203, 221, 230
FAST = 5000
NEVER = 3600 * 10**6


def newest(reader, field_id):
    return reader.m_dcgmGroup.samples.GetLatest(reader.m_fieldGroup).values[0][field_id][-1]


def wait_for_samples(reader, field_id, count=3):
    for _ in range(count):
        since = newest(reader, field_id).ts
        wait_until(lambda since=since: newest(reader, field_id).ts > since)


def test_the_default_reader_gives_the_known_values_by_id_and_by_tag(sim):
    sim.load("h100", {"model": "geforce", "utilization": 40})
    reader = DcgmReader()
    assert not sim.calls()
    by_id, by_tag = reader.GetLatestGpuValuesAsFieldIdDict(), reader.GetLatestGpuValuesAsFieldNameDict()
    assert " ".join(map(str, defaultFieldIds)) == (
        "155 150 100 203 392 390 391 310 311 312 313 250 251 252 202 1501 240 241 230 409 419 429 439 "
        "101 140 156 204 449 200 201"
    )
    assert set(defaultFieldIds) - set(by_id[0]) == {390, 391, 392, XID}  # an H100 retires no pages
    assert (by_id[0][POWER], by_id[1][UTILIZATION]) == (69.85, 40)
    assert (by_tag[0]["fb_total"], by_tag[1]["gpu_utilization"]) == (81559, 40)
    assert reader.GetLatestEntityValuesAsFieldIdDict() == {dcgm_fields.DCGM_FE_GPU: by_id}
    assert reader.GetLatestEntityValuesAsFieldNameDict() == {dcgm_fields.DCGM_FE_GPU: by_tag}
    assert reader.m_gpuIdToBusId == {0: "00000000:18:00.0", 1: "00000000:2B:00.0"}
    assert reader.m_gpuIdToUUId[1].startswith("GPU-")


def test_other_vendors_gpus_have_the_fields_that_they_can_give(machine):
    machine.add_amd()
    intel = machine.add_card(1, "i915", "0000:00:02.0", "8086:A780")
    machine.write({"drm/card1/gt_act_freq_mhz": 300}, intel)
    machine.add_client(100, "drm-driver:\tamdgpu\ndrm-client-id:\t1\ndrm-memory-vram:\t2048 KiB")
    reader = DcgmReader(fieldIds=[*defaultFieldIds, 51, 57, 254, PIDS])
    first, second = reader.GetLatestGpuValuesAsFieldNameDict().values()
    assert (first["brand"], first["sm_clock"], first["pci_busid"]) == ("intel", 300, "00000000:00:02.0")
    process = second.pop("compute_pids")
    assert (process.pid, process.memoryUsed) == (100, 2 << 20)
    assert second == {
        "brand": "amd",
        "pci_busid": "00000000:0C:00.0",
        "power_usage": 120.5,
        "gpu_temp": 52,
        "gpu_utilization": 37,
        "fb_total": 16384,
        "fb_used": 1024,
        "fb_free": 15360,
        "fb_USDP": 1 / 16,
    }


def test_blanks_are_left_out_unless_asked_for(sim):
    sim.load("h100", "h100")
    sim.fault("no_permission", function="nvmlDeviceGetPowerUsage")
    assert DcgmReader(fieldIds=[FAN, POWER, XID], gpuIds=[1]).GetLatestGpuValuesAsFieldIdDict() == {1: {}}
    assert DcgmReader(fieldIds=[FAN, POWER, XID], ignoreBlank=False).GetLatestGpuValuesAsFieldIdDict()[0] == {
        FAN: 0x7FFFFFFFFFFFFFF2,
        POWER: 140737488355331.0,
        XID: None,
    }


def test_a_lost_or_hung_gpu_goes_blank_and_the_others_go_on(sim):
    sim.load("h100", "h100", "h100")
    reader = DcgmReader(fieldIds=[TEMPERATURE], updateFrequency=FAST)
    reader.Init()
    sim.fault("lost", gpu=0)
    sim.fault("hang", gpu=1)
    wait_until(lambda: reader.GetLatestGpuValuesAsFieldIdDict() == {0: {}, 1: {}, 2: {TEMPERATURE: 41}})


@pytest.mark.parametrize("entities", [False, True])
def test_since_last_call_is_empty_then_everything_then_only_the_new(sim, entities):
    reader = DcgmReader(fieldIds=[TEMPERATURE, FAN], updateFrequency=FAST)

    def read():
        if not entities:
            return reader.GetAllGpuValuesAsFieldNameDictSinceLastCall()
        return reader.GetAllEntityValuesAsFieldNameDictSinceLastCall().get(dcgm_fields.DCGM_FE_GPU, {})

    assert read() == {}
    times = []
    for _ in range(4):
        wait_for_samples(reader, TEMPERATURE)
        (fields,) = read().values()
        assert list(fields) == ["gpu_temp"]
        assert {(v.fieldId, v.fieldType, v.isBlank, v.value) for v in fields["gpu_temp"]} == {(150, "i", False, 41)}
        times += [value.ts for value in fields["gpu_temp"]]

    # The other getter has its own cursor, and so still gets the whole history.
    other = reader.GetAllGpuValuesAsFieldIdDictSinceLastCall
    if not entities:
        other = lambda: reader.GetAllEntityValuesAsFieldIdDictSinceLastCall().get(1)  # noqa: E731
    other()
    assert times == [value.ts for value in other()[0][TEMPERATURE] if value.ts <= times[-1]]
    assert times == sorted(set(times))


def test_with_nothing_new_the_latest_comes_again(sim):
    read = DcgmReader(fieldIds=[TEMPERATURE], updateFrequency=NEVER).GetAllGpuValuesAsFieldIdDictSinceLastCall
    read()
    history = read()
    assert len(history[0][TEMPERATURE]) == 1
    assert read() == history


def test_history_obeys_max_keep_age(sim):
    reader = DcgmReader(fieldIds=[TEMPERATURE], updateFrequency=FAST, maxKeepAge=0.05)
    reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    began = newest(reader, TEMPERATURE).ts
    wait_until(lambda: newest(reader, TEMPERATURE).ts > began + 200_000)
    kept = reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0][TEMPERATURE]
    assert kept[-1].ts - kept[0].ts <= 50_000


def test_readers_do_not_disturb_one_another(sim):
    handle = pydcgm.DcgmHandle()
    slow, quick, brief = (
        DcgmReader(fieldIds=[TEMPERATURE], updateFrequency=period, maxKeepAge=age)
        for period, age in [(NEVER, 3600), (FAST, 3600), (FAST, 0.001)]
    )
    for reader in (slow, quick, brief):
        reader.SetHandle(handle.handle)
        reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    wait_for_samples(quick, TEMPERATURE)
    brief.Shutdown()
    wait_for_samples(quick, TEMPERATURE)
    assert len(slow.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0][TEMPERATURE]) == 1
    assert len(quick.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0][TEMPERATURE]) >= 7


def test_a_field_interval_map_gives_each_field_its_shortest_period(sim):
    reader = DcgmReader(fieldIds=[FAN], fieldIntervalMap={NEVER: [POWER, TEMPERATURE], FAST: [TEMPERATURE]})
    reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    wait_for_samples(reader, TEMPERATURE)
    (fields,) = reader.GetAllGpuValuesAsFieldIdDictSinceLastCall().values()
    assert (set(fields), len(fields[POWER])) == ({POWER, TEMPERATURE}, 1)
    assert len(fields[TEMPERATURE]) > 3


def test_process_feeds_the_handlers(sim, capfd):
    class Collector(DcgmReader):
        def CustomDataHandler(self, fvs):
            self.seen = {self.m_fieldIdToInfo[field].tag: fvs[0][field][-1] for field in self.m_publishFieldIds}
            self.json = json.loads(json.dumps(fvs, cls=FieldValueEncoder))["0"]
            super().CustomDataHandler(fvs)

    reader = Collector(fieldIds=[POWER, FAN, TEMPERATURE], ignoreList=[TEMPERATURE])
    assert reader.Process() is None
    assert reader.m_publishFields == {10_000_000: [POWER, FAN, TEMPERATURE]}
    assert [(tag, v.isBlank) for tag, v in reader.seen.items()] == [
        ("power_usage", False),
        ("fan_speed", True),
        ("gpu_temp", False),
    ]
    assert reader.json["191"] == []
    assert reader.json["155"] == [{"Timestamp": reader.seen["power_usage"].ts, "FieldId": 155, "Value": 69.85}]
    assert TEMPERATURE in reader.GetLatestGpuValuesAsFieldIdDict()[0]
    assert capfd.readouterr().out == "GPU 0 field power_usage=69.85\n"


def test_entities_go_to_the_second_handlers(sim):
    class Collector(DcgmReader):
        def CustomFieldHandler_v2(self, entityGroupId, entityId, fieldId, fieldTag, val):
            calls.append((entityGroupId, entityId, fieldId, fieldTag, val.value))

    sim.load("h100", "geforce")
    calls = []
    Collector(fieldIds=[FAN], entities=[dcgm_structs.c_dcgmGroupEntityPair_t(dcgm_fields.DCGM_FE_GPU, 1)]).Process()
    assert calls == [(1, 1, FAN, "fan_speed", 38)]


def test_the_json_reader_gives_an_object_for_each_gpu(sim):
    class Collector(DcgmJsonReader):
        def CustomJsonHandler(self, outJson):
            objects.append(json.loads(outJson))

    sim.load({"model": "h100", "uuid": "GPU-a"}, {"model": "geforce", "uuid": "GPU-b"})
    objects = []
    Collector(fieldIds=[FAN]).Process()
    assert objects == [
        {"fan_speed": dcgmvalue.DCGM_INT64_NOT_SUPPORTED, "gpu_uuid": "GPU-a"},
        {"fan_speed": 38, "gpu_uuid": "GPU-b"},
    ]


def test_the_json_readers_own_handler_logs_and_prints(caplog, capfd):
    caplog.set_level(logging.INFO)
    DcgmJsonReader().CustomJsonHandler("{}")
    assert ([record.levelname for record in caplog.records], caplog.messages[1]) == (["WARNING", "INFO"], "{}")
    assert capfd.readouterr().out == "{}\n"


@pytest.mark.quick_driver
def test_a_handler_always_finds_the_xid_field_and_sees_each_error_once(sim):
    class Collector(DcgmReader):
        def CustomDataHandler(self, fvs):
            seen.append(fvs[0][XID][-1].value)

    def process():
        reader.m_dcgmSystem.UpdateAllFields(1)
        reader.Process()
        return seen[-1]

    seen, reader = [], Collector(fieldIds=[POWER, XID], updateFrequency=NEVER, hostname=None)
    reader.Process()
    assert process() is None
    sim.xid(31)
    assert (wait_until(process), process()) == (31, None)


def test_process_lists_have_a_sample_for_each_process(sim):
    kinds = ["compute", "graphics", "compute_and_graphics"]
    processes = [{"pid": 4_000_001 + n, "kind": kind, "memory_mib": 1 + n} for n, kind in enumerate(kinds)]
    sim.load({"model": "h100", "process": processes}, "h100")
    reader = DcgmReader(fieldIds=[dcgm_fields.DCGM_FI_DEV_COMPUTE_PIDS, 220], updateFrequency=NEVER)
    latest = reader.GetLatestGpuValuesAsFieldIdDict()
    assert (latest[0][PIDS].pid, latest[1]) == (4_000_003, {})
    reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    lists = reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0]
    assert [(v.value.pid, v.value.memoryUsed) for v in lists[PIDS]] == [(4_000_001, 1 << 20), (4_000_003, 3 << 20)]
    assert [v.value.pid for v in lists[220]] == [4_000_002, 4_000_003]


def test_xid_errors_arrive_as_events_whatever_the_period(sim):
    reader = DcgmReader(fieldIds=[XID], updateFrequency=NEVER)
    reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    for code in (31, 31, 79):
        sim.xid(code)
    wait_until(lambda: reader.GetLatestGpuValuesAsFieldIdDict()[0].get(XID) == 79)
    assert [v.value for v in reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0][XID]] == [31, 31, 79]


def test_profiling_fields_have_values_from_the_start_at_10_ms(sim):
    sim.load({"model": "h100", "utilization": 100})
    handle = pydcgm.DcgmHandle()
    groups = handle.GetSystem().GetDefaultGroup().profiling.GetSupportedMetricGroups()
    (group,) = groups.metricGroups[: groups.numMetricGroups]
    fields = group.fieldIds[: group.numFieldIds]
    assert fields == list(range(1001, 1017))
    reader = DcgmReader(fieldIds=fields, updateFrequency=10_000)
    reader.SetHandle(handle.handle)
    for _ in range(15):
        assert list(reader.GetLatestGpuValuesAsFieldIdDict()[0]) == fields
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("field_id", "value"),
    [(390, 3), (391, 4), (392, 1), (240, 2**62 + 1), (241, 7), (POWER, 123.25), (50, "Made-up GPU"), (XID, 48)],
)
def test_a_future_value_injected_before_any_watch_is_the_latest(sim, field_id, value):
    sim.load("h100", "h100")
    handle = pydcgm.DcgmHandle()
    assert inject(handle, field_id, value, now_us() + NEVER) == 0
    reader = DcgmReader(fieldIds=[field_id, TEMPERATURE], updateFrequency=FAST)
    reader.SetHandle(handle.handle)
    wait_for_samples(reader, TEMPERATURE)
    latest = reader.GetLatestGpuValuesAsFieldIdDict()
    assert latest[0][field_id] == value != latest[1].get(field_id)


def test_an_injection_hides_live_values_only_until_its_time(sim):
    handle = pydcgm.DcgmHandle()
    reader = DcgmReader(fieldIds=[TEMPERATURE], updateFrequency=FAST)
    reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()
    ts = now_us() + 200_000
    inject(handle, TEMPERATURE, 98, ts)
    inject(handle, TEMPERATURE, 99, ts)
    wait_until(lambda: newest(reader, TEMPERATURE).ts > ts + 1)
    history = reader.GetAllGpuValuesAsFieldIdDictSinceLastCall()[0][TEMPERATURE]
    assert [(v.ts, v.value) for v in history if v.value != 41] == [(ts, 98), (ts + 1, 99)]
    assert history[-1].value == 41


def test_injected_values_stay_out_of_gpuvanes_own_api_and_end_with_the_embedded_engine(sim):
    import gpuvane

    handle = pydcgm.DcgmHandle()
    inject(handle, TEMPERATURE, 99, now_us() + NEVER)
    assert gpuvane.snapshot().gpus[0].temperature_c == 41
    handle.Shutdown()
    assert DcgmReader().GetLatestGpuValuesAsFieldIdDict()[0][TEMPERATURE] == 41


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"version": 1}, -12),
        ({"fieldId": 9999}, -1),
        ({"gpu": 5}, -1),
        ({"fieldId": POWER}, -1),
        ({"fieldType": 98}, -1),
    ],
)
def test_a_bad_injection_is_refused(sim, arguments, code):
    with pytest.raises(dcgm_structs.dcgmExceptionClass(code)):
        inject(pydcgm.DcgmHandle(), TEMPERATURE, 1, 0, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hostname": "node7.invalid"}, r"cannot reach 'node7\.invalid'.*this machine"),
        ({"hostname": "localhost.invalid"}, "cannot reach"),
        ({"fieldIds": [150, 9999]}, "no DCGM field 9999"),
        ({"gpuIds": [4]}, "no GPU 4"),
        ({"updateFrequency": -1}, "cannot be negative"),
        ({"entities": [dcgm_structs.c_dcgmGroupEntityPair_t(3, 0)]}, "only GPUs and their MIG"),
    ],
)
def test_a_bad_reader_fails_at_its_first_read_and_says_why(sim, arguments, message):
    reader = DcgmReader(**arguments)
    for _ in range(2):
        with pytest.raises(DCGMError, match=message) as raised:
            reader.Process()
    assert pickle.loads(pickle.dumps(raised.value)) == raised.value


def test_without_a_gpu_connecting_fails():
    with pytest.raises(dcgm_structs.DCGMError_InitError, match="no GPU found"):
        DcgmReader().Init()


def test_shutdown_spares_a_borrowed_handle_and_a_lost_one_is_only_logged(sim, caplog):
    handle = pydcgm.DcgmHandle()
    with DcgmReader(hostname=f"{os.uname().nodename}:5555", fieldIds=[TEMPERATURE]) as reader:
        reader.SetHandle(handle.handle)
    assert handle.GetSystem().discovery.GetAllGpuIds() == [0]
    reader.SetHandle(handle.handle)
    handle.Shutdown()
    assert reader.GetLatestGpuValuesAsFieldIdDict() == {}
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    assert reader.GetLatestGpuValuesAsFieldIdDict() == {0: {TEMPERATURE: 41}}


def test_a_dropped_reader_stops_sampling(sim):
    handle = pydcgm.DcgmHandle()
    DcgmReader(updateFrequency=1000).SetHandle(handle.handle)
    handle.GetSystem().discovery.GetGpuAttributes(0)  # waits out a round that was under way
    before = sim.calls()["nvmlDeviceGetPowerUsage"]
    time.sleep(0.05)
    assert sim.calls()["nvmlDeviceGetPowerUsage"] == before


@pytest.mark.quick_driver
def test_a_reader_goes_on_in_a_forked_child(sim):
    reader = DcgmReader(fieldIds=[UTILIZATION], updateFrequency=NEVER)
    reader.Init()
    sim.change(0, utilization=33)
    if (pid := os.fork()) == 0:
        try:
            os._exit(reader.GetLatestGpuValuesAsFieldIdDict()[0][UTILIZATION])
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 33
