#include "importers/prometheus/fleet_builder.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/units.h"
#include "dcgm/fields.h"
#include "dcgm/series.h"
#include "importers/table/cell_value.h"

namespace gpuvane::prometheus {
namespace {

constexpr std::string_view kInfo = "gpuvane_device_info";
constexpr std::string_view kState = "gpuvane_device_state";
constexpr std::string_view kExpiry = "gpuvane_data_expiry_timestamp_seconds";
constexpr std::string_view kXids = "gpuvane_xid_errors_total";
constexpr std::string_view kCaveat = "gpuvane_value_caveat";
constexpr std::string_view kReservations = "gpuvane_reservations";

struct OwnField {
  std::string_view name;
  Field field;
  double scale;  // the metric's units in one of the field's
};

constexpr std::array<OwnField, 3> kOwnFields{{{"gpuvane_memory_capacity_bytes", Field::memory_total_mib, kBytesPerMib},
                                              {"gpuvane_power_limit_watts", Field::power_limit_w, 1},
                                              {"gpuvane_throttle_reasons", Field::throttle_reasons, 1}}};

// For the time between scrapes, and for clocks that disagree.
constexpr Duration kExpiryGrace = 2min;

constexpr double kMostXidsAtOnce = 16;

std::string first_label(const Series& series, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (!series.label(name).empty()) return printable(series.label(name));
  }
  return "";
}

// Adds what this series tells of its GPU.
Device describe(Device device, const Series& series) {
  const auto learn = [&](std::string& fact, std::initializer_list<std::string_view> names) {
    if (fact.empty()) fact = first_label(series, names);
  };
  const bool is_info = series.label("__name__") == kInfo;
  learn(device.uuid, {"UUID", "uuid"});
  learn(device.name, {is_info ? "model" : "modelName"});
  learn(device.driver_version, {is_info ? "driver_version" : "DCGM_FI_DRIVER_VERSION"});
  learn(device.pci, {is_info ? "pci" : "pci_bus_id"});
  if (device.pci.size() == 16 && device.pci.starts_with("0000")) device.pci = lower_case(device.pci.substr(4));
  if (is_info) {
    learn(device.vendor, {"vendor"});
    learn(device.driver, {"driver"});
  }
  if (device.vendor.empty() && series.label("device").starts_with("nvidia")) device.vendor = "nvidia";
  return device;
}

// Old releases of dcgm-exporter pass DCGM's blanks on as numbers.
Value checked(Field field, double raw, double scale) {
  const bool is_blank =
      raw >= static_cast<double>(dcgm::kIntegerBlank) || (raw >= dcgm::kRealBlank && raw < dcgm::kRealBlank + 4);
  if (is_blank) return Value::unknown(Status::not_supported);
  return importers::is_possible(field, raw / scale) ? Value::known(raw / scale) : Value::unknown(Status::error);
}

std::optional<double> capacity_of(const Metrics& metrics) {
  const auto used = metrics.number(Field::memory_used_mib);
  const auto free = metrics.number(Field::memory_free_mib);
  if (const auto total = metrics.number(Field::memory_total_mib); total || !used || !free) return total;
  return *used + *free + metrics.number(Field::memory_reserved_mib).value_or(0);
}

// Gathers the points of one GPU at one time.
class PointReader {
 public:
  PointReader(FleetGpu blank, WallTime time) : gpu_(std::move(blank)), time_(time) {}

  void add(const Series& series, double value) {
    const std::string job = printable(series.label("hpc_job"));
    if (!job.empty() && std::ranges::count(gpu_.jobs, job) == 0) gpu_.jobs.push_back(job);
    const std::string_view name = series.label("__name__");
    if (const dcgm::FieldMeta* const meta = dcgm::find_meta(name)) return add_dcgm(series, *meta, value);
    if (const auto own = std::ranges::find(kOwnFields, name, &OwnField::name); own != kOwnFields.end())
      gpu_.sample.metrics.set(own->field, checked(own->field, value, own->scale));
    if (name == kState && value == 1) gpu_.sample.state = find_state(series.label("state")).value_or(DeviceState::ok);
    if (name == kExpiry) has_expired_ = to_seconds((time_ - kExpiryGrace).time_since_epoch()) > value;
    if (name == kReservations) gpu_.is_reserved = value > 0;
    if (name == kState) counts_xids_ = true;
    if (const auto code = parse_integer<int>(series.label("code")); code && name == kXids) xid_counts_[*code] = value;
    if (const auto field = find_field(series.label("field")); field && name == kCaveat)
      caveats_[*field] = find_status(series.label("caveat")).value_or(Status::ok);
  }

  // The errors that are new. Those that a GPU shows when it is first seen are from before.
  void find_xids(std::optional<std::map<int, double>>& counts_before, int& last_before) {
    const int last =
        static_cast<int>(std::clamp(gpu_.sample.metrics.number(Field::last_xid).value_or(last_before), 0.0, 1e6));
    if (counts_before && !counts_xids_ && last != 0 && last != last_before) gpu_.sample.xids.push_back(last);
    for (const auto& [code, count] : counts_before ? xid_counts_ : std::map<int, double>()) {
      const double before = (*counts_before)[code];
      const double added = count < before ? count : count - before;  // the exporter may have started again
      gpu_.sample.xids.insert(gpu_.sample.xids.end(), static_cast<std::size_t>(std::clamp(added, 0.0, kMostXidsAtOnce)),
                              code);
    }
    counts_before = xid_counts_;
    last_before = last;
  }

