#include "engine/sampler.h"

#include <algorithm>
#include <ranges>

namespace gpuvane {
namespace {

// Less would blame the GPU for an ordinary delay in scheduling.
constexpr Duration kShortestWait = 100ms;

constexpr Duration kLongestTurn = 20ms;

// What /proc gets even when a device has used up the round.
constexpr Duration kShortestIdentityWait = 50ms;

}  // namespace

Sampler::Sampler(Engine& engine, std::span<const int> gpus, const Query& query) : engine_(engine), query_(query) {
  for (const auto& channel : engine.channels_) {
    if (std::ranges::find(gpus, channel->device().index) != gpus.end())
      sources_.push_back({channel.get(), channel->cursor()});
  }
}

// Nobody waits for a tick's frame as for a command's answer, so it can spare the threads a fiftieth of its period.
Frame Sampler::sample(Duration period, const std::stop_token& stop) {
  return take_frame({.usual = std::clamp(period, kShortestWait, kLongestWait),
                     .when_lagging = std::min(period / 2, kLongestWait),
                     .turn = std::clamp(period / 50, kShortestTurn, kLongestTurn)},
                    stop);
}

Frame Sampler::sample_patiently(const std::stop_token& stop) {
  return take_frame({.usual = kLongestWait, .when_lagging = kLongestWait, .turn = kShortestTurn}, stop);
}

Frame Sampler::take_frame(const Patience& patience, const std::stop_token& stop) {
  const Clock& clock = engine_.clock();
  const SteadyTime began = clock.steady();
  Frame frame{.time = clock.wall(), .host = {.name = engine_.host()}};
  for (Source& source : sources_) source.ticket = source.channel->request(query_);

  const Deadline usual{clock, began + patience.usual, stop};
  const Deadline brief{clock, began + patience.when_lagging, stop};
  // Last first: quick answers come in order, so that this sleeps only once.
  for (Source& source : std::views::reverse(sources_)) {
    source.lagging = !source.channel->wait(source.ticket, source.lagging ? brief : usual, patience.turn);
  }
  // If we wake long after the deadline, the whole process was stopped, and the devices have not had their time.
  if (std::ranges::any_of(sources_, &Source::lagging) && clock.steady() > usual.time + kShortestWait) {
    const Deadline again{system_clock(), system_clock().steady() + patience.usual, stop};
    for (Source& source : sources_) source.lagging = !source.channel->wait(source.ticket, again, patience.turn);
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
