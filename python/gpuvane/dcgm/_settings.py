"""The functions of `dcgm_agent` that read a GPU's configuration, and the refusals of those that would act on a GPU."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NoReturn

from . import dcgm_fields, dcgm_structs, dcgmvalue
from ._connection import Connection, Handle
from ._engine import known_values
from .dcgm_structs import DCGMError


def refusal(what: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise DCGMError(dcgm_structs.DCGM_ST_NOT_SUPPORTED, f"gpuvane {what}")

    return refuse


refuse_settings = refusal("only reads, and changes no setting")
refuse_policies = refusal("has no policies; poll group.health.Check() instead")
refuse_diagnostics = refusal("runs no diagnostics; group.health.Check() reads what the driver knows")
refuse_topology = refusal("does not read how GPUs, links and CPUs are connected")


def whole_number(values: dict[int, Any], field_id: int) -> int:
    """For a 32-bit member."""
    return round(float(values.get(field_id, dcgmvalue.DCGM_INT32_NOT_SUPPORTED)))


def dcgmConfigGet(
    dcgm_handle: Handle, group_id: Handle, reqCfgType: int, count: int, status_handle: Handle | None = None
) -> Any:
    """An array with each GPU's configuration. The target is all blank, since nothing can have been set."""
    gpu_ids = Connection.of(dcgm_handle).group(group_id).gpu_ids
    if reqCfgType not in (dcgm_structs.DCGM_CONFIG_TARGET_STATE, dcgm_structs.DCGM_CONFIG_CURRENT_STATE):
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, "a configuration is either the current or the target state")
    if not 0 < len(gpu_ids) <= count:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"the group has {len(gpu_ids)} GPUs, and the count is {count}")
    field_ids = [
        dcgm_fields.DCGM_FI_DEV_ECC_CURRENT,
        dcgm_fields.DCGM_FI_DEV_COMPUTE_MODE,
        dcgm_fields.DCGM_FI_DEV_APP_MEM_CLOCK,
        dcgm_fields.DCGM_FI_DEV_APP_SM_CLOCK,
        dcgm_fields.DCGM_FI_DEV_POWER_MGMT_LIMIT,
    ]
    configs = (dcgm_structs.c_dcgmDeviceConfig_v2 * count)()
    for config, gpu_id in zip(configs, gpu_ids, strict=False):
        numbers = [dcgmvalue.DCGM_INT32_BLANK] * len(field_ids)
        if reqCfgType == dcgm_structs.DCGM_CONFIG_CURRENT_STATE:
            values = known_values(gpu_id, field_ids)
            numbers = [whole_number(values, field_id) for field_id in field_ids]
        config.version, config.gpuId = dcgm_structs.dcgmDeviceConfig_version2, gpu_id
        clocks, limit = config.mPerfState.targetClocks, config.mPowerLimit
        config.mEccMode, config.mComputeMode, clocks.memClock, clocks.smClock, limit.val = numbers
        config.mPerfState.syncBoost = dcgmvalue.DCGM_INT32_NOT_SUPPORTED
        config.mWorkloadPowerProfiles[:] = [dcgmvalue.DCGM_INT32_BLANK] * len(config.mWorkloadPowerProfiles)
    return configs


# A status lists the GPUs on which a change failed. It stays empty here, as every change is refused outright.


def dcgmStatusCreate() -> c_void_p:
    return c_void_p(1)


def dcgmStatusGetCount(status_handle: Handle) -> int:
    return 0


def dcgmStatusPopError(status_handle: Handle) -> None:
    return None


def dcgmStatusClear(status_handle: Handle) -> int:
    return 0


dcgmStatusDestroy = dcgmStatusClear
