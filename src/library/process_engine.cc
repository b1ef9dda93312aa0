#include "library/process_engine.h"

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "base/duration_text.h"
#include "base/units.h"
#include "engine/threads/fork_guard.h"
#include "host/host.h"

namespace gpuvane {
namespace {

struct EngineHolder {
  std::uint64_t generation = fork_generation();
  std::mutex mutex;
  std::unique_ptr<Engine> engine;
  std::mutex isolated_mutex;
  std::unique_ptr<Engine> isolated_engine;
  EngineHolder* parents = nullptr;  // keeps the parent's holder reachable, so that leak checkers do not report it
};

// A forked child makes a new holder, because another thread may have held the old one's mutex at the fork.
EngineHolder& holder_of_this_process() {
  static std::atomic<EngineHolder*> current = nullptr;
  EngineHolder* seen = current;
  while (seen == nullptr || seen->generation != fork_generation()) {
    auto fresh = std::make_unique<EngineHolder>();
    fresh->parents = seen;
    if (current.compare_exchange_strong(seen, fresh.get())) return *fresh.release();
  }
  return *seen;
}

Result<Engine*> start_once(std::unique_ptr<Engine>& engine, std::vector<Backend> backends, int job_pid,
                           const std::stop_token& stop, const std::function<bool()>& give_up) {
  if (engine) return engine.get();
  const auto keep_waiting = [&](Duration /*waited*/) { return !stop.stop_requested() && !(give_up && give_up()); };
  auto started = Engine::start({.backends = std::move(backends),
                                .platform = {.root = system_root()},
                                .command = CommandTree{.command = job_pid},
                                .keep_waiting = keep_waiting});
  if (!started) return propagate(started);
  guard_exit();
  engine = std::move(*started);
  return engine.get();
}

}  // namespace

Result<Engine*> process_engine(const std::stop_token& stop, const std::function<bool()>& give_up) {
  guard_forks();
  EngineHolder& holder = holder_of_this_process();
  const std::lock_guard lock(holder.mutex);
  return start_once(holder.engine, all_backends(), getpid(), stop, give_up);
}

Result<Engine*> isolated_engine(const nvml::DriverProgram& program, int job_pid, const std::stop_token& stop) {
  guard_forks();
  EngineHolder& holder = holder_of_this_process();
  const std::lock_guard lock(holder.isolated_mutex);
  return start_once(holder.isolated_engine, all_backends(program), job_pid, stop, {});
}

Result<Frame> take_snapshot(const GpuSelection& gpus, const Query& query, const std::stop_token& stop) {
  const auto engine = process_engine(stop);
  if (!engine) return propagate(engine);
  return (*engine)->select(gpus).map(
      [&](const std::vector<int>& indices) { return Sampler(**engine, indices, query).sample_afresh(stop); });
}

Result<std::unique_ptr<Watch>> start_watch(const GpuSelection& gpus, WatchOptions options,
                                           const std::stop_token& stop) {
  const auto engine = process_engine(stop);
  if (!engine) return propagate(engine);
  auto indices = (*engine)->select(gpus);
  if (!indices) return propagate(indices);

  options.gpus = std::move(*indices);
  options.starts_afresh = true;
  options.most_frames = options.keep / options.period + 2;  // one at each end of the time kept
  const double frame_mib = static_cast<double>(options.gpus.size() * sizeof(DeviceSample)) / kBytesPerMib;
  if (const double mib = frame_mib * static_cast<double>(options.most_frames); mib > kMostHistoryMib) {
    return bad_input(
        "keeping {} of samples would take {:.0f} MiB, past the limit of {}; keep less, or make a recording",
        format_duration(options.keep), mib, kMostHistoryMib);
  }
  auto watch = Watch::start(**engine, std::move(options));
  if (!watch) return watch;
  if (const auto sampled = (*watch)->require_first_frame(stop); !sampled) return propagate(sampled);
  return watch;
}

}  // namespace gpuvane
