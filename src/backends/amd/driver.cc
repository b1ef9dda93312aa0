#include "backends/amd/driver.h"

#include "backends/amd/gpu_metrics.h"
#include "backends/amd/kfd.h"
#include "backends/amd/levels.h"
#include "backends/kernel/sensors.h"
#include "backends/rate.h"
#include "backends/uuid.h"
#include "base/text.h"
#include "host/procfs.h"

namespace gpuvane::amd {
namespace {

using namespace kernel;

// The gpu_metrics table is cached just long enough for all the fields of one sample to share one read.
constexpr Duration kTableLifetime = 900us;

constexpr unsigned kRavenDeviceId = 0x15DD;
constexpr unsigned kPicassoDeviceId = 0x15D8;

void identify_amd(const Path& root, const drm::Card& card, Device& device) {
  const std::vector<KfdNode> nodes = find_kfd_nodes(root, card);
  for (const KfdNode& node : nodes) device.runtime.numbers.push_back(node.rank);
  device.runtime.is_withheld = nodes.empty() && kfd_has_gpus(root);
  if (nodes.empty() || nodes.front().unique_id == 0) return;
  // The UUID is spelled as ROCm spells it. All partitions of a card can have the same one, so a mask can use it
  // only for a card that is not partitioned.
  device.uuid = fmt::format("GPU-{:016x}", nodes.front().unique_id);
  device.runtime.takes_uuid = nodes.size() == 1;
}

bool is_apu(const drm::Card& card) {
  return Hwmon::of(card.device).input("in", "vddnb") ||
         is_table_of_an_apu((card.device / "gpu_metrics").read().value_or(""));
}

// Finds the ROCm processes and the partitions of one card.
class Rocm {
 public:
  explicit Rocm(const drm::Context& context)
      : root_(context.root),
        card_(context.card),
        pids_differ_(ProcFs(context.platform.root).in_nested_pid_namespace()) {
    find_nodes();
  }

  bool is_in_use() const { return !read_kfd_processes(root_, nodes_).empty(); }

  void add_to(DeviceSample& sample) {
    if (!mode_.empty() && mode_ != read_mode()) find_nodes();
    const std::vector<KfdProcess> found = read_kfd_processes(root_, nodes_);
    merge_kfd_processes(found, nodes_, pids_differ_, sample.processes);
    if (nodes_.size() < 2) return;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      Instance partition{.uuid = derived_uuid(fmt::format("{} partition {}", card_.location, i)),
                         .profile = mode_,
                         .gpu_instance = static_cast<int>(i),
                         .metrics = {{Field::memory_total_mib, nodes_[i].memory_total_mib},
                                     {Field::sm_active_percent, Value::unknown(Status::not_supported)}}};
      double used_mib = 0;
      for (const KfdProcess& part : found) {
        if (part.node != i) continue;
        used_mib += part.vram_mib;
        const auto process = std::ranges::find(sample.processes, part.pid, &Process::pid);
        if (process != sample.processes.end() && process->instance.empty()) process->instance = partition.uuid;
      }
      partition.metrics.set(Field::memory_used_mib, Value::known(rounded(used_mib)));
      sample.instances.push_back(std::move(partition));
    }
  }

 private:
  // Returns the compute and memory partition modes, as in "CPX/NPS4".
  std::string read_mode() const {
    const std::string compute = (card_.device / "current_compute_partition").text();
    const std::string memory = (card_.device / "current_memory_partition").text();
    return printable(memory.empty() ? compute : compute + '/' + memory);
  }

  void find_nodes() {
    mode_ = read_mode();
    nodes_ = find_kfd_nodes(root_, card_);
  }

