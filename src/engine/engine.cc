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

using Channels = std::vector<std::unique_ptr<DeviceChannel>>;

// Waits for the drivers to start, in slices, so that the caller's `keep_waiting` can end the wait.
class StartUp {
 public:
  explicit StartUp(const EngineOptions& options)
      : options_(options), clock_(*options.platform.clock), began_(clock_.steady()) {}

  Deadline in(Duration wait) const { return {clock_, clock_.steady() + wait}; }

  // Repeats `step` until it returns true. Each call must return by the deadline that it is given.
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

struct Discovery {
  std::vector<FoundDevice> devices;
  std::vector<std::string> backend_errors;
};

Discovery ask_backends(const std::vector<Backend>& backends, const Platform& platform, const GpuSelection& needed) {
  Discovery discovery;
  for (const Backend& backend : backends) {
    if (needed.has_only_indices_below(discovery.devices.size())) break;
    auto found = backend(platform);
    if (found) {
      std::ranges::move(*found, std::back_inserter(discovery.devices));
    } else {
      discovery.backend_errors.push_back(found.error().message);
    }
  }
  return discovery;
}

// The backends run on a worker, because starting a driver can hang.
Result<Discovery> find_devices(const EngineOptions& options, const Platform& platform, ThreadPool& pool,
                               const StartUp& start_up) {
  const auto found = std::make_shared<Discovery>();
  Worker worker(pool, [found, backends = options.backends, platform, needed = options.needed] {
    *found = ask_backends(backends, platform, needed);
  });
  const Worker::RequestNumber request = worker.request();
  const auto waited = start_up.wait_for([&](const Deadline& deadline) { return worker.wait(request, deadline); });
  if (!waited) return propagate(waited);
  if (const auto ran = worker.result(); !ran) return failure("cannot look for GPUs: {}", ran.error().message);
  if (found->devices.empty()) return failure("no GPU found: {}", fmt::join(found->backend_errors, "; "));
  return std::move(*found);
}

// While no device has attached, the driver is still starting and gets the long wait. After that, the others are
// waited for until they are unresponsive.
Result<> wait_for_devices(const Channels& channels, const StartUp& start_up) {
  const auto waited = start_up.wait_for([&](const Deadline& deadline) {
    return channels.back()->wait_until_identified(deadline) ||
           std::ranges::any_of(channels, &DeviceChannel::has_attached);
  });
  if (!waited) return propagate(waited);
  return start_up.wait_for([&](const Deadline& deadline) {
    return std::ranges::all_of(channels, [&](const auto& channel) {
      return channel->wait_until_identified(deadline) ||
             deadline.time - last_progress_among(*channel, channels) >= kLongestCall;
    });
  });
}

// A file in /sys or /proc that cannot be opened counts as absent. So a process that has run out of descriptors would
// silently miss GPUs, and it is better to refuse at the start.
Result<> check_spare_descriptors() {
  constexpr std::size_t kDescriptorsNeeded = 12;
  std::array<Fd, kDescriptorsNeeded> spare;
  for (Fd& copy : spare) {
    copy = Fd(spare[0] ? fcntl(spare[0].get(), F_DUPFD_CLOEXEC, 0) : open("/", O_RDONLY | O_CLOEXEC));
    if (!copy && (errno == EMFILE || errno == ENFILE))
      return failure("cannot read the GPUs: {}; raise the limit with `ulimit -n`", errno_text(errno));
  }
  return {};
}

}  // namespace

Engine::Engine(const EngineOptions& options)
    : platform_(options.platform), processes_(platform_.root, options.command, pool_, clock()) {
  platform_.budget = std::make_shared<DriverBudget>(options.driver_share);
}

Result<std::unique_ptr<Engine>> Engine::start(const EngineOptions& options) {
  if (const auto checked = check_spare_descriptors(); !checked) return propagate(checked);
  const StartUp start_up(options);
  std::unique_ptr<Engine> engine(new Engine(options));
  auto found = find_devices(options, engine->platform_, engine->pool_, start_up);
  if (!found) return propagate(found);
  engine->backend_errors_ = std::move(found->backend_errors);

  Channels& channels = engine->channels_;
  // A UUID is known only once its card is open, and an error about an index that does not exist lists all the cards.
  const bool opens_all = !options.needed.has_only_indices_below(found->devices.size());
  for (int index = 0; FoundDevice& device : found->devices) {
    device.device.index = index++;
    if (!opens_all && !options.needed.selects(device.device)) continue;
    channels.push_back(std::make_unique<DeviceChannel>(std::move(device), engine->pool_, engine->clock()));
  }
  if (const auto waited = wait_for_devices(channels, start_up); !waited) return propagate(waited);

  for (auto& channel : channels) {
    if (!channel->is_forbidden()) continue;
    engine->forbidden_.push_back(channel->device().index);
    channel.reset();
  }
  std::erase(channels, nullptr);
  if (channels.empty() && !opens_all) return failure("no permission to open GPU {}", engine->forbidden_.front());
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
