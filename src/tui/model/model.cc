#include "tui/model/model.h"

#include <algorithm>

namespace gpuvane::tui {
namespace {

// The charts of one process take 14 kB.
constexpr std::size_t kMostChartedProcesses = 256;

bool hides_its_processes(const DeviceSample& gpu) {
  return gpu.state == DeviceState::ok ? !has_number(gpu.process_status) : gpu.state != DeviceState::asleep;
}

}  // namespace

void Model::add(const Frame& frame) {
  frame_ = frame;
  time_.advance(timeline_.advance(frame));
  if (!frame.marks.empty()) phase_ = frame.marks.back().name;

  for (const DeviceSample& gpu : frame.gpus) gpus_.try_emplace(gpu.index());
  for (auto& [index, track] : gpus_) {
    const DeviceSample* const sample = sample_of(index);
    track.add(time_, now(), {sample, sample != nullptr ? 1U : 0U});
  }
  all_.add(time_, now(), frame.gpus);
  follow_processes();
  if (frame.job) tree_.add(now(), frame.job);
  findings_.add(now(), frame);
}

const DeviceSample* Model::sample_of(int gpu) const {
  const auto found = std::ranges::lower_bound(frame_.gpus, gpu, {}, &DeviceSample::index);
  return found != frame_.gpus.end() && found->index() == gpu ? &*found : nullptr;
}

void Model::follow_processes() {
  for (const DeviceSample& gpu : frame_.gpus) {
    for (const Process& process : gpu.processes) {
      const bool is_charted = processes_.size() < kMostChartedProcesses;
      const auto entry =
          processes_.try_emplace({gpu.index(), process.pid, process.instance}, gpu.index(), now(), is_charted);
      entry.first->second.add(time_, now(), process);
    }
  }
  // A process that is no longer listed has ended, unless its GPU cannot list processes now. Then it is kept, because
  // the jobs on a GPU that hangs are the ones that its users look for.
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    ProcessTrack& track = entry->second;
    if (track.seen().end.sample != now().sample) {
      const DeviceSample* const gpu = sample_of(track.gpu());
      if (gpu == nullptr || !hides_its_processes(*gpu)) {
        entry = processes_.erase(entry);
        continue;
      }
      track.lose_sight(time_, now());
    }
    ++entry;
  }
}

}  // namespace gpuvane::tui
