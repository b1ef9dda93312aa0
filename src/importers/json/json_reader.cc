#include "importers/json/json_reader.h"

#include <algorithm>
#include <bitset>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "importers/json/json.h"
#include "importers/table/cell_value.h"
#include "model/stored_limits.h"
#include "text/json_writer.h"

namespace gpuvane::importers {
namespace {

std::optional<int> to_count(const Json& json) {
  if (!json.is_number_unsigned() || json.get<std::uint64_t>() > std::numeric_limits<int>::max()) return std::nullopt;
  return json.get<int>();
}

std::span<const Json> items_at(const Json& object, std::string_view key) {
  const Json& array = member(object, key);
  return array.is_array() ? std::span(array.get_ref<const Json::array_t&>()) : std::span<const Json>();
}

std::optional<Status> note_on(const Json& owner, std::string_view key) {
  return find_status(raw_text(member(member(owner, "notes"), key)));
}

// Turns the parts of one status object into a frame's.
class StatusReader {
 public:
  std::size_t impossible_values() const { return impossible_values_; }

  DeviceSample sample(const Json& gpu) {
    DeviceSample sample{.state = find_state(raw_text(member(gpu, "state"))).value_or(DeviceState::ok),
                        .error = text_at(gpu, "error")};
    const Json& metrics = member(gpu, "metrics");
    if (metrics.is_object()) {
      for (const auto& [name, number] : metrics.get_ref<const Json::object_t&>()) {
        if (const auto field = find_field(name)) sample.metrics.set(*field, value(number, note_on(gpu, name), *field));
      }
    }
    const bool lists_processes = member(gpu, "processes").is_array();
    sample.process_status = note_on(gpu, "processes").value_or(lists_processes ? Status::ok : Status::no_data);
    for (const Json& item : items_at(gpu, "processes")) {
      if (const auto pid = to_count(member(item, "pid"))) sample.processes.push_back(process(item, *pid));
    }
    for (const Json& item : items_at(gpu, "instances")) sample.instances.push_back(instance(item));
    for (const Json& item : items_at(gpu, "xids")) {
      if (const auto xid = to_count(item)) sample.xids.push_back(*xid);
    }
    return sample;
  }

 private:
  Value value(const Json& number, std::optional<Status> note, Field field) {
    if (note && !has_number(*note)) return Value::unknown(*note);
    if (!number.is_number()) return Value::unknown(Status::no_data);
    if (is_possible(field, number.get<double>())) return Value::known(number.get<double>(), note.value_or(Status::ok));
    ++impossible_values_;
    return Value::unknown(Status::error);
  }

  Value value_at(const Json& owner, Field field) {
    return value(member(owner, info(field).name), note_on(owner, info(field).name), field);
  }

  Process process(const Json& item, int pid) {
    Process process{.pid = pid,
                    .metrics = {{Field::memory_used_mib, value_at(item, Field::memory_used_mib)},
                                {Field::utilization_percent, value_at(item, Field::utilization_percent)}},
                    .instance = text_at(item, "instance")};
    if (member(item, "name").is_string() || member(item, "user").is_string()) {
      process.identity =
          std::make_shared<const ProcessIdentity>(ProcessIdentity{.user = text_at(item, "user"),
                                                                  .name = text_at(item, "name"),
                                                                  .command = text_at(item, "command"),
                                                                  .container = text_at(item, "container"),
                                                                  .slurm_job = text_at(item, "slurm_job")});
    }
    return process;
  }

  Instance instance(const Json& item) {
    return {.uuid = text_at(item, "uuid"),
            .profile = text_at(item, "profile"),
            .gpu_instance = to_count(member(item, "gpu_instance")).value_or(0),
            .compute_instance = to_count(member(item, "compute_instance")).value_or(0),
            .metrics = {{Field::memory_used_mib, value_at(item, Field::memory_used_mib)},
                        {Field::memory_total_mib, value_at(item, Field::memory_total_mib)},
                        {Field::sm_active_percent, value_at(item, Field::sm_active_percent)}}};
  }

