#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tui/sources/seekable_run.h"
#include "tui/sources/source.h"

namespace gpuvane::tui {

// Plays a stored run at its own pace, or faster or slower.
class Replay final : public Source {
 public:
  Replay(std::unique_ptr<SeekableRun> stored, std::string user, const Clock& clock);

  std::optional<Duration> catch_up(const View& view) override;
  Scene scene() const override;
  Result<std::string> carry_out(const Request& request) override;

 private:
  void show(std::uint64_t frame);
  void seek(Duration by);
  Result<std::string> go_to_finding(bool forwards);

  std::unique_ptr<SeekableRun> run_;
  std::string user_;
  const Clock& clock_;
  std::vector<Duration> finding_positions_;
  std::vector<Finding> findings_;
  double speed_ = 1;
  bool is_paused_ = false;
  Duration playhead_{};  // the position in the run, which also advances between frames
  std::optional<SteadyTime> moved_at_;
};

}  // namespace gpuvane::tui
