#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/adreno/adreno.h"
#include "backends/amd/gpu_metrics.h"
#include "backends/apple/ioreg.h"
#include "backends/drm/backend.h"
#include "backends/drm/fdinfo.h"
#include "backends/jetson/jetson.h"
#include "backends/nvml/kernel_log.h"
#include "consumers.h"
#include "exporter/job_map.h"
#include "host/cgroup.h"
#include "host/control_groups.h"
#include "host/process_meter.h"
#include "host/procfs.h"
#include "support/manual_clock.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

void fdinfo(std::string_view input) {
  const drm::Fdinfo client = drm::parse_fdinfo(input);
  for (const MemoryRegion& region : client.regions) require_printable(region.name);
  for (const auto& [name, engine] : client.engines) {
    require(engine.capacity > 0);
    drm::field_of_engine(name);
  }
}

void gpu_metrics(std::string_view input) {
  for (const unsigned device_id : {0x73BFU, 0x1636U}) {
    const Metrics metrics = amd::parse_gpu_metrics(input, device_id);
    for (const Field field : metrics.fields()) {
      const double number = metrics.number(field).value_or(0);
      require(number >= 0 && (info(field).unit != "%" || number <= 100));
    }
  }
}

void ioreg(std::string_view input) {
  for (const apple::Accelerator& gpu : apple::parse_ioreg(input)) {
    require_printable(gpu.model);
    for (const auto& [name, number] : gpu.statistics) require(number >= 0 && std::isfinite(number));
    for (const auto& [pid, client] : gpu.clients) {
      require_printable(client.name);
      require(std::isfinite(client.gpu_time_ns));
    }
  }
}

void proc_files(std::string_view input) {
  parse_status(input);
  parse_stat(input);
  require(parse_proportional_mib(input).value_or(0) >= 0 && parse_rank(input).value_or(ProcessRank()).number >= 0);
  parse_cpu_list(input);
  if (const auto ticks = parse_cpu_ticks(input)) require(ticks->busy <= ticks->all);
  if (const auto memory = parse_meminfo(input)) require(std::isfinite(memory->total_mib));
  const Confinement confinement = parse_cgroup(input);
  require_printable(confinement.container);
  require_printable(confinement.slurm_job);
}

// A folder that stands in for "/" during one input.
class ScratchRoot {
 public:
  ScratchRoot() { require(mkdtemp(path_.data()) != nullptr); }
  ScratchRoot(const ScratchRoot&) = delete;
  ScratchRoot& operator=(const ScratchRoot&) = delete;
  ~ScratchRoot() { std::filesystem::remove_all(path_, ignored_); }

  const std::string& path() const { return path_; }

  void write(std::string_view name, std::string_view content) {
    if (name.size() > 200 || name.find("..") != std::string_view::npos) return;
    const std::filesystem::path file = fmt::format("{}/{}", path_, name.substr(0, name.find('\0')));
    std::filesystem::create_directories(file.parent_path(), ignored_);
    std::ofstream(file) << content;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "gpuvane-fuzz-XXXXXX";
  std::error_code ignored_;
};

void read_device(FoundDevice& found) {
  if (!found.reader->attach()) return;
  found.reader->identify(found.device);
  DeviceSample sample{.device = std::make_shared<Device>(found.device)};
  std::ignore = found.reader->read({.fields = FieldSet::all_of_gpu(), .processes = true}, sample);
  require_sound(sample);
}

// The input has several parts, each a line with a path followed by that file's content. A part with the path "later"
// reads the devices and lets time pass.
void machine(std::string_view input) {
  ScratchRoot root;
  ManualClock clock;
  const Platform platform{.root = root.path(),
                          .clock = &clock,
                          .first_window = 0s,
                          .open_counter = [](const os::PerfEvent& event) -> tl::expected<os::PerfCounter, int> {
                            return [count = std::uint64_t(), step = event.config]() mutable {
                              return std::optional(count += step);
                            };
                          }};
  std::vector<FoundDevice> devices;
  const auto read_all = [&] {
    if (devices.empty()) {
      std::array lists{drm::find_devices(platform), adreno::find_devices(platform),
                       jetson::add_to(failure("no NVML"), platform)};
      for (auto& list : lists) {
        if (succeeded(list)) std::ranges::move(*list, std::back_inserter(devices));
      }
    }
    for (FoundDevice& found : devices) read_device(found);
    clock.advance(1s);
  };
  for (std::string_view part : parts_of(input)) {
    const std::string_view name = take_line(part);
    name == "later" ? read_all() : root.write(name, part);
  }
  read_all();
}

// The parts are as for `machine`, and hold the files of process 1, its control groups and the exporter's map of jobs.
void job_files(std::string_view input) {
  ScratchRoot root;
  ProcessMeter meter(root.path(), 1, false);
  for (std::string_view part : parts_of(input)) {
    const std::string_view name = take_line(part);
    root.write(name, part);
    meter.read();
  }
  for (const Field field : meter.metrics().fields()) require(std::isfinite(meter.metrics().number(field).value_or(0)));

  const ControlGroups groups(root.path(), "1");
  groups.oom_kills();
  for (const CpuQuota& quota : groups.quotas()) {
    require(quota.cores > 0 && std::isfinite(quota.cores));
    require(std::isfinite(quota.used_seconds().value_or(0) + quota.throttled_seconds().value_or(0)));
  }
  for (const MemoryLimit& limit : groups.memory_limits())
    require(std::isfinite(limit.mib + limit.working_set_mib().value_or(0) + limit.unreclaimable_mib().value_or(0)));
  exporter::read_job_labels(root.path() + "/jobs", 0, std::nullopt);
}

void kernel_log(std::string_view input) {
  ScratchRoot root;
  root.write("dev/kmsg", "");
  nvml::KernelLogXids log(root.path(), "0000:18:00.0");
  root.write("dev/kmsg", input);
  std::vector<int> xids;
  log.merge_into(xids, SteadyTime());
  for (const int code : xids) require(code == 79 || code == 119 || code == 120);
}

}  // namespace

std::span<const Target> machine_targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"fdinfo", fdinfo},
      {"gpu_metrics", gpu_metrics},
      {"ioreg", ioreg},
      {"proc", proc_files},
      {"machine", machine},
      {"job_files", job_files},
      {"kernel_log", kernel_log},
  });
  return kTargets;
}

}  // namespace gpuvane::fuzz
