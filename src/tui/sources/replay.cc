#include "tui/sources/replay.h"

#include <algorithm>
#include <cmath>

namespace gpuvane::tui {
namespace {

constexpr double kSlowest = 1.0 / 8;
constexpr double kFastest = 4096;
constexpr Duration kShortestPicture = 50ms;

// A speed that this machine cannot keep up must not keep the keys waiting.
constexpr std::uint64_t kMostFramesAtOnce = 512;

}  // namespace

Replay::Replay(std::unique_ptr<SeekableRun> reel, std::string user, const Clock& clock)
    : reel_(std::move(reel)), user_(std::move(user)), clock_(clock) {
  for (const std::uint64_t frame : reel_->landmarks()) landmarks_.push_back(reel_->position_of(frame));
  show(0);
}

std::optional<Duration> Replay::catch_up(const View& /*view*/) {
  const SteadyTime now = clock_.steady();
  const Duration passed = now - std::exchange(moved_at_, now).value_or(now);
  if (is_paused_) return std::nullopt;

  const Duration playhead = playhead_ + from_seconds(to_seconds(passed) * speed_);
  const std::uint64_t due = reel_->frame_at(playhead);
  if (due > reel_->frame()) show(std::min(due, reel_->frame() + kMostFramesAtOnce));
  is_paused_ = reel_->frame() == reel_->last_frame();
  if (is_paused_) return std::nullopt;

  // Nobody wants to sit through the hours in which a logger was stopped.
  const Duration next = reel_->position_of(reel_->frame() + 1);
  playhead_ = std::clamp(playhead, next - 2 * reel_->period(), next);
  return std::max(from_seconds(to_seconds(next - playhead_) / speed_), kShortestPicture);
}

Scene Replay::scene() const {
  return {.model = reel_->model(),
          .host = reel_->start().host,
          .user = user_,
          .findings = findings_,
          .playback = Playback{.position = reel_->position_of(reel_->frame()),
                               .length = reel_->position_of(reel_->last_frame()),
                               .speed = speed_,
                               .is_paused = is_paused_,
                               .landmarks = landmarks_}};
}

Result<std::string> Replay::carry_out(const Request& request) {
  const auto* const transport = std::get_if<Transport>(&request);
  if (transport == nullptr) return "";
  const double amount = transport->amount;
  moved_at_.reset();
  switch (transport->kind) {
    case Transport::Kind::pause:
      is_paused_ = !is_paused_;
      if (!is_paused_ && reel_->frame() == reel_->last_frame()) show(0);
      break;
    case Transport::Kind::step:
      is_paused_ = true;
      show(std::max<std::int64_t>(static_cast<std::int64_t>(reel_->frame()) + std::llround(amount), 0));
      break;
    case Transport::Kind::seek:
      seek(from_seconds(amount));
      break;
    case Transport::Kind::jump:
      show(amount == 0 ? 0
                       : reel_->frame_at(from_seconds(amount * to_seconds(reel_->position_of(reel_->last_frame())))));
      break;
    case Transport::Kind::speed:
      speed_ = std::clamp(speed_ * std::exp2(amount), kSlowest, kFastest);
      break;
    case Transport::Kind::finding:
      return go_to_finding(amount > 0);
  }
  return "";
}

void Replay::show(std::uint64_t frame) {
  reel_->wind_to(frame);
  playhead_ = reel_->position_of(reel_->frame());
  findings_ = reel_->findings();
}

void Replay::seek(Duration by) {
  const std::uint64_t frame = reel_->frame_at(reel_->position_of(reel_->frame()) + by);
  show(by > 0s ? std::max(frame, reel_->frame() + 1) : frame);  // across a gap too
}

Result<std::string> Replay::go_to_finding(bool forwards) {
  const auto landmarks = reel_->landmarks();
  const auto [here, after] = std::ranges::equal_range(landmarks, reel_->frame());
  if (forwards ? after == landmarks.end() : here == landmarks.begin())
    return fmt::format("there is no {} finding", forwards ? "later" : "earlier");
  is_paused_ = true;
  show(forwards ? *after : *std::prev(here));
  return "";
}

}  // namespace gpuvane::tui