  Path root_;
  drm::Card card_;
  bool pids_differ_;
  std::string mode_;
  std::vector<KfdNode> nodes_;
};

// Checks a reported load of 100% against the clients' own counters. The firmware of some APUs, above all Raven and
// Picasso, reports 100% whatever the load is.
Reading verify_full_load(drm::ClientMeter& clients, bool is_raven) {
  constexpr double kPlausiblePercent = 50;
  const Reading counted = clients.busiest();
  const auto percent = counted.value.number();
  if (counted.is_pending) return counted;
  if (percent >= kPlausiblePercent || (!is_raven && clients.usage().processes.empty())) return Value::known(100);
  const Advice stuck{.reason = "gpu_busy_percent says 100, which it does on some APUs whatever the load"};
  if (!percent || !is_raven) return {Value::known(100, Status::estimated), stuck};
  return {counted.value, stuck};
}

void add_load(const drm::Context& context, Sources& sources, const std::shared_ptr<Rocm>& rocm) {
  const Path& device = context.card.device;
  const bool is_raven = context.card.device_id == kRavenDeviceId || context.card.device_id == kPicassoDeviceId;
  const Path file = device / "gpu_busy_percent";
  sources.add(Field::utilization_percent, file.shown(),
              [=, clients = context.clients, may_stick = is_raven || context.is_integrated]() -> Reading {
                const Value busy = file.number();
                if (busy.number() > 100 || busy.number().value_or(0) < 0) return Value::unknown(Status::error);
                const bool is_doubtful = may_stick && busy.number() == 100 && !rocm->is_in_use();
                return is_doubtful ? verify_full_load(*clients, is_raven) : busy;
              });
  add_file(sources, Field::memory_busy_percent, device / "mem_busy_percent");
  add_file(sources, Field::video_percent, device / "vcn_busy_percent");
}

// Adds the loads from fdinfo. They are added last, as the least preferred sources, because they miss other users'
// processes and all of ROCm's work.
void add_client_loads(const drm::Context& context, Sources& sources, const std::shared_ptr<Rocm>& rocm) {
  const auto clients = context.clients;
  sources.add(Field::compute_percent, std::string(drm::kFdinfoSource), [clients, rocm]() -> Reading {
    const Reading load = clients->busiest([](std::string_view engine) { return engine == "compute"; });
    if (!load.value.number() || !rocm->is_in_use()) return load;
    return {marked(load.value, Status::partial), {.reason = "the kernel does not time ROCm's queues"}};
  });
  drm::add_engine_loads(sources, clients);
  // Where gpu_busy_percent exists, fdinfo is not a fallback for it. The two measure different things, so the figure
  // would jump whenever one read of the file failed.
  if ((context.card.device / "gpu_busy_percent").exists()) return;
  sources.add(Field::utilization_percent, std::string(drm::kFdinfoSource), [clients] { return clients->busiest(); });
}

void add_vram(const drm::Context& context, Sources& sources) {
  const auto part = [&](std::string_view which) -> Sources::Read {
    const auto vram = number_in(context.card.device / fmt::format("mem_info_vram_{}", which));
    if (!context.is_integrated) return [vram] { return mib_of(vram().value); };
    // An APU's VRAM is a small reserved area that is always nearly full. The rest of its memory is host memory that the
    // GPU has mapped, which the driver calls GTT.
    const auto gtt = number_in(context.card.device / fmt::format("mem_info_gtt_{}", which));
    return [both = sum_of({vram, gtt})]() -> Reading {
      const Value mib = marked(mib_of(both().value), Status::shared);
      return {mib, {.reason = mib.number() ? "VRAM and GTT together, both of which are the host's memory" : ""}};
    };
  };
  add_memory(sources, (context.card.device / "mem_info_*").shown(), part("used"), part("total"));
}

void add_hwmon(const drm::Context& context, Sources& sources) {
  const Hwmon hwmon = Hwmon::of(context.card.device);
  // Prefer the edge sensor. An MI300 has only the junction sensor, and old drivers do not label their sensors.
  const auto core = hwmon.input("temp", "edge");
  add_file(sources, Field::temperature_c,
           core.value_or(hwmon.input("temp", "junction").value_or(hwmon / "temp1_input")), kMilli);
  hwmon.add_labelled(sources, Field::hotspot_temperature_c, "temp", "junction", kMilli);
  if (const auto file = hwmon.input("temp", "mem")) {
    sources.add(Field::memory_temperature_c, file->shown(), [file] {
      const Value celsius = file->number(kMilli);
      return celsius.number() == 0 ? Value::unknown(Status::not_supported)
                                   : celsius;  // 0 means that there is no sensor
    });
  }
  add_file(sources, Field::power_w, hwmon / "power1_average", kMicro);
  add_file(sources, Field::power_w, hwmon / "power1_input", kMicro);
  add_file(sources, Field::power_instant_w, hwmon / "power1_input", kMicro);
  add_file(sources, Field::power_limit_w, hwmon / "power1_cap", kMicro);
  add_file(sources, Field::min_power_limit_w, hwmon / "power1_cap_min", kMicro);
  add_file(sources, Field::max_power_limit_w, hwmon / "power1_cap_max", kMicro);
  add_file(sources, Field::default_power_limit_w, hwmon / "power1_cap_default", kMicro);
  add_file(sources, Field::clock_mhz, hwmon / "freq1_input", kHertzPerMhz);
  add_file(sources, Field::memory_clock_mhz, hwmon / "freq2_input", kHertzPerMhz);
  hwmon.add_fans(sources);
}

void add_table(const drm::Context& context, Sources& sources) {
  const Path file = context.card.device / "gpu_metrics";
  const auto table = cached(*context.platform.clock, kTableLifetime, [file, id = context.card.device_id] {
    return file.read().map([id](const std::string& bytes) { return parse_gpu_metrics(bytes, id); });
  });
  for (const Field field :
       {Field::utilization_percent, Field::memory_busy_percent, Field::video_percent, Field::temperature_c,
        Field::hotspot_temperature_c, Field::memory_temperature_c, Field::power_w, Field::clock_mhz,
        Field::memory_clock_mhz, Field::fan_rpm, Field::throttle_reasons}) {
    sources.add(field, file.shown(), [table, field] {
      const auto& metrics = table();
      if (!metrics) return Value::unknown(metrics.error());
      return metrics->fields().contains(field) ? (*metrics)[field] : Value::unknown(Status::not_supported);
    });
  }
}

void add_amd_sources(drm::Context& context, Sources& sources) {
  const auto rocm = std::make_shared<Rocm>(context);
  add_load(context, sources, rocm);
  add_vram(context, sources);
  add_hwmon(context, sources);
  add_level_sources(context, sources);
  add_table(context, sources);
  if (context.card.driver == "radeon") return;  // radeon has no fdinfo, so it reports no load of any kind
  add_client_loads(context, sources, rocm);
  sources.set_processes(fmt::format("{} and /sys/class/kfd/kfd/proc", drm::kFdinfoSource),
                        [clients = context.clients, rocm](DeviceSample& sample) {
                          Reading list = clients->list_processes(sample);
                          rocm->add_to(sample);
                          if (!list.value.number() && !sample.processes.empty())
                            list.value = Value::known(0, Status::partial);
                          return list;
                        });
}

}  // namespace

const drm::Driver driver{identify_amd, is_apu, add_amd_sources};

}  // namespace gpuvane::amd