  FleetGpu finish() {
    DeviceSample& sample = gpu_.sample;
    if (!instances_.empty()) add_up_instances();
    if (const auto total = capacity_of(sample.metrics))
      sample.metrics.set(Field::memory_total_mib, Value::known(*total));
    for (const auto& [field, status] : caveats_) {
      if (const auto number = sample.metrics.number(field)) sample.metrics.set(field, Value::known(*number, status));
    }
    if (has_expired_) mark_silent(gpu_, "its exporter has stopped collecting");
    return std::move(gpu_);
  }

 private:
  struct Slice {
    std::string profile;
    Metrics memory;
  };

  // Under MIG each instance has its own memory and profiling, and repeats the rest of its card's readings.
  void add_dcgm(const Series& series, const dcgm::FieldMeta& meta, double raw) {
    const std::optional<Field> field = meta.metric();
    if (!field) return;
    const Value value = checked(*field, raw, meta.scale);
    const auto instance = parse_integer<int>(series.label("GPU_I_ID"));
    if (instance && meta.name.starts_with("DEV_FB_")) {
      instances_[*instance].profile = printable(series.label("GPU_I_PROFILE"));
      instances_[*instance].memory.set(*field, value);
    } else if (!instance || !dcgm::is_profiling(meta.id)) {
      gpu_.sample.metrics.set(*field, value);
    }
  }

  void add_up_instances() {
    const auto add_to = [](Value& sum, std::optional<double> part) {
      sum = sum.number() && part ? Value::known(*sum.number() + *part) : Value();
    };
    Value used = Value::known(0);
    Value total = Value::known(0);
    for (const auto& [id, slice] : instances_) {
      const auto capacity = capacity_of(slice.memory);
      gpu_.sample.instances.push_back(
          {.profile = slice.profile,
           .gpu_instance = id,
           .metrics = {{Field::memory_used_mib, slice.memory[Field::memory_used_mib]},
                       {Field::memory_total_mib, capacity ? Value::known(*capacity) : Value()}}});
      add_to(used, slice.memory.number(Field::memory_used_mib));
      add_to(total, capacity);
    }
    Metrics& card = gpu_.sample.metrics;
    if (!card.number(Field::memory_used_mib)) card.set(Field::memory_used_mib, used);
    if (!card.number(Field::memory_total_mib)) card.set(Field::memory_total_mib, total);
  }

  FleetGpu gpu_;
  WallTime time_;
  std::map<int, Slice> instances_;
  std::map<Field, Status> caveats_;
  std::map<int, double> xid_counts_;
  bool counts_xids_ = false;  // dcgm-exporter gives only the latest code
  bool has_expired_ = false;
};

}  // namespace

std::string dcgm_names_for(const FieldSet& fields) {
  std::string names(kInfo);
  for (const Field field : fields) {
    const dcgm::FieldMeta* const meta = dcgm::find_meta(info(field).dcgm_id);
    if (meta == nullptr) continue;
    names += fmt::format("|DCGM_FI_{}", meta->name);
    if (!meta->newer_name.empty()) names += fmt::format("|DCGM_FI_{}", meta->newer_name);
  }
  return names;
}

std::string own_names() {
  std::string names = fmt::to_string(fmt::join(std::array{kState, kExpiry, kXids, kCaveat, kReservations}, "|"));
  for (const OwnField& own : kOwnFields) names.append("|").append(own.name);
  return names;
}

bool names_a_gpu(const Series& series) {
  return parse_integer<std::size_t>(series.label("gpu")).value_or(kMaxDevices) < kMaxDevices;
}

void mark_silent(FleetGpu& gpu, std::string_view why) {
  DeviceSample silent{.device = gpu.sample.device, .state = DeviceState::unresponsive, .error = std::string(why)};
  silent.metrics.set_unknown(gpu.sample.metrics.fields(), Status::stale);
  gpu = {.host = gpu.host, .sample = std::move(silent)};
}

void FleetBuilder::load(std::vector<Series> series) {
  for (auto& [key, gpu] : gpus_) gpu.tracks.clear();
  for (Series& one : series) {
    if (!names_a_gpu(one)) continue;
    const std::string host = first_label(one, {"Hostname", "hostname", "instance"});
    const int index = *parse_integer<int>(one.label("gpu"));
    Gpu& gpu = gpus_[{host, index, first_label(one, {"UUID", "uuid"})}];
    auto& known = gpu.blank.sample.device;
    gpu.blank.host = host;
    if (Device device = describe(known ? *known : Device{.index = index}, one); !known || *known != device)
      known = std::make_shared<const Device>(std::move(device));
    gpu.tracks.push_back({std::move(one)});
  }
}

std::vector<WallTime> FleetBuilder::times() const {
  std::vector<WallTime> all;
  for (const auto& [key, gpu] : gpus_) {
    for (const Track& track : gpu.tracks) {
      for (const Point& point : track.series.points) all.push_back(point.time);
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

Fleet FleetBuilder::at(WallTime time) {
  Fleet fleet{.time = time};
  for (auto& [key, gpu] : gpus_) {
    if (auto found = read(gpu, time)) fleet.gpus.push_back(std::move(*found));
  }
  return fleet;
}

Fleet FleetBuilder::roster() const {
  Fleet fleet;
  for (const auto& [key, gpu] : gpus_) fleet.gpus.push_back(gpu.blank);
  return fleet;
}

std::optional<FleetGpu> FleetBuilder::read(Gpu& gpu, WallTime time) {
  std::optional<PointReader> reader;
  for (auto& [series, next] : gpu.tracks) {
    while (next < series.points.size() && series.points[next].time < time) ++next;
    if (next == series.points.size() || series.points[next].time != time) continue;
    if (!reader) reader.emplace(gpu.blank, time);
    reader->add(series, series.points[next].value);
  }
  if (!reader) return std::nullopt;
  reader->find_xids(gpu.xid_counts, gpu.last_xid);
  return reader->finish();
}

}  // namespace gpuvane::prometheus
