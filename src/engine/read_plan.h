#pragma once

#include <array>

#include "backends/backend.h"

namespace gpuvane {

// The least time between two reads of the process list, or of a field, according to its cost.
inline constexpr Duration kProcessPeriod = 100ms;
inline constexpr Duration kSlowFieldPeriod = 1s;
inline constexpr Duration kRareFieldPeriod = 10s;
inline constexpr Duration kUnavailablePeriod = 60s;  // for what was unsupported or forbidden, which seldom changes

// Decides which of the values wanted from one device need a driver call now. Time in the driver is taken from every
// job on the machine, so a value that is costly or changes slowly is read less often than it is asked for.
class ReadPlan {
 public:
  Query due(const Query& wanted, SteadyTime now) const;

  // Schedules the next reads, given the answer to a query that was made at `now` and lasted for `took`.
  void record(const Query& asked, const DeviceSample& answer, SteadyTime now, Duration took);

  // Makes every value that can have changed due at once. Fields that were unavailable keep their schedule.
  void expire();

 private:
  Duration process_period(Duration took);

  FieldSet changeable_;
  std::array<SteadyTime, kFieldCount> fields_due_{};
  SteadyTime processes_due_;
  std::array<Duration, 4> process_reads_took_{};
};

}  // namespace gpuvane
