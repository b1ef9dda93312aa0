#include "backends/apple/backend.h"

#include "backends/apple/ioreg.h"
#include "backends/kernel/path.h"
#include "backends/rate.h"
#include "backends/uuid.h"
#include "base/file.h"
#include "host/procfs.h"

namespace gpuvane::apple {
namespace {

constexpr std::size_t kLongestRegistry = 64 << 20;

// The text that goes into a capture: only the values that gpuvane reads. The rest of the registry can hold serial
// numbers, and the names of programs are private too.
std::string excerpt_of(const std::vector<Accelerator>& accelerators) {
  std::string text;
  for (const Accelerator& gpu : accelerators) {
    text += fmt::format("+-o accelerator\n  \"model\" = \"{}\"\n  \"PerformanceStatistics\" = {{", gpu.model);
    for (const auto& [key, number] : gpu.statistics) text += fmt::format("\"{}\"={:.0f},", key, number);
    text += "}\n";
    for (const auto& [pid, client] : gpu.clients) {
      text += fmt::format("+-o client\n  \"IOUserClientCreator\" = \"pid {}, process\"\n", pid);
      text += fmt::format("  \"AppUsage\" = ({{\"accumulatedGPUTime\"={:.0f}}})\n", client.gpu_time_ns);
    }
  }
  return text;
}

std::vector<Accelerator> read_registry(const Platform& platform) {
  const kernel::Path saved = kernel::Path(platform) / "ioreg.txt";
  const auto output = platform.root.empty() ? os::accelerator_registry() : read_file(saved.actual(), kLongestRegistry);
  std::vector<Accelerator> accelerators = parse_ioreg(output.value_or(""));
  if (platform.read_log && !accelerators.empty()) saved.note(ReadLog::Entry::Kind::file, excerpt_of(accelerators));
  return accelerators;
}

// Reads one GPU's part of the registry, and works out each process's load from its GPU time since the reading before.
class AcceleratorMeter {
 public:
  struct Snapshot {
    std::optional<Accelerator> gpu;
    std::vector<Process> processes;
    bool is_first = false;
  };

  AcceleratorMeter(Platform platform, std::size_t index) : platform_(std::move(platform)), index_(index) {}

  Snapshot operator()() {
    std::vector<Accelerator> all = read_registry(platform_);
    if (index_ >= all.size()) return {};
    const SteadyTime now = platform_.clock->steady();
    const Duration window = now - std::exchange(time_, now);
    Snapshot snapshot{.gpu = std::move(all[index_]), .is_first = !clients_ || window > kLongestWindow};
    if (snapshot.is_first) clients_.emplace();
    for (const auto& [pid, client] : snapshot.gpu->clients) {
      // Every program with a window connects to the GPU, and most never use it.
      if (client.gpu_time_ns == 0) continue;
      Process process{.pid = pid,
                      .metrics = {{Field::memory_used_mib, Value::unknown(Status::not_supported)}},
                      .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{.name = client.name})};
      // A process's GPU time drops when one of its connections closes. Its load is then unknown for this reading.
      if (const auto before = clients_->find(pid);
          before != clients_->end() && before->second.gpu_time_ns <= client.gpu_time_ns) {
        const double busy_ns = client.gpu_time_ns - before->second.gpu_time_ns;
        const double busy_percent = busy_ns / 1e7 / to_seconds(window);  // 1e7 ns is 1% of a second
        process.metrics.set(Field::utilization_percent, Value::known(rounded(clamp_percent(busy_percent))));
      }
      snapshot.processes.push_back(std::move(process));
    }
    clients_ = snapshot.gpu->clients;
    return snapshot;
  }

 private:
  Platform platform_;
  std::size_t index_;
  std::optional<std::map<int, UserClient>> clients_;
  SteadyTime time_;
};

Value unified_memory_mib(const Platform& platform) {
  const kernel::Path meminfo = kernel::Path(platform) / "proc/meminfo";
  const auto saved = parse_meminfo(meminfo.text());
  const auto mib = saved ? saved->total_mib : platform.root.empty() ? os::installed_memory_mib() : std::nullopt;
  if (!mib) return Value::unknown(Status::not_supported);
  meminfo.note(ReadLog::Entry::Kind::file, fmt::format("MemTotal: {:.0f} kB\nMemAvailable: 0 kB\n", *mib * 1024));
  return Value::known(*mib, Status::shared);
}

std::unique_ptr<DeviceReader> make_accelerator_reader(const Platform& platform, std::size_t index) {
  const auto snapshot = cached(*platform.clock, kShortestRateWindow, AcceleratorMeter(platform, index));
  const auto statistic = [snapshot](std::string_view key) -> Sources::Read {
    return [snapshot, key] {
      const auto& gpu = snapshot().gpu;
      if (!gpu) return Value::unknown(Status::error);
      const auto found = gpu->statistics.find(key);
      return found != gpu->statistics.end() ? Value::known(found->second) : Value::unknown(Status::not_supported);
    };
  };

  Sources sources(platform);
  for (const auto& [field, key] : {std::pair(Field::utilization_percent, "Device Utilization %"),
                                   {Field::utilization_percent, "GPU Activity(%)"},
                                   {Field::render_percent, "Renderer Utilization %"}}) {
    sources.add(field, fmt::format("ioreg: {}", key), converted(statistic(key), clamp_percent));
  }
  // "Alloc system memory" is several times larger, since it counts address space.
  const auto used = [bytes = statistic("In use system memory")]() -> Reading {
    return {marked(mib_of(bytes().value), Status::shared), {.reason = "the GPU uses the host's memory"}};
  };
  add_memory(sources, "ioreg: In use system memory; hw.memsize", used, [total = unified_memory_mib(platform)] {
    return Reading(total, {.reason = total.number() ? "the GPU uses the host's memory" : ""});
  });
  sources.set_processes("ioreg: AppUsage", [snapshot](DeviceSample& sample) {
    const AcceleratorMeter::Snapshot& now = snapshot();
    sample.processes = now.processes;
    Reading list = Value::known(static_cast<double>(now.processes.size()));
    list.is_pending = now.is_first && !now.processes.empty();
    return list;
  });
  return make_reader(std::move(sources), [snapshot]() -> ReadResult {
    if (snapshot().gpu) return {};
    return tl::unexpected(Outage{.message = "ioreg no longer lists it"});
  });
}

}  // namespace

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
  std::vector<FoundDevice> found;
  for (const Accelerator& gpu : read_registry(platform)) {
    const Device device{.uuid = derived_uuid(fmt::format("ioreg {}", found.size())),
                        .name = gpu.model.empty() ? "Apple GPU" : gpu.model,
                        .vendor = "apple",
                        .driver = "IOAccelerator",
                        .is_integrated = true};
    found.push_back({device, make_accelerator_reader(platform, found.size())});
  }
  return found;
}

}  // namespace gpuvane::apple
