#include "backends/nvml/metrics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"

namespace gpuvane::nvml {
namespace {

constexpr double kMilli = 1e3;
constexpr double kNano = 1e9;
constexpr double kKibPerMib = 1024;

Value divided(Value value, double divisor) { return value.number() ? Value::known(*value.number() / divisor) : value; }

// Returns `newer`, unless the driver does not support that call. It then makes the older form of the call.
template <typename Older>
Value or_older(Value newer, Older older) {
  return newer.status() == Status::not_supported ? older() : newer;
}

Value read_temperature(ReadSession& session) {
  Temperature temperature;
  const Return code = session.api.nvmlDeviceGetTemperatureV(session.gpu, &temperature);
  return or_older(session.value(code, temperature.celsius),
                  [&] { return session.read(session.api.nvmlDeviceGetTemperature, kCoreSensor); });
}

Value read_temperature_margin(ReadSession& session) {
  TemperatureMargin margin;
  const Return code = session.api.nvmlDeviceGetMarginTemperature(session.gpu, &margin);
  return session.value(code, margin.celsius);
}

Value read_codec_load(ReadSession& session, const Function<Return(Handle, unsigned*, unsigned*)>& function) {
  unsigned percent = 0;
  unsigned period_us = 0;
  const Return code = function(session.gpu, &percent, &period_us);
  return session.value(code, percent);
}

Value read_mig_mode(ReadSession& session) {
  unsigned current = 0;
  unsigned pending = 0;
  const Return code = session.api.nvmlDeviceGetMigMode(session.gpu, &current, &pending);
  return session.value(code, current);
}

Value read_bar1(ReadSession& session, U64 Bar1Memory::* part) {
  Bar1Memory memory{};
  const Return code = session.api.nvmlDeviceGetBAR1MemoryInfo(session.gpu, &memory);
  return session.value(code, whole_mib(memory.*part));
}

// Gives 1 if any vGPU feature is licensed. A card that needs no licence lists none, so it gives 0.
Value read_licence(ReadSession& session) {
  LicensableFeatures list{};
  const Return code = session.api.nvmlDeviceGetGridLicensableFeatures_v4(session.gpu, &list);
  const auto listed = std::span(list.features).first(std::min<std::size_t>(list.count, list.features.size()));
  const bool is_licensed = list.is_supported != 0 && std::ranges::any_of(listed, &LicensableFeature::is_licensed);
  return session.value(code, is_licensed ? 1 : 0);
}

struct LocatedErrors {
  Field field;
  EccKind kind;
  EccSpan span;
  EccLocation location;
};

constexpr auto kLocatedErrors = std::to_array<LocatedErrors>({
    {Field::ecc_corrected_dram, EccKind::corrected, EccSpan::since_load, EccLocation::dram},
    {Field::ecc_uncorrected_dram, EccKind::uncorrected, EccSpan::since_load, EccLocation::dram},
    {Field::ecc_lifetime_corrected_dram, EccKind::corrected, EccSpan::lifetime, EccLocation::dram},
    {Field::ecc_lifetime_uncorrected_dram, EccKind::uncorrected, EccSpan::lifetime, EccLocation::dram},
    {Field::ecc_corrected_sram, EccKind::corrected, EccSpan::since_load, EccLocation::sram},
    {Field::ecc_uncorrected_sram, EccKind::uncorrected, EccSpan::since_load, EccLocation::sram},
    {Field::ecc_lifetime_corrected_sram, EccKind::corrected, EccSpan::lifetime, EccLocation::sram},
    {Field::ecc_lifetime_uncorrected_sram, EccKind::uncorrected, EccSpan::lifetime, EccLocation::sram},
    {Field::ecc_corrected_l1, EccKind::corrected, EccSpan::since_load, EccLocation::l1_cache},
    {Field::ecc_uncorrected_l1, EccKind::uncorrected, EccSpan::since_load, EccLocation::l1_cache},
    {Field::ecc_lifetime_corrected_l1, EccKind::corrected, EccSpan::lifetime, EccLocation::l1_cache},
    {Field::ecc_lifetime_uncorrected_l1, EccKind::uncorrected, EccSpan::lifetime, EccLocation::l1_cache},
    {Field::ecc_corrected_l2, EccKind::corrected, EccSpan::since_load, EccLocation::l2_cache},
    {Field::ecc_uncorrected_l2, EccKind::uncorrected, EccSpan::since_load, EccLocation::l2_cache},
    {Field::ecc_lifetime_corrected_l2, EccKind::corrected, EccSpan::lifetime, EccLocation::l2_cache},
    {Field::ecc_lifetime_uncorrected_l2, EccKind::uncorrected, EccSpan::lifetime, EccLocation::l2_cache},
    {Field::ecc_corrected_register, EccKind::corrected, EccSpan::since_load, EccLocation::register_file},
    {Field::ecc_uncorrected_register, EccKind::uncorrected, EccSpan::since_load, EccLocation::register_file},
    {Field::ecc_lifetime_corrected_register, EccKind::corrected, EccSpan::lifetime, EccLocation::register_file},
    {Field::ecc_lifetime_uncorrected_register, EccKind::uncorrected, EccSpan::lifetime, EccLocation::register_file},
    {Field::ecc_corrected_texture, EccKind::corrected, EccSpan::since_load, EccLocation::texture_memory},
    {Field::ecc_uncorrected_texture, EccKind::uncorrected, EccSpan::since_load, EccLocation::texture_memory},
    {Field::ecc_lifetime_corrected_texture, EccKind::corrected, EccSpan::lifetime, EccLocation::texture_memory},
    {Field::ecc_lifetime_uncorrected_texture, EccKind::uncorrected, EccSpan::lifetime, EccLocation::texture_memory},
    {Field::ecc_uncorrected_cbu, EccKind::uncorrected, EccSpan::since_load, EccLocation::cbu},
    {Field::ecc_lifetime_uncorrected_cbu, EccKind::uncorrected, EccSpan::lifetime, EccLocation::cbu},
});

// Returns nothing for any other field.
std::optional<Value> read_located_errors(ReadSession& session, Field field) {
  const auto row = std::ranges::find(kLocatedErrors, field, &LocatedErrors::field);
  if (row == kLocatedErrors.end()) return std::nullopt;
  return session.read<U64>(session.api.nvmlDeviceGetMemoryErrorCounter, row->kind, row->span, row->location);
}

// Returns nothing if the field has no NVML call of its own.
std::optional<Value> read_by_call(ReadSession& session, Field field) {
  const Api& api = session.api;
  switch (field) {
    case Field::temperature_c:
      return read_temperature(session);
    case Field::temperature_margin_c:
      return read_temperature_margin(session);
    case Field::power_w:
      return divided(session.read(api.nvmlDeviceGetPowerUsage), kMilli);
    case Field::power_limit_w:
      return divided(or_older(session.read(api.nvmlDeviceGetEnforcedPowerLimit),
                              [&] { return session.read(api.nvmlDeviceGetPowerManagementLimit); }),
                     kMilli);
    case Field::energy_j:
      return divided(session.read<U64>(api.nvmlDeviceGetTotalEnergyConsumption), kMilli);
    case Field::clock_mhz:
      return session.read(api.nvmlDeviceGetClockInfo, ClockType::sm);
    case Field::memory_clock_mhz:
      return session.read(api.nvmlDeviceGetClockInfo, ClockType::memory);
    case Field::video_clock_mhz:
      return session.read(api.nvmlDeviceGetClockInfo, ClockType::video);
    case Field::max_clock_mhz:
      return session.read(api.nvmlDeviceGetMaxClockInfo, ClockType::sm);
    case Field::max_memory_clock_mhz:
      return session.read(api.nvmlDeviceGetMaxClockInfo, ClockType::memory);
    case Field::performance_state: {
      const Value state = session.read(api.nvmlDeviceGetPerformanceState);
      return state.number() == kUnknownPerformanceState ? Value::unknown(Status::no_data) : state;
    }
    case Field::throttle_reasons:
      return or_older(session.read<U64>(api.nvmlDeviceGetCurrentClocksEventReasons),
                      [&] { return session.read<U64>(api.nvmlDeviceGetCurrentClocksThrottleReasons); });
    case Field::fan_percent:
      return session.read(api.nvmlDeviceGetFanSpeed);
    case Field::encoder_percent:
      return read_codec_load(session, api.nvmlDeviceGetEncoderUtilization);
    case Field::decoder_percent:
      return read_codec_load(session, api.nvmlDeviceGetDecoderUtilization);
    case Field::pcie_tx_mib_per_s:
      return divided(session.read(api.nvmlDeviceGetPcieThroughput, PcieCounter::tx), kKibPerMib);
    case Field::pcie_rx_mib_per_s:
      return divided(session.read(api.nvmlDeviceGetPcieThroughput, PcieCounter::rx), kKibPerMib);
    case Field::pcie_generation:
      return session.read(api.nvmlDeviceGetCurrPcieLinkGeneration);
    case Field::pcie_lanes:
      return session.read(api.nvmlDeviceGetCurrPcieLinkWidth);
    case Field::pcie_max_generation:
      return session.read(api.nvmlDeviceGetMaxPcieLinkGeneration);
    case Field::pcie_max_lanes:
      return session.read(api.nvmlDeviceGetMaxPcieLinkWidth);
    case Field::compute_mode:
      return session.read(api.nvmlDeviceGetComputeMode);
    case Field::persistence_mode:
      return session.read(api.nvmlDeviceGetPersistenceMode);
    case Field::mig_mode:
      return read_mig_mode(session);
    case Field::vgpu_licensed:
      return read_licence(session);
    case Field::bar1_total_mib:
      return read_bar1(session, &Bar1Memory::total);
    case Field::bar1_used_mib:
      return read_bar1(session, &Bar1Memory::used);
    case Field::slowdown_temperature_c:
      return session.read(api.nvmlDeviceGetTemperatureThreshold, Threshold::slowdown);
    case Field::shutdown_temperature_c:
      return session.read(api.nvmlDeviceGetTemperatureThreshold, Threshold::shutdown);
    case Field::requested_power_limit_w:
      return divided(session.read(api.nvmlDeviceGetPowerManagementLimit), kMilli);
    case Field::default_power_limit_w:
      return divided(session.read(api.nvmlDeviceGetPowerManagementDefaultLimit), kMilli);
    case Field::display_active:
      return session.read(api.nvmlDeviceGetDisplayActive);
    default:
      return read_located_errors(session, field);
  }
}

struct BatchedField {
  Field field;
  FieldId id;
  double divisor = 1;
  unsigned scope = 0;
};

constexpr auto kBatchedFields = std::to_array<BatchedField>({
    {Field::memory_temperature_c, FieldId::memory_temperature},
    {Field::power_instant_w, FieldId::power_instant, kMilli},
    {Field::pcie_replays, FieldId::pcie_replays},
    {Field::pcie_correctable_errors, FieldId::pcie_correctable_errors},
    {Field::ecc_mode, FieldId::ecc_mode},
    {Field::nvlink_tx_mib, FieldId::nvlink_tx, kKibPerMib, kAllLinks},
    {Field::nvlink_rx_mib, FieldId::nvlink_rx, kKibPerMib, kAllLinks},
    {Field::nvlink_flit_errors, FieldId::nvlink_flit_errors},
    {Field::nvlink_data_errors, FieldId::nvlink_data_errors},
    {Field::nvlink_replay_errors, FieldId::nvlink_replay_errors},
    {Field::nvlink_recovery_errors, FieldId::nvlink_recovery_errors},
    {Field::ecc_corrected_errors, FieldId::ecc_sbe_volatile},
    {Field::ecc_uncorrected_errors, FieldId::ecc_dbe_volatile},
    {Field::ecc_lifetime_corrected_errors, FieldId::ecc_sbe_aggregate},
    {Field::ecc_lifetime_uncorrected_errors, FieldId::ecc_dbe_aggregate},
    {Field::retired_pages_single_bit, FieldId::retired_sbe},
    {Field::retired_pages_double_bit, FieldId::retired_dbe},
    {Field::retired_pages_pending, FieldId::retired_pending},
    {Field::remapped_rows_correctable, FieldId::remapped_correctable},
    {Field::remapped_rows_uncorrectable, FieldId::remapped_uncorrectable},
    {Field::remapped_rows_pending, FieldId::remapped_pending},
    {Field::remapped_rows_failure, FieldId::remapped_failure},
    {Field::recovery_action, FieldId::recovery_action},
    {Field::power_violation_s, FieldId::policy_power, kNano},
    {Field::thermal_violation_s, FieldId::policy_thermal, kNano},
    {Field::sync_boost_violation_s, FieldId::policy_sync_boost, kNano},
    {Field::board_limit_violation_s, FieldId::policy_board_limit, kNano},
    {Field::low_utilization_violation_s, FieldId::policy_low_utilization, kNano},
    {Field::reliability_violation_s, FieldId::policy_reliability, kNano},
});

double number_in(const FieldValue& entry) {
  static_assert(std::endian::native == std::endian::little, "narrow members of the union are its low bits");
  switch (entry.type) {
    case ValueType::f64: {
      // Some drivers leave the type at 0 (double) for an integer, whose bits then read as a subnormal number.
      const auto number = std::bit_cast<double>(entry.bits);
      return std::isnormal(number) ? number : static_cast<double>(entry.bits);
    }
    case ValueType::u32:
      return static_cast<std::uint32_t>(entry.bits);
    case ValueType::i32:
      return static_cast<std::int32_t>(entry.bits);
    case ValueType::u16:
      return static_cast<std::uint16_t>(entry.bits);
    case ValueType::i64:
      return static_cast<double>(static_cast<std::int64_t>(entry.bits));
    case ValueType::ulong:
    case ValueType::u64:
      break;
  }
  return static_cast<double>(entry.bits);
}

Return result_of(const FieldValue& entry) {
  // The ids and scopes that we pass are constants, so "invalid argument" means that this driver or card lacks the
  // field.
  if (entry.result == Return::invalid_argument) return Return::not_supported;
  // With ECC off, some drivers leave the ECC and retired-page entries unfilled. The only sign is a timestamp of 0.
  const bool is_unfilled = entry.time_us == 0 && (entry.result == Return::success || entry.result == Return::no_data);
  if (is_unfilled && entry.id <= FieldId::retired_pending) return Return::not_supported;
  return entry.result;
}

void read_batched_fields(ReadSession& session, const FieldSet& wanted, Metrics& metrics) {
  std::vector<FieldValue> entries;
  for (const BatchedField& row : kBatchedFields) {
    if (wanted.contains(row.field)) entries.push_back({.id = row.id, .scope = row.scope, .result = Return::no_data});
  }
  if (entries.empty()) return;

  // Each entry has its own result, which can be a failure even when the call succeeds.
  const Return code =
      session.api.nvmlDeviceGetFieldValues(session.gpu, static_cast<int>(entries.size()), entries.data());
  auto entry = entries.begin();
  for (const BatchedField& row : kBatchedFields) {
    if (!wanted.contains(row.field)) continue;
    metrics.set(row.field,
                session.value(code == Return::success ? result_of(*entry) : code, number_in(*entry) / row.divisor));
    ++entry;
  }
}

void read_utilization(ReadSession& session, Metrics& metrics) {
  Utilization rates{};
  const Return code = session.api.nvmlDeviceGetUtilizationRates(session.gpu, &rates);
  metrics.set(Field::utilization_percent, session.value(code, rates.gpu));
  metrics.set(Field::memory_busy_percent, session.value(code, rates.memory));
}

void read_power_range(ReadSession& session, Metrics& metrics) {
  unsigned least_mw = 0;
  unsigned most_mw = 0;
  const Return code = session.api.nvmlDeviceGetPowerManagementLimitConstraints(session.gpu, &least_mw, &most_mw);
  metrics.set(Field::min_power_limit_w, session.value(code, least_mw / kMilli));
  metrics.set(Field::max_power_limit_w, session.value(code, most_mw / kMilli));
}

void read_encoder_statistics(ReadSession& session, Metrics& metrics) {
  unsigned sessions = 0;
  unsigned fps = 0;
  unsigned latency_us = 0;
  const Return code = session.api.nvmlDeviceGetEncoderStats(session.gpu, &sessions, &fps, &latency_us);
  metrics.set(Field::encoder_sessions, session.value(code, sessions));
  metrics.set(Field::encoder_fps, session.value(code, fps));
  metrics.set(Field::encoder_latency_us, session.value(code, latency_us));
}

// A call that gives several fields at once.
struct SharedCall {
  FieldSet fields;
  void (*read)(ReadSession&, Metrics&);
};

constexpr auto kSharedCalls = std::to_array<SharedCall>({
    {{Field::utilization_percent, Field::memory_busy_percent}, read_utilization},
    {{Field::min_power_limit_w, Field::max_power_limit_w}, read_power_range},
    {{Field::encoder_sessions, Field::encoder_fps, Field::encoder_latency_us}, read_encoder_statistics},
});

}  // namespace

double whole_mib(U64 bytes) { return std::ceil(static_cast<double>(bytes) / kBytesPerMib); }

void read_memory(ReadSession& session, Handle device, Metrics& metrics) {
  MemoryV2 memory;
  Status status = session.check(session.api.nvmlDeviceGetMemoryInfo_v2(device, &memory));
  Status used_status = Status::ok;
  const bool has_reserve = status == Status::ok;
  if (status == Status::not_supported) {
    Memory old{};
    status = session.check(session.api.nvmlDeviceGetMemoryInfo(device, &old));
    memory = {.total = old.total, .free = old.free, .used = old.used};
    // R510 introduced the newer call, and since then nvidia-smi leaves the driver's reserve out of used memory. The
    // older call includes the reserve, so on such a driver its figure is only an estimate of nvidia-smi's.
    if (session.api.nvmlDeviceGetMemoryInfo_v2.address != nullptr) used_status = Status::estimated;
  }
  if (status == Status::ok && (memory.total == 0 || memory.total == kNotAvailable)) status = Status::not_supported;
  if (status != Status::ok) return metrics.set_unknown(kMemoryFields, status);

  metrics.set(Field::memory_total_mib, Value::known(whole_mib(memory.total)));
  metrics.set(Field::memory_used_mib, Value::known(whole_mib(memory.used), used_status));
  metrics.set(Field::memory_free_mib, Value::known(whole_mib(memory.free)));
  metrics.set(Field::memory_reserved_mib,
              has_reserve ? Value::known(whole_mib(memory.reserved)) : Value::unknown(Status::not_supported));
}

void read_plain_fields(ReadSession& session, const FieldSet& wanted, Metrics& metrics) {
  for (const SharedCall& call : kSharedCalls) {
    if (!session.lost() && !(wanted & call.fields).empty()) call.read(session, metrics);
  }
  for (const Field field : wanted) {
    if (session.lost()) return;
    if (const auto value = read_by_call(session, field)) metrics.set(field, *value);
  }
  read_batched_fields(session, wanted, metrics);
}

}  // namespace gpuvane::nvml
