#pragma once

// Tells a card on which jobs fail from jobs that would fail anywhere.
//
// A card is suspected once three different jobs in a row have failed on it. It then gets a job only now and then, so
// that it cannot use up the backlog. When a job has succeeded on another card, two of the failed jobs run again there.
// If both fail again, the fault is theirs. If they succeed, and so many failures in a row are too unlikely for this
// sweep, the card is bad: it gets no more jobs, and its failures are excused. If jobs fail on every card, none is
// suspected and nothing runs again.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "launch/ledger/ledger.h"
#include "launch/sweep/plan/plan.h"

namespace gpuvane {

// `no_evidence` is for an attempt that was interrupted or lost, or had too small a reservation.
enum class AttemptResult { succeeded, failed, failed_for_good, no_evidence };

// What follows from the end of an attempt.
struct CardVerdict {
  // These are to run again, to show whether the fault is theirs.
  std::vector<JobNumber> to_check;
  // A job is here once for each failure that is not to count. That includes those of `to_check`.
  std::vector<JobNumber> excused;

  // Slots that have just turned out to be bad, with the number of jobs that failed there and succeeded elsewhere.
  std::vector<SlotKey> bad;
  std::size_t failed = 0;
  std::size_t succeeded_elsewhere = 0;

  std::string describe_checks() const;
  std::string describe_bad(std::span<const std::string> names) const;
};

class BadCardWatch {
 public:
  // Each job takes `count` of the `candidates`.
  BadCardWatch(std::span<const SlotKey> candidates, int count);

  void note_start(JobNumber job, std::span<const SlotKey> slots, SteadyTime now);
  CardVerdict note_end(JobNumber job, AttemptResult result, SteadyTime now);

  // The slots that this job should not be given now.
  std::vector<SlotKey> left_out(JobNumber job, SteadyTime now) const;

  // Call it when a job found no room on the other slots. If none of those is known to do better, the suspects may have
  // a job again, and the result is true.
  bool give_way(SteadyTime now);

 private:
  enum class Rerun { none, due, succeeded, failed };

  struct Failure {
    std::uint64_t attempt = 0;  // the latest
    int unexcused = 0;
    Rerun rerun = Rerun::none;
  };

  struct Card {
    std::map<JobNumber, Failure> streak;  // the jobs that have failed here since the last success
    std::size_t enough = 0;               // the length at which the streak is suspicious
    std::uint64_t last_failed_attempt = 0;
    Duration longest_failure{};
    std::map<std::uint64_t, SteadyTime> running;  // when each attempt started
    std::size_t successes = 0;
    std::size_t failures = 0;
    SteadyTime suspected_since;
    SteadyTime next_job;
    bool is_bad = false;

    bool is_in_good_standing() const { return !is_bad && streak.size() < enough; }
    bool is_suspected(SteadyTime now) const;
    void note_success(std::uint64_t attempt);
  };

  struct Attempt {
    std::uint64_t number = 0;  // they are counted in the order in which they start
    SteadyTime started;
    std::vector<SlotKey> slots;
  };

  template <typename Test>
  bool has_enough_good_cards(const Test& test) const;
  bool has_better_cards() const;
  void note_result(JobNumber job, const Attempt& attempt, AttemptResult result, SteadyTime now, CardVerdict& verdict);
  bool is_past_chance(const Card& card) const;
  void judge(SlotKey key, Card& card, CardVerdict& verdict) const;

  int count_;
  std::map<SlotKey, Card> cards_;
  std::map<JobNumber, Attempt> attempts_;
  std::uint64_t started_ = 0;
};

}  // namespace gpuvane
