#pragma once

#include <cstddef>
#include <optional>

#include "importers/text/timestamp.h"
#include "model/frame.h"

namespace gpuvane::importers {

// Gives one host's frames their `time` and `elapsed`, from whatever kind of timestamp the log wrote.
class LogClock {
 public:
  explicit LogClock(std::optional<Duration> interval);

  void stamp(Frame& frame, const std::optional<Timestamp>& written);

  // How often the log's clock was set back, or its rows were out of order.
  std::size_t steps_back() const { return steps_back_; }

 private:
  Timestamp to_utc(Duration local);
  Duration step_to(const Timestamp& now);
  bool is_covered(const Timestamp& now) const;

  std::optional<Duration> interval_;
  std::optional<Duration> elapsed_;
  std::optional<Timestamp> latest_;
  Duration covered_from_{};  // the log has run without a break from this time to `latest_`
  std::size_t steps_back_ = 0;
  // A time zone's offset changes only on a quarter of an hour, so one look-up serves all the times in that quarter.
  std::optional<std::int64_t> quarter_hour_;
  Duration zone_offset_{};
};

}  // namespace gpuvane::importers
