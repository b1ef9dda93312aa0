#pragma once

// Tells what each run uses of one card or MIG instance, and whether another process or throttling disturbed it.
//
// The list of a card's processes is costly and comes seldom, so it would miss the peaks of a short run. But the card is
// ours alone, so a run's memory is the card's, less what others held before the run. The lists serve to notice when
// that changes.

#include <map>
#include <optional>
#include <string>

#include "analysis/stats/tally.h"
#include "analysis/stats/unlisted_use.h"
#include "model/frame.h"

namespace gpuvane {

// The longest time over which drivers average utilization.
inline constexpr Duration kUtilizationLag = 1s;

struct CardUse {
  std::optional<double> peak_mib;
  std::optional<double> energy_j;
  std::optional<double> utilization_percent;
  std::string spoilt_by;
};

class CardMeter {
 public:
  // `instance` is the UUID of a MIG instance, or empty.
  explicit CardMeter(std::string instance) : instance_(std::move(instance)) {}

  // Between runs: whether the memory in use is as at the last rest(), so that there is no need for a new list.
  bool is_at_rest(const DeviceSample& sample) const;

  // Between runs: takes a sample with a fresh list of processes.
  void rest(const DeviceSample& sample);

  // What would spoil a run that started now, or nothing.
  std::string disturbance(const DeviceSample& sample) const;

  // The samples for these two need no list of processes.
  void begin(const DeviceSample& sample);
  CardUse end(const DeviceSample& sample, Duration run_time);

  // Takes every periodic sample. `elapsed` is the time since the run began, and is empty between runs.
  void add(const DeviceSample& sample, std::optional<Duration> elapsed);

 private:
  struct Listed {
    double others_mib = 0;
    std::optional<double> own_mib;  // unknown if none of our processes is listed with its memory
    std::string active_other;       // a sentence on one that computes, or whose memory has changed
  };

  struct Run {
    double others_before_mib = 0;
    std::optional<double> energy_before_j;
    Tally memory_mib;
    Tally power_w;
    Tally early_utilization;
    Tally utilization;
    UnlistedUse unlisted;
    std::uint64_t samples = 0;
    std::uint64_t throttled_samples = 0;
    std::string throttling;
    std::string spoilt_by;
  };

  std::optional<double> used_mib(const DeviceSample& sample) const;
  Listed read_list(const DeviceSample& sample);
  std::string find_hidden_use(const DeviceSample& sample, const Listed& listed, Duration elapsed);

  std::string instance_;
  bool has_seen_own_process_ = false;
  std::string active_other_;

  // As of the last rest().
  bool has_rested_ = false;
  std::optional<double> rest_mib_;
  std::map<int, std::optional<double>> resting_others_;  // their memory, by pid
  double resting_others_mib_ = 0;                        // listed or not
  double unlisted_mib_ = 0;
  double least_unlisted_mib_ = 0;

  Run run_;
};

}  // namespace gpuvane
