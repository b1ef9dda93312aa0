#include "tui/sources/tree_probe.h"

#include "base/thread.h"
#include "engine/job/job_reader.h"

namespace gpuvane::tui {
namespace {

constexpr Duration kTreePeriod = 500ms;
constexpr Duration kLongestTreeRead = 2s;

}  // namespace

TreeProbe::TreeProbe(std::string root, Aim aim, MemoryOpener open_memory, std::function<void()> wake)
    : aim_(std::move(aim)), wake_(std::move(wake)) {
  auto started = start_thread(
      [this, root = std::move(root), open_memory = std::move(open_memory)] { read_until_stopped(root, open_memory); },
      [this](const Error& error) { fail(error); });
  if (started) {
    thread_ = std::move(*started);
  } else {
    fail(started.error());
  }
}

// The thread only ever waits for the reader's own, so it ends at once even while /proc blocks.
TreeProbe::~TreeProbe() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
}

Result<TreeTrack> TreeProbe::track() {
  const auto lock = condition_.lock();
  return track_;
}

void TreeProbe::read_until_stopped(const std::string& root, const MemoryOpener& open_memory) {
  const Clock& clock = system_clock();
  const std::stop_token stop = stop_.get_token();
  const SteadyTime start = clock.steady();
  JobReader reader(root, {.tree = {.command = aim_.top_pid}, .open_memory = open_memory});
  for (std::uint64_t round = 0; !stop.stop_requested(); ++round) {
    const auto sample = reader.read({.gpu_pids = aim_.gpu_pids,
                                     .wants_stacks = true,
                                     .deadline = {clock, clock.steady() + kLongestTreeRead, stop}});
    if (sample) {
      const auto lock = condition_.lock();
      track_->add({.sample = round, .elapsed = clock.steady() - start, .time = clock.wall()}, sample);
    }
    wake_();
    condition_.wait({clock, clock.steady() + kTreePeriod, stop}, [] { return false; });
  }
}

void TreeProbe::fail(const Error& error) {
  const auto lock = condition_.lock();
  track_ = tl::unexpected(error);
}

}  // namespace gpuvane::tui