  std::size_t impossible_values_ = 0;
};

Device device_of(const Json& gpu, int index) {
  return {.index = index,
          .uuid = text_at(gpu, "uuid"),
          .name = text_at(gpu, "name"),
          .vendor = text_at(gpu, "vendor"),
          .driver = text_at(gpu, "driver"),
          .driver_version = text_at(gpu, "driver_version"),
          .pci = text_at(gpu, "pci")};
}

using GpusByHost = std::map<std::string_view, std::vector<const Json*>>;

// The status of one host names it once. The status of a fleet names the host in each GPU instead.
GpusByHost group_by_host(const Json& status) {
  GpusByHost hosts;
  for (const Json& gpu : items_at(status, "gpus")) {
    const Json& own = member(gpu, "host");
    hosts[raw_text(own.is_string() ? own : member(status, "host"))].push_back(&gpu);
  }
  return hosts;
}

// Whether each is the sample of a GPU, with an index of its own.
bool are_samples(const std::vector<const Json*>& gpus) {
  std::bitset<kMaxDevices> seen;
  for (const Json* gpu : gpus) {
    const auto index = to_count(member(*gpu, "index"));
    if (!index || std::cmp_greater_equal(*index, kMaxDevices) || seen[*index]) return false;
    seen.set(*index);
    const bool has_readings = find_state(raw_text(member(*gpu, "state"))) || member(*gpu, "metrics").is_object();
    if (!has_readings || items_at(*gpu, "instances").size() > kMaxInstances) return false;
  }
  return true;
}

Result<> check_limits(const Json& status, const GpusByHost& hosts) {
  const Json& schema = member(status, "schema");
  if (schema.is_number() && schema.get<double>() > kJsonSchema) {
    return bad_input("schema {} is newer than this gpuvane, which reads schema {}; upgrade it", schema.get<double>(),
                     kJsonSchema);
  }
  for (const auto& [host, gpus] : hosts) {
    if (gpus.size() > kMaxDevices) return too_many_devices();
    std::size_t processes = 0;
    for (const Json* gpu : gpus) processes += items_at(*gpu, "processes").size();
    if (processes > kMaxProcesses) return too_many_processes();
  }
  return {};
}

Holder holder_in(const Json& entry) {
  return {to_count(member(entry, "pid")).value_or(0), text_at(entry, "user"), text_at(entry, "command")};
}

std::optional<double> mib_at(const Json& entry, std::string_view key) {
  const Json& mib = member(entry, key);
  const bool is_size = mib.is_number() && is_possible(Field::memory_used_mib, mib.get<double>());
  return is_size ? std::optional(mib.get<double>()) : std::nullopt;
}

// The two machines' clocks may differ, so an entry keeps its age rather than its date.
WallTime start_of(const Json& entry, const Json& status, WallTime now) {
  const auto since = parse_timestamp(raw_text(member(entry, "since")), TimeStyle::instant);
  const auto written = parse_timestamp(raw_text(member(status, "time")), TimeStyle::instant);
  if (!since || !written) return now;
  return now - std::clamp<Duration>(written->offset - since->offset, 0s, now.time_since_epoch());
}

LedgerView ledger_view_in(const Json& status, WallTime now) {
  LedgerView view;
  for (const Json& entry : items_at(status, "reservations")) {
    const auto gpu = to_count(member(entry, "gpu"));
    if (!gpu) continue;
    view.reservations.push_back({.gpu = *gpu,
                                 .instance = text_at(entry, "instance"),
                                 .reserved_mib = mib_at(entry, "claim_mib"),
                                 .unallocated_mib = mib_at(entry, "unallocated_mib").value_or(0),
                                 .holder = holder_in(entry),
                                 .since = start_of(entry, status, now)});
  }
  for (const Json& entry : items_at(status, "waiters")) {
    QueuedJob job{.num_gpus = to_count(member(entry, "num_gpus")).value_or(1),
                  .reserved_mib = mib_at(entry, "claim_mib"),
                  .holder = holder_in(entry),
                  .since = start_of(entry, status, now)};
    for (const Json& item : items_at(entry, "gpus")) {
      if (const auto gpu = to_count(item); gpu && std::cmp_less(*gpu, kMaxDevices)) job.gpus.push_back(*gpu);
    }
    view.queue.push_back(std::move(job));
  }
  return view;
}

}  // namespace

Result<FleetHost> parse_host_status(std::string_view text, WallTime now) {
  const auto parsed = parse_within_limits(text);
  if (!parsed) return propagate(parsed);
  const Json& status = *parsed;
  const GpusByHost hosts = group_by_host(status);
  if (const auto within = check_limits(status, hosts); !within) return propagate(within);
  if (hosts.size() != 1 || !status.contains("host") || !are_samples(hosts.begin()->second))
    return bad_input("its reply is not the status of one host");

  FleetHost host{.frame = {.time = now}, .ledger_view = ledger_view_in(status, now)};
  StatusReader reader;
  for (const Json* gpu : hosts.begin()->second) {
    DeviceSample sample = reader.sample(*gpu);
    sample.device = std::make_shared<const Device>(device_of(*gpu, *to_count(member(*gpu, "index"))));
    host.frame.gpus.push_back(std::move(sample));
  }
  std::ranges::sort(host.frame.gpus, {}, &DeviceSample::index);
  return host;
}

bool JsonReader::continues_object(const Line& line) const {
  return line.number == first_line_ + line_count_ && line.text.find_first_of(" \t\"]}") == 0;
}

Result<> JsonReader::read(const Line& line) {
  if (line.text.starts_with('{')) {
    finish();
    first_line_ = line.number;
  }
  const auto rest = object_.append(line.text);
  if (!rest) return propagate(rest);
  ++line_count_;
  if (is_within_object() && !(object_.is_torn() && line.has_line_end)) return {};

  const auto understood = trim(*rest).empty() ? read_object() : false;
  if (!understood) return propagate(understood);
  if (*understood) line_count_ = 0;
  finish();
  return {};
}

void JsonReader::finish() {
  if (line_count_ > 0) warnings_.skipped_lines.add(first_line_, object_.text(), line_count_);
  object_.clear();
  line_count_ = 0;
}

Result<bool> JsonReader::read_object() {
  const Json status = Json::parse(object_.text(), nullptr, /*allow_exceptions=*/false);
  const GpusByHost hosts = group_by_host(status);
  if (const auto within = check_limits(status, hosts); !within) return propagate(within);
  if (hosts.empty() || !std::ranges::all_of(hosts, are_samples, &GpusByHost::value_type::second)) return false;

  frames_.end_round();
  const auto time = parse_timestamp(raw_text(member(status, "time")), TimeStyle::instant);
  StatusReader reader;
  for (const auto& [host, gpus] : hosts) {
    Frame frame;
    for (const Json* gpu : gpus) {
      const int index = *to_count(member(*gpu, "index"));
      auto& known = devices_[index];
      if (Device device = device_of(*gpu, index); !known || *known != device) {
        known = std::make_shared<const Device>(std::move(device));
      }
      frame.gpus.push_back(reader.sample(*gpu));
      frame.gpus.back().device = known;
    }
    if (const auto selected = frames_.select_host(host); !selected) return propagate(selected);
    frames_.add(frame, time);
  }
  if (reader.impossible_values() > 0)
    warnings_.impossible_values.add(first_line_, object_.text(), reader.impossible_values());
  return true;
}

}  // namespace gpuvane::importers
