#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/leak/growth.h"
#include "analysis/leak/growth_by_phase.h"
#include "analysis/leak/memory_trace.h"

namespace gpuvane {

struct MemoryReading {
  double mib = 0;
  std::optional<double> ceiling_mib;  // the most that the holder could have beside the other users
  bool computes = true;               // whether the job's GPU works; true if that is unknown
  std::string_view phase;
  double unlisted_mib = 0;  // what it has taken since `mib` was read, where a fresher reading tells that
};

struct Leak {
  Growth growth;
  std::optional<double> left_mib;  // until the ceiling
  std::optional<PhaseShare> phase;
  bool may_be_loading = false;  // the job is young, and its GPU has not worked yet

  double gain_mib() const { return growth.to_mib - growth.from_mib; }
  // These two need a run with times.
  std::optional<double> mib_per_min() const;
  std::optional<double> seconds_to_full() const;
};

// Follows one holder of memory on a card or on the host. The holder may run one job after another, and each job is
// judged by itself. Growth that mostly came before the job's GPU began to work was loading, and is no leak.
class LeakWatch {
 public:
  explicit LeakWatch(MemoryPlace place) : place_(place) {}

  void add(const SamplePosition& now, const MemoryReading& reading);
  void end_job();

  const MemoryTrace& trace() const { return trace_; }  // of the job that runs now
  double latest_mib() const { return latest_mib_; }
  // Whether a job was long enough to judge. A long time with next to no memory counts only if there was no job at all,
  // since waiting before or after a short job does not make that job any longer.
  bool was_judged() const { return held_a_job_ ? judged_a_job_ : judged_a_wait_; }

  // Whether a job grew in a way that only a longer run could tell from a leak.
  bool is_in_doubt() const { return is_in_doubt_; }

  // The leak that grew most among the jobs that have ended.
  const std::optional<Leak>& worst_leak() const { return worst_leak_; }

  // The leak of the job that runs now. Judging is slow, so the answer is cached. It is renewed when the job has become
  // a 32nd longer, and every minute for as long as the job leaks.
  const std::optional<Leak>& present_leak() const;

 private:
  void follow_phases(double mib, std::string_view phase);
  void follow_work(const SamplePosition& now, bool computes);
  bool was_loading(const Growth& growth) const;
  std::optional<Leak> leak_of(const std::optional<Growth>& growth) const;

  MemoryPlace place_;
  MemoryTrace trace_;
  GrowthByPhase phases_;
  GrowthByPhase phases_before_exit_;  // as of before the latest fall, in case that is the job giving everything back
  Duration started_{};
  Duration latest_time_{};
  double latest_mib_ = 0;
  std::optional<double> ceiling_mib_;
  std::optional<SamplePosition> works_since_;
  std::uint64_t working_readings_ = 0;
  bool is_falling_ = false;
  bool held_a_job_ = false;
  bool is_in_doubt_ = false;
  bool judged_a_job_ = false;
  bool judged_a_wait_ = false;
  std::optional<Leak> worst_leak_;
  mutable std::optional<Leak> present_leak_;
  mutable std::uint64_t next_judgement_ = 0;  // the number of readings at which the cache expires
  mutable Duration judged_at_{};
};

// Keeps the leak that grew most. One that may be loading gives way to any other.
void keep_worse(std::optional<Leak>& worst, const std::optional<Leak>& leak);

}  // namespace gpuvane
