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

struct EngineSlot {
  std::uint64_t generation = fork_generation();
  std::mutex mutex;
  std::unique_ptr<Engine> engine;
  EngineSlot* parents = nullptr;  // keeps an inherited slot from looking like a leak
};

// A child takes a new slot, since the old one's mutex may have been held at the fork.
EngineSlot& slot_of_this_process() {
  static std::atomic<EngineSlot*> current = nullptr;
  EngineSlot* seen = current;
  while (seen == nullptr || seen->generation != fork_generation()) {
    auto fresh = std::make_unique<EngineSlot>();
    fresh->parents = seen;
    if (current.compare_exchange_strong(seen, fresh.get())) return *fresh.release();
  }
  return *seen;
}

}  // namespace

Result<Engine*> process_engine(const std::stop_token& stop) {
  guard_forks();
  EngineSlot& slot = slot_of_this_process();
  const std::lock_guard lock(slot.mutex);
  if (slot.engine) return slot.engine.get();

  constexpr int kNoSupervisor = -1;
  auto started = Engine::start({.platform = {.root = system_root()},
                                .command = CommandTree{.command = getpid(), .supervisor = kNoSupervisor},
                                .keep_waiting = [&](Duration /*waited*/) { return !stop.stop_requested(); }});
  if (!started) return propagate(started);
  guard_exit();
  slot.engine = std::move(*started);
  return slot.engine.get();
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
  options.most_frames = options.keep / options.period + 2;
  const double frame_mib = static_cast<double>(options.gpus.size() * sizeof(DeviceSample)) / kBytesPerMib;
  if (const double mib = frame_mib * static_cast<double>(options.most_frames); mib > kMostHistoryMib) {
    return bad_input(
        "keeping {} of samples would take {:.0f} MiB, past the limit of {}; keep less, or make a recording",
        format_duration(options.keep), mib, kMostHistoryMib);
  }
  auto watch = std::make_unique<Watch>(**engine, std::move(options));
  if (!watch->wait_for_first_frame(stop)) return failure("stopped");
  return watch;
}

}  // namespace gpuvane
