#include "engine/sampler.h"

#include <algorithm>
#include <ranges>

namespace gpuvane {
namespace {

// With a shorter wait, an ordinary delay in scheduling our thread would cost a GPU its values.
constexpr Duration kShortestWait = 100ms;

// An unresponsive device still gets this long, in case its call has just returned.
constexpr Duration kWaitWhenUnresponsive = 20ms;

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
  return take_frame(query_,
                    {.for_next = std::clamp(period, kShortestWait, kLongestCall),
                     .when_lagging = std::clamp(period / 2, kShortestSharing, kLongestCall),
                     .sharing = std::clamp(period / kPeriodPerSharing, kShortestSharing, kLongestSharing)},
                    stop);
}

Frame Sampler::sample_within(Duration longest) {
  return take_frame(query_, {longest, kShortestSharing, kShortestSharing, longest}, {});
}

Frame Sampler::sample_patiently(const std::stop_token& stop) { return take_frame(query_, kPatient, stop); }

Frame Sampler::sample_afresh(const std::stop_token& stop) {
  refresh();
  Query query = query_;
  query.listing = Listing::now;
  Frame frame = take_frame(query, kPatient, stop);
  for (DeviceSample& gpu : frame.gpus) gpu.xids.clear();
  return frame;
}

void Sampler::refresh() {
  for (const Source& source : sources_) source.channel->refresh();
}

Frame Sampler::take_frame(const Query& query, const Patience& patience, const std::stop_token& stop) {
  const Clock& clock = engine_.clock();
  const SteadyTime began = clock.steady();
  Frame frame{.time = clock.wall(), .host = {.name = engine_.host()}};
  for (Source& source : sources_) {
    source.was_lagging = source.request > 0 && !source.answered;
    source.answered.reset();
    source.request = source.channel->request(query);
  }
  wait_for_answers(patience, began, stop);

  using Answer = DeviceChannel::Answer;
  const Answer missing = query.listing == Listing::now ? Answer::missing_strict : Answer::missing;
  frame.gpus.reserve(sources_.size());
  answering_time_ = 0s;
  for (Source& source : sources_) {
    const bool is_hung =
        !source.answered && clock.steady() - last_progress_among(*source.channel, engine_.channels_) >= kLongestCall;
    frame.gpus.push_back(
        source.channel->collect(query, source.answered ? Answer::arrived : missing, is_hung, source.cursor));
    if (source.answered) answering_time_ = std::max(answering_time_, *source.answered - began);
  }
  const SteadyTime identified_by =
      std::max(began + patience.for_next.value_or(kLongestCall), clock.steady() + kShortestIdentityWait);
  engine_.processes_.identify(frame, {clock, identified_by, stop});
  return frame;
}

void Sampler::wait_for_answers(const Patience& patience, SteadyTime began, const std::stop_token& stop) {
  const Clock& clock = engine_.clock();
  const Duration slice = patience.for_next.value_or(kLongestCall);
  while (!stop.stop_requested()) {
    // Quick devices answer in order on one thread. Waiting for the last one first means that we usually sleep once.
    const auto awaited = std::ranges::find_if(std::views::reverse(sources_), [&](const Source& source) {
      return !source.answered && clock.steady() < give_up_time(source, patience, began);
    });
    if (awaited == sources_.rend()) break;
    // Another device's answer can bring the time forward, so no sleep is longer than the wait that follows an answer.
    const SteadyTime wake_at = std::min(give_up_time(*awaited, patience, began),
                                        clock.steady() + (awaited->was_lagging ? patience.when_lagging : slice));
    const bool has_answered = awaited->channel->wait(awaited->request, {clock, wake_at, stop}, patience.sharing);

    // If we wake long after that time, the whole process was stopped, as by Ctrl-Z. The devices' threads were stopped
    // too, so they get time to go on.
    if (!has_answered && clock.steady() > wake_at + kShortestWait) {
      const Deadline again{system_clock(), system_clock().steady() + kShortestWait, stop};
      awaited->channel->wait(awaited->request, again, patience.sharing);
    }
    notice_answers();
  }
  notice_answers();
}

SteadyTime Sampler::give_up_time(const Source& awaited, const Patience& patience, SteadyTime began) const {
  SteadyTime first_answer = SteadyTime::max();
  SteadyTime last_answer = SteadyTime::min();
  for (const Source& source : sources_) {
    first_answer = std::min(first_answer, source.answered.value_or(first_answer));
    last_answer = std::max(last_answer, source.answered.value_or(last_answer));
  }
  SteadyTime end = last_progress_among(*awaited.channel, engine_.channels_) + kLongestCall;
  if (patience.for_next && first_answer <= last_answer) {
    // Behind one lock each device can take as long as the first. A lock need not be fair, so the first may have had it
    // to itself while the rest now take turns, and then none of them answers until nearly all do.
    const auto unanswered = std::ranges::count_if(sources_, [](const Source& source) { return !source.answered; });
    const Duration wait = std::max(awaited.was_lagging ? patience.when_lagging : *patience.for_next,
                                   (2 * unanswered - 1) * (first_answer - began));
    end = std::min(end, last_answer + wait);
  }
  if (patience.in_all) end = std::min(end, began + *patience.in_all);
  return std::max(end, began + std::min(patience.when_lagging, kWaitWhenUnresponsive));
}

void Sampler::notice_answers() {
  const Deadline now{engine_.clock(), engine_.clock().steady()};
  for (Source& source : sources_) {
    if (!source.answered && source.channel->wait(source.request, now, 0s))
      source.answered = source.channel->last_progress();
  }
}

}  // namespace gpuvane
