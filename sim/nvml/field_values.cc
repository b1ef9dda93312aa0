// nvmlDeviceGetFieldValues, and the calls for counters that are also fields.

#include "nvml/field_values.h"

#include <array>
#include <climits>
#include <span>

#include "model/rates.h"
#include "nvml/call.h"

using namespace sim;

namespace {

// The driver was loaded long ago: long enough for the count of millijoules to need more than 32 bits.
constexpr double kEnergyAtStartJ = 5e6;

std::optional<double> if_present(bool present, double value) { return present ? std::optional(value) : std::nullopt; }

std::optional<double> modelled_value(const Gpu& gpu, unsigned id) {
  const Card& card = gpu.card();
  switch (id) {
    case NVML_FI_DEV_ECC_CURRENT:
      return if_present(card.ecc, 1);
    case NVML_FI_DEV_ECC_SBE_VOL_TOTAL:
    case NVML_FI_DEV_ECC_DBE_VOL_TOTAL:
    case NVML_FI_DEV_ECC_SBE_AGG_TOTAL:
    case NVML_FI_DEV_ECC_DBE_AGG_TOTAL:
      return if_present(card.ecc, 0);
    case NVML_FI_DEV_ECC_SBE_VOL_DEV:
      return field_value(gpu, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
    case NVML_FI_DEV_ECC_DBE_VOL_DEV:
      return field_value(gpu, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
    case NVML_FI_DEV_ECC_SBE_AGG_DEV:
      return field_value(gpu, NVML_FI_DEV_ECC_SBE_AGG_TOTAL);
    case NVML_FI_DEV_ECC_DBE_AGG_DEV:
      return field_value(gpu, NVML_FI_DEV_ECC_DBE_AGG_TOTAL);
    case NVML_FI_DEV_REMAPPED_COR:
    case NVML_FI_DEV_REMAPPED_UNC:
    case NVML_FI_DEV_REMAPPED_PENDING:
    case NVML_FI_DEV_REMAPPED_FAILURE:
      return if_present(card.remaps_rows, 0);
    case NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL:
    case NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL:
    case NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL:
    case NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL:
      return if_present(card.nvlinks > 0, 0);
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
      return card.nvlinks;
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX:
      return if_present(card.nvlinks > 0, gpu.activity().whole.busy_s * kNvlinkTxMibPerS * 1024);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
      return if_present(card.nvlinks > 0, gpu.activity().whole.busy_s * kNvlinkRxMibPerS * 1024);
    case NVML_FI_DEV_PERF_POLICY_POWER:
      return gpu.activity().power_capped_s * 1e9;
    case NVML_FI_DEV_PERF_POLICY_THERMAL:
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN:
      return gpu.activity().too_hot_s * 1e9;
    case NVML_FI_DEV_PERF_POLICY_SYNC_BOOST:
    case NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT:
    case NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION:
    case NVML_FI_DEV_PERF_POLICY_RELIABILITY:
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN:
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN:
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION:
    case NVML_FI_DEV_PCIE_REPLAY_COUNTER:
    case NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS:
      return 0;
    case NVML_FI_DEV_MEMORY_TEMP:
      if (!card.memory_temperature_c) return std::nullopt;
      return card.memory_temperature_c->in_proportion(gpu.load());
    case NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION:
    case NVML_FI_DEV_ENERGY:
      return ((Driver::get()->reloads() == 0 ? kEnergyAtStartJ : 0) + gpu.readings().energy_j) * 1000;
    case NVML_FI_DEV_POWER_AVERAGE:
      return if_present(card.architecture >= NVML_DEVICE_ARCH_AMPERE, gpu.readings().average_power_w * 1000);
    case NVML_FI_DEV_POWER_INSTANT:
      return gpu.readings().instant_power_w * 1000;
    case NVML_FI_DEV_POWER_CURRENT_LIMIT:
      return if_present(card.power_limit_w.has_value(), card.power_limit_w.value_or(0) * 1000);
    default:
      return std::nullopt;
  }
}

// Ids are handed out in order, so an old driver knows none after its last.
bool driver_knows(unsigned id) {
  if (id >= NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN) return driver_branch() >= 575;
  if (id >= NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) return driver_branch() >= 570;
  return id < NVML_FI_DEV_POWER_AVERAGE || driver_branch() >= 530;
}

bool is_narrow(unsigned id) {
  return id == NVML_FI_DEV_MEMORY_TEMP || id == NVML_FI_DEV_NVLINK_LINK_COUNT ||
         id == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION ||
         (id >= NVML_FI_DEV_RETIRED_SBE && id <= NVML_FI_DEV_RETIRED_PENDING) ||
         (id >= NVML_FI_DEV_REMAPPED_COR && id <= NVML_FI_DEV_REMAPPED_FAILURE) ||
         (id >= NVML_FI_DEV_POWER_AVERAGE && id <= NVML_FI_DEV_POWER_CURRENT_LIMIT);
}

// NVML's bug 2009232, as DCGM describes it: with ECC off, its counts are zeros that pass for success.
bool is_left_unfilled(const Gpu& gpu, unsigned id) {
  return id > NVML_FI_DEV_ECC_PENDING && id <= NVML_FI_DEV_RETIRED_PENDING &&
         field_value(gpu, NVML_FI_DEV_ECC_CURRENT) == 0U;
}

nvmlReturn_t fill_entry(Function function, const Gpu& gpu, nvmlFieldValue_t& entry) {
  const unsigned id = entry.fieldId;
  for (const Fault& fault : Driver::get()->scenario().faults) {
    if (fault.field == id && fault.strikes(function, gpu.spec().index, Driver::get()->age())) return fault.code;
  }
  if (!driver_knows(id)) return NVML_ERROR_NOT_SUPPORTED;
  auto value = field_value(gpu, id);
  if (!value) return NVML_ERROR_NOT_SUPPORTED;

  const bool per_link = id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX || id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX;
  if (per_link && entry.scopeId != UINT_MAX) {
    if (entry.scopeId >= gpu.card().nvlinks) return NVML_ERROR_INVALID_ARGUMENT;
    *value /= gpu.card().nvlinks;
  }
  const bool is_power = id == NVML_FI_DEV_POWER_AVERAGE || id == NVML_FI_DEV_POWER_INSTANT;
  if (is_power && entry.scopeId != NVML_POWER_SCOPE_GPU) return NVML_ERROR_NOT_SUPPORTED;

  if (is_narrow(id)) {
    entry.valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    entry.value.uiVal = static_cast<unsigned>(*value);
  } else {
    entry.valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    entry.value.ullVal = *value;
  }
  // R545 forgets to set the type.
  if (id == NVML_FI_DEV_MEMORY_TEMP && driver_branch() == 545) entry.valueType = NVML_VALUE_TYPE_DOUBLE;
  return NVML_SUCCESS;
}

// The fields that count one location's ECC errors: corrected and uncorrected since the driver was loaded, and then both
// for the card's life. No field has the id 0.
std::array<unsigned, 4> ecc_fields_of(nvmlMemoryLocation_t location) {
  switch (location) {
    case NVML_MEMORY_LOCATION_L1_CACHE:
      return {NVML_FI_DEV_ECC_SBE_VOL_L1, NVML_FI_DEV_ECC_DBE_VOL_L1, NVML_FI_DEV_ECC_SBE_AGG_L1,
              NVML_FI_DEV_ECC_DBE_AGG_L1};
    case NVML_MEMORY_LOCATION_L2_CACHE:
      return {NVML_FI_DEV_ECC_SBE_VOL_L2, NVML_FI_DEV_ECC_DBE_VOL_L2, NVML_FI_DEV_ECC_SBE_AGG_L2,
              NVML_FI_DEV_ECC_DBE_AGG_L2};
    case NVML_MEMORY_LOCATION_DRAM:
      return {NVML_FI_DEV_ECC_SBE_VOL_DEV, NVML_FI_DEV_ECC_DBE_VOL_DEV, NVML_FI_DEV_ECC_SBE_AGG_DEV,
              NVML_FI_DEV_ECC_DBE_AGG_DEV};
    case NVML_MEMORY_LOCATION_REGISTER_FILE:
      return {NVML_FI_DEV_ECC_SBE_VOL_REG, NVML_FI_DEV_ECC_DBE_VOL_REG, NVML_FI_DEV_ECC_SBE_AGG_REG,
              NVML_FI_DEV_ECC_DBE_AGG_REG};
    case NVML_MEMORY_LOCATION_TEXTURE_MEMORY:
      return {NVML_FI_DEV_ECC_SBE_VOL_TEX, NVML_FI_DEV_ECC_DBE_VOL_TEX, NVML_FI_DEV_ECC_SBE_AGG_TEX,
              NVML_FI_DEV_ECC_DBE_AGG_TEX};
    case NVML_MEMORY_LOCATION_CBU:
      return {0, NVML_FI_DEV_ECC_DBE_VOL_CBU, 0, NVML_FI_DEV_ECC_DBE_AGG_CBU};
    default:
      return {};
  }
}

}  // namespace

std::optional<unsigned long long> sim::field_value(const Gpu& gpu, unsigned id) {
  if (const auto set = gpu.spec().fields.find(id); set != gpu.spec().fields.end()) return set->second;
  const auto modelled = modelled_value(gpu, id);
  if (!modelled) return std::nullopt;
  return std::llround(*modelled);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
  const Function function = __func__;
  return on_gpu(function, device, [&](const Gpu& gpu) {
    if (values == nullptr || count <= 0) return NVML_ERROR_INVALID_ARGUMENT;
    for (nvmlFieldValue_t& entry : std::span(values, count)) {
      if (is_left_unfilled(gpu, entry.fieldId)) {
        entry = {.fieldId = entry.fieldId};
        continue;
      }
      entry.timestamp = static_cast<long long>(wall_clock_us());
      entry.latencyUsec = 0;
      entry.nvmlReturn = fill_entry(function, gpu, entry);
    }
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                         unsigned long long* count) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    const bool corrected = type == NVML_MEMORY_ERROR_TYPE_CORRECTED;
    const unsigned since_load = corrected ? NVML_FI_DEV_ECC_SBE_VOL_TOTAL : NVML_FI_DEV_ECC_DBE_VOL_TOTAL;
    const unsigned lifetime = corrected ? NVML_FI_DEV_ECC_SBE_AGG_TOTAL : NVML_FI_DEV_ECC_DBE_AGG_TOTAL;
    return give(count, field_value(gpu, counter == NVML_VOLATILE_ECC ? since_load : lifetime));
  });
}

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                             nvmlEccCounterType_t counter, nvmlMemoryLocation_t location,
                                             unsigned long long* count) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (field_value(gpu, NVML_FI_DEV_ECC_CURRENT) != 1U) return NVML_ERROR_NOT_SUPPORTED;
    const unsigned which = (counter == NVML_VOLATILE_ECC ? 0 : 2) + (type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? 0 : 1);
    if (location != NVML_MEMORY_LOCATION_SRAM) return give(count, field_value(gpu, ecc_fields_of(location)[which]));
    // SRAM has no field. It gets the errors that are not in DRAM, and the totals' ids are in the same order.
    const auto total = field_value(gpu, NVML_FI_DEV_ECC_SBE_VOL_TOTAL + which).value_or(0);
    const auto in_dram = field_value(gpu, ecc_fields_of(NVML_MEMORY_LOCATION_DRAM)[which]).value_or(0);
    return give(count, total - std::min(total, in_dram));
  });
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* correctable, unsigned* uncorrectable,
                                       unsigned* pending, unsigned* failed) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give_all(std::pair(correctable, field_value(gpu, NVML_FI_DEV_REMAPPED_COR)),
                    std::pair(uncorrectable, field_value(gpu, NVML_FI_DEV_REMAPPED_UNC)),
                    std::pair(pending, field_value(gpu, NVML_FI_DEV_REMAPPED_PENDING)),
                    std::pair(failed, field_value(gpu, NVML_FI_DEV_REMAPPED_FAILURE)));
  });
}

