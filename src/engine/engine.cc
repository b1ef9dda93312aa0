#include "engine/engine.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/file.h"

namespace gpuvane {
namespace {

constexpr Duration kWaitSlice = 50ms;

// Once one device is up, how long the others get to say who they are. With kLongestWait it stays under two seconds.
constexpr Duration kIdentifyWait = 500ms;

using Channels = std::vector<std::unique_ptr<DeviceChannel>>;

// The wait for the drivers, which the caller may end.
class StartUp {
 public:
  explicit StartUp(const EngineOptions& options)
      : options_(options), clock_(*options.platform.clock), began_(clock_.steady()) {}

  Deadline in(Duration wait) const { return {clock_, clock_.steady() + wait}; }

  // `step` waits until its deadline at most, and says whether it is done.
  Result<> wait_for(const std::function<bool(const Deadline&)>& step) const {
    while (!step(in(kWaitSlice))) {
      const Duration waited = clock_.steady() - began_;
      if (waited >= kLongestStartUp || (options_.keep_waiting && !options_.keep_waiting(waited))) {
        return failure("the GPU driver did not start in {}; it may be hung, which the kernel log (dmesg) would show",
                       format_duration(waited));
      }
    }
    return {};
  }

 private:
  const EngineOptions& options_;
  const Clock& clock_;
  SteadyTime began_;
};

Result<std::vector<FoundDevice>> find_devices(const std::vector<Backend>& backends, const Platform& platform) {
  std::vector<FoundDevice> devices;
  std::vector<std::string> reasons;
  for (const Backend& backend : backends) {
    auto found = backend(platform);
    if (found) {
      std::ranges::move(*found, std::back_inserter(devices));
    } else {
      reasons.push_back(found.error().message);
    }
  }
  if (devices.empty()) return failure("no GPU found: {}", fmt::join(reasons, "; "));
  return devices;
}

Result<std::vector<FoundDevice>> find_devices_patiently(const EngineOptions& options, ThreadPool& pool,
                                                        const StartUp& start_up) {
  const auto found = std::make_shared<Result<std::vector<FoundDevice>>>();
  Worker worker(pool, [found, backends = options.backends, platform = options.platform] {
    *found = find_devices(backends, platform);
  });
  const Worker::Ticket ticket = worker.request();
  const auto waited = start_up.wait_for([&](const Deadline& deadline) { return worker.wait(ticket, deadline); });
  if (!waited) return propagate(waited);
  return std::move(*found);
}

// While no device is up, the driver is still starting. After that, one that lags is merely unresponsive.
Result<> wait_for_devices(const Channels& channels, const StartUp& start_up) {
  const auto waited = start_up.wait_for([&](const Deadline& deadline) {
    return channels.back()->wait_until_identified(deadline) ||
           std::ranges::any_of(channels, &DeviceChannel::has_attached);
  });
  if (!waited) return propagate(waited);
  const Deadline deadline = start_up.in(kIdentifyWait);
  for (const auto& channel : channels) channel->wait_until_identified(deadline);
  return {};
}

// A file in /sys or /proc that cannot be opened counts as absent, so without descriptors GPUs would silently be
// missing.
Result<> check_spare_descriptors() {
  std::array<Fd, 12> spare;
  for (Fd& copy : spare) {
    copy = Fd(spare[0] ? fcntl(spare[0].get(), F_DUPFD_CLOEXEC, 0) : open("/", O_RDONLY | O_CLOEXEC));
    if (!copy && (errno == EMFILE || errno == ENFILE))
      return failure("cannot read the GPUs: {}; raise the limit with `ulimit -n`", errno_text(errno));
  }
  return {};
}

}  // namespace

Engine::Engine(const EngineOptions& options)
    : platform_(options.platform), processes_(platform_.root, options.command, pool_, clock()) {}

Result<std::unique_ptr<Engine>> Engine::start(const EngineOptions& options) {
  if (const auto checked = check_spare_descriptors(); !checked) return propagate(checked);
  const StartUp start_up(options);
  std::unique_ptr<Engine> engine(new Engine(options));
  auto found = find_devices_patiently(options, engine->pool_, start_up);
  if (!found) return propagate(found);

  Channels& channels = engine->channels_;
  for (FoundDevice& device : *found) {
    device.device.index = static_cast<int>(channels.size());
    channels.push_back(std::make_unique<DeviceChannel>(std::move(device), engine->pool_, engine->clock()));
  }
  if (const auto waited = wait_for_devices(channels, start_up); !waited) return propagate(waited);

  for (auto& channel : channels) {
    if (!channel->is_forbidden()) continue;
    engine->forbidden_.push_back(channel->device().index);
    channel.reset();
  }
  std::erase(channels, nullptr);
  if (channels.empty()) {
    return failure(
        "no permission to open any GPU. Under Slurm, ask for one (--gres=gpu:1); else see who may use /dev/nvidia*");
  }
  return engine;
}

Result<std::vector<int>> Engine::select(const GpuSelection& selection) const {
  for (const int index : forbidden_) {
    if (!selection.selects_all() && selection.selects({.index = index})) {
      return failure("no permission to open GPU {}", index);
    }
  }
  return selection.resolve(devices());
}

std::vector<Device> Engine::devices() const {
  std::vector<Device> devices;
  devices.reserve(channels_.size());
  for (const auto& channel : channels_) devices.push_back(channel->device());
  return devices;
}

}  // namespace gpuvane
