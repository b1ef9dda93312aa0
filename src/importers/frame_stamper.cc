#include "importers/frame_stamper.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kMostHeldRounds = 64;
constexpr std::size_t kLongestHostInWarning = 60;

// A time is wild if it is this far from its neighbours, and many times as far as they are from each other. At either
// end of a log it has neighbours on one side only, and may be the lone sample of another day's run.
constexpr Duration kWildWithin = 10min;
constexpr Duration kWildAtEnd = 7 * 24h;
constexpr int kWildFactor = 20;

}  // namespace

void FrameStamper::add(std::size_t host, const std::string& name, std::vector<DeviceSample>& gpus,
                       const std::optional<Timestamp>& time) {
  while (hosts_.size() <= host) hosts_.push_back({.clock = LogClock(interval_)});
  if (hosts_[host].name != name) hosts_[host].name = name;
  held_.push_back({host, time, std::exchange(gpus, {})});
  if (held_.size() > std::min(2 * hosts_.size(), kMostHeldRounds)) gpus = send_oldest();
}

void FrameStamper::finish() {
  while (!held_.empty()) send_oldest();
}

std::vector<DeviceSample> FrameStamper::send_oldest() {
  Round& round = held_.front();
  HostTimes& host = hosts_[round.host];
  ++host.frames;
  if (const auto replacement = replacement_time()) {
    round.time = replacement;
    if (!std::exchange(has_seen_wild_time_, true))
      warnings_.add(fmt::format("ignored the time of {}, which is far from those around it", name_sample(host)));
  } else if (round.time) {
    if (host.last) host.last_step = abs(round.time->offset - host.last->offset);
    host.last = round.time;
  }

  Frame& frame = pipe_.next();
  if (frame.host.name != host.name) frame.host.name = host.name;
  std::vector<DeviceSample> spare = std::exchange(frame.gpus, std::move(round.gpus));
  const bool was_in_order = host.clock.steps_back() == 0;
  host.clock.stamp(frame, round.time);
  if (was_in_order && host.clock.steps_back() > 0)
    warnings_.add(fmt::format("the time steps back at {}; such steps count as no time passing", name_sample(host)));
  held_.pop_front();
  pipe_.send();
  return spare;
}

std::optional<Timestamp> FrameStamper::replacement_time() const {
  const Round& round = held_.front();
  if (!round.time) return std::nullopt;
  const HostTimes& host = hosts_[round.host];
  const auto distance = [&](const Timestamp& other) { return abs(other.offset - round.time->offset); };
  const bool has_before = host.last && host.last->origin == round.time->origin;
  if (has_before && distance(*host.last) <= kWildWithin) return std::nullopt;

  std::vector<Timestamp> after;
  for (auto later = held_.begin() + 1; later != held_.end(); ++later) {
    if (later->host == round.host && later->time && later->time->origin == round.time->origin)
      after.push_back(*later->time);
  }
  const auto is_wild = [](Duration away, Duration least, Duration usual) {
    return away > std::max(least, kWildFactor * usual);
  };
  if (!has_before) {
    const bool wild =
        after.size() > 1 && is_wild(distance(after[0]), kWildAtEnd, abs(after[1].offset - after[0].offset));
    return wild ? std::optional(after[0]) : std::nullopt;
  }
  const bool wild = after.empty() ? host.last_step && is_wild(distance(*host.last), kWildAtEnd, *host.last_step)
                                  : is_wild(distance(after[0]), kWildWithin, abs(after[0].offset - host.last->offset));
  return wild ? host.last : std::nullopt;
}

std::string FrameStamper::name_sample(const HostTimes& host) const {
  return fmt::format("sample {}{}", host.frames,
                     hosts_.size() > 1 ? " of " + ellipsize(host.name, kLongestHostInWarning) : "");
}

}  // namespace gpuvane::importers
