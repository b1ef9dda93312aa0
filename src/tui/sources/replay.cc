#include "tui/sources/replay.h"

#include <algorithm>
#include <cmath>

namespace gpuvane::tui {
namespace {

constexpr double kSlowest = 1.0 / 8;
constexpr double kFastest = 4096;
constexpr Duration kShortestPicture = 50ms;

// At a speed that this machine cannot keep up, keys must still be answered between batches of frames.
constexpr std::uint64_t kMostFramesAtOnce = 512;

}  // namespace

Replay::Replay(std::unique_ptr<SeekableRun> stored, std::string user, const Clock& clock)
    : run_(std::move(stored)), user_(std::move(user)), clock_(clock) {
  for (const std::uint64_t frame : run_->finding_frames()) finding_positions_.push_back(run_->position_of(frame));
  show(0);
}

std::optional<Duration> Replay::catch_up(const View& /*view*/) {
  const SteadyTime now = clock_.steady();
  const Duration passed = now - std::exchange(moved_at_, now).value_or(now);
  if (is_paused_) return std::nullopt;

  const Duration playhead = playhead_ + from_seconds(to_seconds(passed) * speed_);
  const std::uint64_t due = run_->frame_at(playhead);
  if (due > run_->frame()) show(std::min(due, run_->frame() + kMostFramesAtOnce));
  is_paused_ = run_->frame() == run_->last_frame();
  if (is_paused_) return std::nullopt;

  // Gaps, such as the hours in which a logger was stopped, are skipped.
  const Duration next = run_->position_of(run_->frame() + 1);
  playhead_ = std::clamp(playhead, next - 2 * run_->period(), next);
  return std::max(from_seconds(to_seconds(next - playhead_) / speed_), kShortestPicture);
}

Scene Replay::scene() const {
  return {.model = run_->model(),
          .host = run_->start().host,
          .user = user_,
          .findings = findings_,
          .playback = Playback{.position = run_->position_of(run_->frame()),
                               .length = run_->position_of(run_->last_frame()),
                               .speed = speed_,
                               .is_paused = is_paused_,
                               .landmarks = finding_positions_}};
}

Result<std::string> Replay::carry_out(const Request& request) {
  const auto* const command = std::get_if<PlaybackCommand>(&request);
  if (command == nullptr) return "";
  const double amount = command->amount;
  moved_at_.reset();
  switch (command->kind) {
    case PlaybackCommand::Kind::pause:
      is_paused_ = !is_paused_;
      if (!is_paused_ && run_->frame() == run_->last_frame()) show(0);
      break;
    case PlaybackCommand::Kind::step:
      is_paused_ = true;
      show(std::max<std::int64_t>(static_cast<std::int64_t>(run_->frame()) + std::llround(amount), 0));
      break;
    case PlaybackCommand::Kind::seek:
      seek(from_seconds(amount));
      break;
    case PlaybackCommand::Kind::jump:
      show(amount == 0 ? 0 : run_->frame_at(from_seconds(amount * to_seconds(run_->position_of(run_->last_frame())))));
      break;
    case PlaybackCommand::Kind::speed:
      speed_ = std::clamp(speed_ * std::exp2(amount), kSlowest, kFastest);
      break;
    case PlaybackCommand::Kind::finding:
      return go_to_finding(amount > 0);
  }
  return "";
}

void Replay::show(std::uint64_t frame) {
  run_->seek_to(frame);
  playhead_ = run_->position_of(run_->frame());
  findings_ = run_->findings();
}

void Replay::seek(Duration by) {
  const std::uint64_t frame = run_->frame_at(run_->position_of(run_->frame()) + by);
  show(by > 0s ? std::max(frame, run_->frame() + 1) : frame);  // moving at least one frame crosses a gap
}

Result<std::string> Replay::go_to_finding(bool forwards) {
  const auto frames = run_->finding_frames();
  const auto [here, after] = std::ranges::equal_range(frames, run_->frame());
  if (forwards ? after == frames.end() : here == frames.begin())
    return fmt::format("there is no {} finding", forwards ? "later" : "earlier");
  is_paused_ = true;
  show(forwards ? *after : *std::prev(here));
  return "";
}

}  // namespace gpuvane::tui
