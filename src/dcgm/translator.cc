#include "dcgm/translator.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/units.h"
#include "model/vendor.h"

namespace gpuvane::dcgm {
namespace {

// The fields that are not simply a metric times a scale.
enum Id {
  unread = 0,
  driver_version = 1,
  nvml_version = 2,
  device_count = 4,
  cuda_version = 5,
  name = 50,
  brand = 51,
  nvml_index = 52,
  serial = 53,
  uuid = 54,
  minor_number = 55,
  pci_bus_id = 57,
  pci_id = 58,
  pci_subsystem_id = 59,
  compute_capability = 63,
  compute_mode = 65,
  visible_devices = 68,
  vbios_version = 85,
  graphics_pids = 220,
  compute_pids = 221,
  memory_used_ratio = 254,
  nvlink_throughput = 449,
};

Reading make_text(std::string_view text) { return std::make_shared<const std::string>(text); }

// DCGM encodes why a value is missing as a small offset from the blank value of the field's type.
Reading blank(Type type, Status why) {
  if (why == Status::no_data || type == Type::binary) return NoData();
  constexpr std::array<std::string_view, 4> kTexts{"<<<NULL>>>", "", "<<<NOT_SUPPORTED>>>", "<<<NOT_PERM>>>"};
  const int offset = why == Status::not_supported ? 2 : why == Status::no_permission ? 3 : 0;
  if (type == Type::text) return make_text(kTexts[offset]);
  return type == Type::real ? Reading(kRealBlank + offset) : Reading(kIntegerBlank + offset);
}

Reading text_if_known(std::string_view text) {
  return text.empty() ? blank(Type::text, Status::not_supported) : make_text(text);
}

Reading integer_if_known(std::optional<std::int64_t> number) {
  return number ? Reading(*number) : blank(Type::integer, Status::not_supported);
}

Value used_ratio(const Metrics& metrics) {
  const auto used = metrics.number(Field::memory_used_mib);
  const auto total = metrics.number(Field::memory_total_mib);
  if (!used || !total) return metrics[used ? Field::memory_total_mib : Field::memory_used_mib];
  const double usable = *total - metrics.number(Field::memory_reserved_mib).value_or(0);
  return usable > 0 ? Value::known(*used / usable) : Value::unknown(Status::not_supported);
}

// DCGM keeps the major number above the lowest 16 bits: "8.9" becomes 0x80009.
std::optional<std::int64_t> pack_capability(std::string_view text) {
  const std::size_t dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto major_part = parse_integer<std::int64_t>(text.substr(0, dot));
  const auto minor_part = parse_integer<std::int64_t>(text.substr(dot + 1));
  if (!major_part || !minor_part) return std::nullopt;
  return *major_part << 16 | *minor_part;
}

// DCGM leaves out NVML's mode 1, which no driver has had since CUDA 8.
Value renumber_compute_mode(Value mode) { return mode.number() > 1 ? Value::known(*mode.number() - 1) : mode; }

}  // namespace

std::string long_bus_id(std::string pci) {
  constexpr std::size_t kLength = 16;
  if (!pci.empty() && pci.size() < kLength) pci.insert(0, kLength - pci.size(), '0');
  std::ranges::transform(pci, pci.begin(), [](unsigned char c) { return std::toupper(c); });
  return pci;
}

const FieldMeta& unread_field(Type type) {
  static constexpr auto kUnread = std::to_array<FieldMeta>(
      {{.type = Type::binary}, {.type = Type::real}, {.type = Type::integer}, {.type = Type::text}});
  return *std::ranges::find(kUnread, type, &FieldMeta::type);
}

Translator::Translator(const FieldMeta& field, std::size_t device_count)
    : field_(field), metric_(field.id == unread ? std::nullopt : field.metric()), device_count_(device_count) {}

void Translator::ask_for(Query& query) const {
  if (field_.id == unread) return;
  const auto add = [&](const FieldSet& fields) { query.fields = query.fields | fields; };
  if (metric_) {
    add({*metric_});
  } else if (field_.id == memory_used_ratio) {
    add({Field::memory_used_mib, Field::memory_total_mib, Field::memory_reserved_mib});
  } else if (field_.id == nvlink_throughput) {
    add({Field::nvlink_tx_mib, Field::nvlink_rx_mib});
  } else if (field_.type == Type::binary) {
    query.processes = true;
  } else {
    query.details = true;
  }
}

std::vector<Reading> Translator::translate(const DeviceSample& gpu) {
  switch (field_.id) {
    case unread:
      return {blank(field_.type, Status::not_supported)};
    case graphics_pids:
    case compute_pids:
      return processes(gpu);
    case kXidField:
      return xids(gpu);
    case compute_mode:
      return {number(renumber_compute_mode(gpu.metrics[*metric_]))};
    case memory_used_ratio:
      return {number(used_ratio(gpu.metrics))};
    case nvlink_throughput:
      return {number(nvlink_rate(gpu.metrics))};
    default:
      return {metric_ ? number(gpu.metrics[*metric_]) : identifier(*gpu.device)};
  }
}

Reading Translator::number(Value value) const {
  if (!value.number()) return blank(field_.type, value.status());
  // Dividing gives the double nearest to 0.57; multiplying by 0.01 does not.
  const double scaled = field_.scale < 1 ? *value.number() / (1 / field_.scale) : *value.number() * field_.scale;
  if (field_.type == Type::real) return scaled;
  // A driver's all-ones for "unknown" must not wrap around.
  if (!(std::abs(scaled) < 0x1p63)) return kIntegerBlank;
  return static_cast<std::int64_t>(std::llround(scaled));
}

Reading Translator::identifier(const Device& device) const {
  const bool is_nvidia = vendor_of(device).id == Vendor::nvidia;
  switch (field_.id) {
    case driver_version:
      return text_if_known(device.driver_version);
    case nvml_version:
      return text_if_known(device.details.library_version);
    case device_count:
      return integer_if_known(device_count_);
    case cuda_version:
      return integer_if_known(device.details.cuda_version);
    case name:
      return text_if_known(device.name);
    case brand:
      return text_if_known(is_nvidia ? device.details.brand : device.vendor);
    case nvml_index:
      return integer_if_known(device.index);
    case serial:
      return text_if_known(device.details.serial);
    case uuid:
      return text_if_known(device.uuid);
    case minor_number:
      return integer_if_known(device.details.minor_number);
    case pci_bus_id:
      return text_if_known(long_bus_id(device.pci));
    case pci_id:
      return integer_if_known(device.details.pci_id);
    case pci_subsystem_id:
      return integer_if_known(device.details.pci_subsystem_id);
    case compute_capability:
      return integer_if_known(pack_capability(device.details.compute_capability));
    case visible_devices:
      return text_if_known(is_nvidia ? device.uuid : "");
    case vbios_version:
      return text_if_known(device.details.firmware_version);
    default:
      return NoData();
  }
}

// The NVLink traffic between the last two reads of the counters, in DCGM's unit of 1000 KiB a second. It is 0 until
// there have been two reads.
Value Translator::nvlink_rate(const Metrics& metrics) {
  const Value sent = metrics[Field::nvlink_tx_mib];
  const Value received = metrics[Field::nvlink_rx_mib];
  if (!sent.number() || !received.number()) return sent.number() ? received : sent;
  const Value total = Value::known(*sent.number() + *received.number()).at(sent.time());
  if (last_total_.number() && total.time() > last_total_.time()) {
    const double mib = std::max(*total.number() - *last_total_.number(), 0.0);
    last_rate_ = mib * 1024 / 1000 / to_seconds(total.time() - last_total_.time());
  }
  last_total_ = total;
  return Value::known(last_rate_);
}

std::vector<Reading> Translator::processes(const DeviceSample& gpu) const {
  std::vector<Reading> readings;
  for (const Process& process : gpu.processes) {
    if (!(field_.id == compute_pids ? process.may_compute : process.may_draw)) continue;
    const auto mib = process.metrics.number(Field::memory_used_mib);
    const std::int64_t unsupported = std::get<std::int64_t>(blank(Type::integer, Status::not_supported));
    const auto load = static_cast<float>(process.metrics.number(Field::utilization_percent).value_or(-1));
    readings.emplace_back(RunningProcess{process.pid, load, mib ? std::llround(*mib * kBytesPerMib) : unsupported});
  }
  return readings;
}

// The Xid field has a sample only when an error occurs. If the GPU cannot report errors, it gets a single blank that
// says why.
std::vector<Reading> Translator::xids(const DeviceSample& gpu) {
  std::vector<Reading> readings;
  readings.reserve(gpu.xids.size());
  for (const int xid : gpu.xids) readings.emplace_back(std::int64_t{xid});
  const Status status = gpu.metrics[Field::last_xid].status();
  const bool none_can_come = status == Status::not_supported || status == Status::no_permission;
  if (none_can_come && !has_given_xid_reading_ && readings.empty()) readings.push_back(blank(field_.type, status));
  has_given_xid_reading_ |= !readings.empty();
  return readings;
}

}  // namespace gpuvane::dcgm
