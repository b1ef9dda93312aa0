"""The numbers of fields, systems, results and codes are DCGM's, and are written out so as not to depend on ours."""

import pytest

from gpuvane.dcgm import dcgm_errors, dcgm_structs, pydcgm
from support.dcgm import inject, now_us

pytestmark = pytest.mark.quick_driver

PCIE, NVLINK, MEMORY, INFOROM, THERMAL, POWER, DRIVER, ALL = 1, 2, 0x10, 0x40, 0x80, 0x100, 0x200, 0xFFFFFFFF
PASS, WARN, FAIL = 0, 10, 20
SECOND = 10**6


def watched(systems=ALL):
    handle = pydcgm.DcgmHandle()
    group = handle.GetSystem().GetDefaultGroup()
    group.health.Set(systems)
    return handle, group


def incidents(group):
    response = group.health.Check()
    found = response.incidents[: response.incidentCount]
    assert response.overallHealth == max((incident.health for incident in found), default=PASS)
    assert all(each.error.msg.startswith(f"GPU {each.entityInfo.entityId}: ") for each in found)
    return [(each.entityInfo.entityId, each.system, each.health, each.error.code) for each in found]


def test_cards_of_every_kind_pass(sim):
    sim.load({"model": "h100", "utilization": 100}, "h200-mig", "l40s", "geforce", "gb10")
    _, group = watched()
    assert (group.health.Get(), incidents(group)) == (ALL, [])
    assert group.health.Check(dcgm_structs.dcgmHealthResponse_version4).version >> 24 == 4
    with pytest.raises(dcgm_structs.DCGMError_VerMismatch):
        group.health.Check(1)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"field": [{"id": 4, "value": 2}]}, (MEMORY, FAIL, 4)),
        ({"field": [{"id": 144, "value": 1}]}, (MEMORY, WARN, 85)),
        ({"field": [{"id": 145, "value": 1}]}, (MEMORY, FAIL, 80)),
        ({"field": [{"id": 230, "value": 2}]}, (DRIVER, FAIL, dcgm_errors.DCGM_FR_GPU_RECOVERY_REBOOT)),
        ({"throttle_reasons": 0x48}, (THERMAL, WARN, 10)),
        ({"throttle_reasons": 0x88, "utilization": 100}, (POWER, WARN, 12)),
        ({"pcie_lanes": 4, "utilization": 100}, (PCIE, WARN, 46)),
    ],
)
def test_a_fault_that_appears_is_the_one_that_status_reports(sim, fault, expected):
    import gpuvane

    sim.load("h100", "h100")
    _, group = watched()
    sim.change(1, **fault)
    assert incidents(group) == [(1, *expected)]
    verdict = gpuvane.snapshot("all").to_dict()["gpus"][1]["health"]
    assert verdict["message"] in group.health.Check().incidents[0].error.msg
    group.health.Set(ALL & ~expected[0])
    assert incidents(group) == []


def test_a_lost_card_fails_whatever_is_watched(sim):
    sim.load("h100", "h100")
    handle, group = watched(THERMAL)
    sim.fault("lost", gpu=0)
    assert incidents(group) == [(0, DRIVER, FAIL, dcgm_errors.DCGM_FR_FALLEN_OFF_BUS)]
    assert [handle.GetSystem().discovery.GetGpuStatus(gpu) for gpu in (0, 1)] == [4, 1]


@pytest.mark.parametrize(
    ("field_id", "harmless", "harmful", "expected"),
    [
        (202, 31, 32, (PCIE, WARN, 3)),  # 16 lanes of 32 Gbit/s have 30.7 bad bits a minute at one in 10^12
        (311, 0, 1, (MEMORY, FAIL, 4)),
        (392, 0, 1, (MEMORY, WARN, 6)),
        (390, 59, 60, (MEMORY, FAIL, 7)),
        (391, 15, 16, (MEMORY, FAIL, 8)),
        (230, 31, 95, (ALL, FAIL, 81)),
        (241, 0, 1000, (THERMAL, WARN, 10)),
        (240, 0, 1000, (POWER, WARN, 12)),
        (155, 2.0**47 + 2, 2.0**47, (POWER, WARN, 11)),
        (409, 0, 100, (NVLINK, WARN, 13)),
        (419, 0, 6000, (NVLINK, FAIL, 70)),
        (439, 0, 1, (NVLINK, FAIL, 71)),
        (1206, 0, 1, (NVLINK, FAIL, 71)),
        (1217, 10 << 8 | 13, 11 << 8 | 13, (NVLINK, FAIL, dcgm_errors.DCGM_FR_NVLINK_EFFECTIVE_BER_THRESHOLD)),
        (170, 3, 4, (NVLINK, FAIL, dcgm_errors.DCGM_FR_FABRIC_PROBE_STATE)),
        (1507, 0, 1, (MEMORY, FAIL, 52)),
        (84, 1, 0, (INFOROM, WARN, 9)),
        (1523, 0, 3, (DRIVER, WARN, dcgm_errors.DCGM_FR_GPU_RECOVERY_DRAIN_P2P)),
    ],
)
def test_injected_values_stand_in_for_the_drivers(sim, field_id, harmless, harmful, expected):
    handle, group = watched()
    for link_field, value in ((237, 5), (238, 16)):
        inject(handle, link_field, value, 0)
    inject(handle, field_id, type(harmless)(), now_us() - 20 * SECOND)
    inject(handle, field_id, harmless, now_us() - 10 * SECOND)
    assert incidents(group) == []
    inject(handle, field_id, harmful, now_us() - 5 * SECOND)
    assert incidents(group) == [(0, *expected)]


def test_every_fault_is_listed_and_old_ones_are_not(sim):
    handle, group = watched(MEMORY)
    inject(handle, 230, 48, now_us() - 61 * SECOND)
    inject(handle, 311, 1, now_us() - 61 * SECOND)
    assert incidents(group) == []
    for field_id, value in ((395, 1), (396, 1), (230, 94)):
        inject(handle, field_id, value, 0)
    codes = [80, 85, dcgm_errors.DCGM_FR_CONTAINED_ERROR]
    assert [(system, code) for _, system, _, code in incidents(group)] == [(MEMORY, code) for code in codes]


def test_the_watch_follows_its_group_and_an_instance_has_its_cards_health(sim):
    sim.load("h100", {"model": "h200-mig", "field": [{"id": 4, "value": 1}]})
    group = pydcgm.DcgmHandle().GetSystem().GetEmptyGroup("mine")
    group.health.Set(MEMORY, 5 * SECOND, 60)
    assert incidents(group) == []
    group.AddEntity(4, 9)
    assert incidents(group) == [(1, MEMORY, FAIL, 4)]
    group.health.Set(0)
    assert incidents(group) == []
    group.Delete()
    with pytest.raises(dcgm_structs.DCGMError_NotConfigured):
        group.health.Get()