nvmlReturn_t nvmlDeviceGetRetiredPages(nvmlDevice_t device, nvmlPageRetirementCause_t cause, unsigned* count,
                                       unsigned long long* addresses) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    const bool double_bit = cause == NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR;
    const auto pages = field_value(gpu, double_bit ? NVML_FI_DEV_RETIRED_DBE : NVML_FI_DEV_RETIRED_SBE);
    if (!pages) return NVML_ERROR_NOT_SUPPORTED;
    return give_list(addresses, count, *pages, [](std::size_t page) { return (page + 1) << 16; });
  });
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(nvmlDevice_t device, nvmlEnableState_t* pending) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(pending, field_value(gpu, NVML_FI_DEV_RETIRED_PENDING)); });
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* count) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(count, field_value(gpu, NVML_FI_DEV_PCIE_REPLAY_COUNTER)); });
}

nvmlReturn_t nvmlDeviceGetViolationStatus(nvmlDevice_t device, nvmlPerfPolicyType_t policy, nvmlViolationTime_t* time) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (policy > NVML_PERF_POLICY_RELIABILITY) return NVML_ERROR_NOT_SUPPORTED;
    // These six policies and their fields are in the same order.
    return give(time, nvmlViolationTime_t{wall_clock_us(), *field_value(gpu, NVML_FI_DEV_PERF_POLICY_POWER + policy)});
  });
}
