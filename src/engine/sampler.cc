#include "engine/sampler.h"

#include <algorithm>
#include <ranges>

namespace gpuvane {
namespace {

// With a shorter wait, an ordinary delay in scheduling our thread would make a GPU look unresponsive.
constexpr Duration kShortestWait = 100ms;

// Reading all devices on one thread costs less CPU than waking a thread for each, but takes longer. A periodic frame
// can afford to be a little late, so the devices share one thread for up to 2% of the period.
constexpr int kPeriodPerSharing = 50;
constexpr Duration kLongestSharing = 20ms;

// New processes get this long to be looked up in /proc, even if a slow device has used up all the time for the frame.
constexpr Duration kShortestIdentityWait = 50ms;

}  // namespace

Sampler::Sampler(Engine& engine, std::span<const int> gpus, const Query& query) : engine_(engine), query_(query) {
  for (const auto& channel : engine.channels_) {
    if (std::ranges::find(gpus, channel->device().index) != gpus.end())
      sources_.push_back({channel.get(), channel->cursor()});
  }
}

Frame Sampler::sample(Duration period, const std::stop_token& stop) {
  return take_frame({.usual = std::clamp(period, kShortestWait, kLongestWait),
                     .when_lagging = std::min(period / 2, kLongestWait),
                     .sharing = std::clamp(period / kPeriodPerSharing, kShortestSharing, kLongestSharing)},
                    stop);
}

Frame Sampler::sample_patiently(const std::stop_token& stop) {
  return take_frame({.usual = kLongestWait, .when_lagging = kLongestWait, .sharing = kShortestSharing}, stop);
}

Frame Sampler::take_frame(const Patience& patience, const std::stop_token& stop) {
  const Clock& clock = engine_.clock();
  const SteadyTime began = clock.steady();
  Frame frame{.time = clock.wall(), .host = {.name = engine_.host()}};
  for (Source& source : sources_) source.request = source.channel->request(query_);

  const Deadline usual{clock, began + patience.usual, stop};
  const Deadline brief{clock, began + patience.when_lagging, stop};
  // Quick devices answer in order on one thread. Waiting for the last one first means that we usually sleep only once.
  for (Source& source : std::views::reverse(sources_)) {
    source.lagging = !source.channel->wait(source.request, source.lagging ? brief : usual, patience.sharing);
  }
  // If we wake long after the deadline, the whole process was stopped, as by Ctrl-Z. The devices' threads were stopped
  // too, so they get their time again.
  if (std::ranges::any_of(sources_, &Source::lagging) && clock.steady() > usual.time + kShortestWait) {
    const Deadline again{system_clock(), system_clock().steady() + patience.usual, stop};
    for (Source& source : sources_) source.lagging = !source.channel->wait(source.request, again, patience.sharing);
  }
  frame.gpus.reserve(sources_.size());
  for (Source& source : sources_) frame.gpus.push_back(source.channel->collect(query_, !source.lagging, source.cursor));
  engine_.processes_.identify(frame, {clock, std::max(usual.time, clock.steady() + kShortestIdentityWait), stop});
  return frame;
}

void Sampler::refresh() {
  for (const Source& source : sources_) source.channel->refresh();
}

Frame Sampler::sample_afresh(const std::stop_token& stop) {
  refresh();
  Frame frame = sample_patiently(stop);
  for (DeviceSample& gpu : frame.gpus) gpu.xids.clear();
  return frame;
}

}  // namespace gpuvane
