#include "importers/prometheus/fleet_builder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/ranges.h>

#include "base/units.h"
#include "dcgm/metric_names.h"
#include "dcgm/series.h"
#include "model/vendor.h"

namespace gpuvane::prometheus {
namespace {

constexpr std::string_view kInfo = "gpuvane_device_info";
constexpr std::string_view kState = "gpuvane_device_state";
constexpr std::string_view kExpiry = "gpuvane_data_expiry_timestamp_seconds";
constexpr std::string_view kXids = "gpuvane_xid_errors_total";
constexpr std::string_view kCaveat = "gpuvane_value_caveat";
constexpr std::string_view kHealthReading = "gpuvane_health_reading";
constexpr std::string_view kReservations = "gpuvane_reservations";
constexpr std::string_view kUserMemory = "gpuvane_user_memory_bytes";
constexpr std::string_view kUserLoad = "gpuvane_user_busy_ratio";

struct OwnField {
  std::string_view name;
  Field field;
  double scale;  // the metric's units in one of the field's
};

constexpr std::array<OwnField, 3> kOwnFields{{{"gpuvane_memory_capacity_bytes", Field::memory_total_mib, kBytesPerMib},
                                              {"gpuvane_power_limit_watts", Field::power_limit_w, 1},
                                              {"gpuvane_throttle_reasons", Field::throttle_reasons, 1}}};

// How long past its expiry time an exporter's data still counts. This allows for the time between scrapes, and for
// clocks that disagree.
constexpr Duration kExpiryGrace = 2min;

constexpr double kMostXidsAtOnce = 16;

// Fills in whatever facts about the GPU are still unknown and are among the labels of this series.
Device describe(Device device, const LabelledSeries& series) {
  const auto learn = [&](std::string& fact, std::initializer_list<std::string_view> names) {
    if (fact.empty()) fact = series.first_label(names);
  };
  const bool is_info = series.label("__name__") == kInfo;
  learn(device.uuid, {"UUID", "uuid"});
  learn(device.name, {is_info ? "model" : "modelName"});
  learn(device.driver_version,
        {is_info ? "driver_version" : "DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION"});
  learn(device.pci, {is_info ? "pci" : "pci_bus_id"});
  // DCGM writes the PCI domain with eight digits, and the kernel with four.
  if (device.pci.size() == 16 && device.pci.starts_with("0000")) device.pci = lower_case(device.pci.substr(4));
  if (is_info) {
    learn(device.vendor, {"vendor"});
    learn(device.driver, {"driver"});
  }
  // dcgm-exporter has no label for the vendor, but names the device file, as in "nvidia0".
  const std::string_view nvidia = info(Vendor::nvidia).name;
  if (device.vendor.empty() && series.label("device").starts_with(nvidia)) device.vendor = nvidia;
  return device;
}

// DCGM marks a missing value with a huge "blank" number, and old releases of dcgm-exporter pass that on as it is.
Value checked(Field field, double raw, double scale) {
  const bool is_blank =
      raw >= static_cast<double>(dcgm::kIntegerBlank) || (raw >= dcgm::kRealBlank && raw < dcgm::kRealBlank + 4);
  if (is_blank) return Value::unknown(Status::not_supported);
  // Without the rounding, the ratio 0.57 would become 56.99999999999999%.
  const double number = scale < 1 ? std::round(raw / scale * 1e6) / 1e6 : raw / scale;
  return is_possible(field, number) ? Value::known(number) : Value::unknown(Status::error);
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
  PointReader(std::shared_ptr<const Device> device, WallTime time) : gpu_{{.device = std::move(device)}}, time_(time) {}

  void add(const LabelledSeries& series, double value) {
    const std::string job = printable(series.label("hpc_job"));
    if (!job.empty() && std::ranges::count(gpu_.allocation.jobs, job) == 0) gpu_.allocation.jobs.push_back(job);
    const std::string_view name = series.label("__name__");
    if (const auto exported = dcgm::find_exported(name)) return add_dcgm(series, *exported, value);
    if (const auto own = std::ranges::find(kOwnFields, name, &OwnField::name); own != kOwnFields.end())
      gpu_.sample.metrics.set(own->field, checked(own->field, value, own->scale));
    if (name == kState && value == 1) gpu_.sample.state = find_state(series.label("state")).value_or(DeviceState::ok);
    if (name == kExpiry) has_expired_ = to_seconds((time_ - kExpiryGrace).time_since_epoch()) > value;
    if (name == kReservations) gpu_.allocation.is_reserved = value > 0;
    if (name == kUserMemory) add_to_user(series, Field::memory_used_mib, value / kBytesPerMib);
    if (name == kUserLoad) add_to_user(series, Field::utilization_percent, std::min(100 * value, 100.0));
    if (name == kState) counts_xids_ = true;
    if (const auto code = parse_integer<int>(series.label("code")); code && name == kXids) xid_counts_[*code] = value;
    const auto field = find_field(series.label("field"));
    if (field && name == kCaveat) caveats_[*field] = find_status(series.label("caveat")).value_or(Status::ok);
    if (field && name == kHealthReading) gpu_.sample.metrics.set(*field, checked(*field, value, 1));
  }

  // Finds the Xid errors that are new since the GPU's last reading. Those in its first reading are taken to be old.
  // gpuvane's exporter counts each code, whereas dcgm-exporter gives only the latest code, so only a change of it
  // shows.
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

  GpuReading finish() {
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
  struct InstanceReadings {
    std::string profile;
    Metrics memory;
  };

  // Under MIG, each instance has its own memory and profiling metrics, and repeats its card's value for all the others.
  void add_dcgm(const LabelledSeries& series, const dcgm::ExportedField& exported, double raw) {
    const dcgm::FieldMeta& meta = *exported.field;
    const std::optional<Field> field = meta.metric();
    if (!field) return;
    const Value value = checked(*field, raw, meta.scale * exported.factor);
    const auto instance = parse_integer<int>(series.label("GPU_I_ID"));
    if (instance && meta.name.starts_with("DEV_FB_")) {
      instances_[*instance].profile = printable(series.label("GPU_I_PROFILE"));
      instances_[*instance].memory.set(*field, value);
    } else if (!instance || !dcgm::is_profiling(meta.id)) {
      gpu_.sample.metrics.set(*field, value);
    }
  }

  void add_to_user(const LabelledSeries& series, Field field, double number) {
    const std::string user = series.label("user") == "(unknown)" ? "" : printable(series.label("user"));
    std::vector<Process>& processes = gpu_.sample.processes;
    auto process = std::ranges::find_if(processes, [&](const Process& known) { return known.identity->user == user; });
    if (process == processes.end())
      process = processes.insert(process,
                                 Process{.identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{user})});
    process->metrics.set(field, checked(field, number, 1));
    gpu_.sample.process_status = Status::partial;  // the exporter may not see every process
  }

  void add_up_instances() {
    const auto add_to = [](Value& sum, std::optional<double> part) {
      sum = sum.number() && part ? Value::known(*sum.number() + *part) : Value();
    };
    Value used = Value::known(0);
    Value total = Value::known(0);
    for (const auto& [id, instance] : instances_) {
      const auto capacity = capacity_of(instance.memory);
      gpu_.sample.instances.push_back(
          {.profile = instance.profile,
           .gpu_instance = id,
           .metrics = {{Field::memory_used_mib, instance.memory[Field::memory_used_mib]},
                       {Field::memory_total_mib, capacity ? Value::known(*capacity) : Value()}}});
      add_to(used, instance.memory.number(Field::memory_used_mib));
      add_to(total, capacity);
    }
    Metrics& card = gpu_.sample.metrics;
    if (!card.number(Field::memory_used_mib)) card.set(Field::memory_used_mib, used);
    if (!card.number(Field::memory_total_mib)) card.set(Field::memory_total_mib, total);
  }

  GpuReading gpu_;
  WallTime time_;
  std::map<int, InstanceReadings> instances_;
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
    if (meta != nullptr) names += fmt::format("|{}", fmt::join(dcgm::exported_names(*meta), "|"));
  }
  return names;
}

std::string own_names(bool with_users) {
  std::string names =
      fmt::to_string(fmt::join(std::array{kState, kExpiry, kXids, kCaveat, kHealthReading, kReservations}, "|"));
  for (const OwnField& own : kOwnFields) names.append("|").append(own.name);
  if (with_users) names += fmt::format("|{}|{}", kUserMemory, kUserLoad);
  return names;
}

bool names_a_gpu(const LabelledSeries& series) {
  return parse_integer<std::size_t>(series.label("gpu")).value_or(kMaxDevices) < kMaxDevices;
}

void mark_silent(GpuReading& gpu, std::string_view why) {
  DeviceSample silent{.device = gpu.sample.device, .state = DeviceState::unresponsive, .error = std::string(why)};
  silent.metrics.set_unknown(gpu.sample.metrics.fields(), Status::stale);
  gpu = {.sample = std::move(silent)};
}

Fleet assemble_fleet(WallTime time, GpuReadings readings, const GpuSelection& selected) {
  Fleet fleet{.time = time};
  std::size_t first_of_name = 0;  // the first of the entries that have the present host's name
  for (auto& [key, gpu] : readings) {
    if (!selected.selects(*gpu.sample.device)) continue;
    const std::string& name = std::get<0>(key);
    const int index = gpu.sample.index();
    if (!fleet.hosts.empty() && fleet.hosts.back().name() != name) first_of_name = fleet.hosts.size();

    std::size_t entry = first_of_name;
    while (entry < fleet.hosts.size() && fleet.hosts[entry].frame.gpus.back().index() == index) ++entry;
    if (entry == fleet.hosts.size()) fleet.hosts.push_back({.frame = {.time = time, .host = {.name = name}}});

    FleetHost& host = fleet.hosts[entry];
    if (!gpu.sample.error.empty()) host.error = gpu.sample.error;
    host.allocations[index] = std::move(gpu.allocation);
    host.frame.gpus.push_back(std::move(gpu.sample));
  }
  return fleet;
}

void FleetBuilder::load(std::vector<LabelledSeries> series) {
  for (auto& [key, gpu] : gpus_) gpu.cursors.clear();
  load_units_.rename_percentages(series);
  for (LabelledSeries& one : series) {
    if (!names_a_gpu(one)) continue;
    const std::string host = hosts_.host_of(one);
    const int index = *parse_integer<int>(one.label("gpu"));
    GpuState& gpu = gpus_[{host, index, one.first_label({"UUID", "uuid"})}];
    auto& known = gpu.device;
    if (Device device = describe(known ? *known : Device{.index = index}, one); !known || *known != device)
      known = std::make_shared<const Device>(std::move(device));
    gpu.cursors.push_back({std::move(one)});
  }
}

std::vector<WallTime> FleetBuilder::times() const {
  std::vector<WallTime> all;
  for (const auto& [key, gpu] : gpus_) {
    for (const SeriesCursor& cursor : gpu.cursors) {
      for (const SeriesPoint& point : cursor.series.points) all.push_back(point.time);
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

GpuReadings FleetBuilder::at(WallTime time) {
  GpuReadings readings;
  for (auto& [key, gpu] : gpus_) {
    if (auto found = read(gpu, time)) readings.emplace_hint(readings.end(), key, std::move(*found));
  }
  return readings;
}

GpuReadings FleetBuilder::all_gpus() const {
  GpuReadings readings;
  for (const auto& [key, gpu] : gpus_) readings[key].sample.device = gpu.device;
  return readings;
}

std::optional<GpuReading> FleetBuilder::read(GpuState& gpu, WallTime time) {
  std::optional<PointReader> reader;
  for (auto& [series, next] : gpu.cursors) {
    while (next < series.points.size() && series.points[next].time < time) ++next;
    if (next == series.points.size() || series.points[next].time != time) continue;
    if (!reader) reader.emplace(gpu.device, time);
    reader->add(series, series.points[next].value);
  }
  if (!reader) return std::nullopt;
  reader->find_xids(gpu.xid_counts, gpu.last_xid);
  return reader->finish();
}

}  // namespace gpuvane::prometheus
