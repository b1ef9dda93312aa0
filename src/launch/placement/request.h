#pragma once

// What a job asks for, and the limits on starting it. docs/launching.md has the rules.

#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"

namespace gpuvane {

// The ledger stores these codes: add to the end only.
enum class Policy { spread, pack, first, round_robin };

inline constexpr EnumNames<Policy, 4> kPolicyNames{{"spread", "pack", "first", "round-robin"}};

inline constexpr int kBusyUtilization = 90;  // percent; the default --max-util for sharing a card
inline constexpr int kIdleUtilization = 10;  // the default for taking a whole card
inline constexpr int kAnyUtilization = 101;

// The part of a request that other launchers see while it waits.
struct Need {
  int count = 1;
  std::optional<double> mib;           // on each card; none for whole idle cards
  std::optional<int> max_utilization;  // a card is skipped at or above it
  std::optional<int> max_jobs;         // on each card, counting this job
  Policy policy = Policy::spread;

  int utilization_limit() const { return max_utilization.value_or(mib ? kBusyUtilization : kIdleUtilization); }
  friend bool operator==(const Need&, const Need&) = default;
};

// Limits that a user accepts in order to leave GPUs for others.
struct FairShareLimits {
  std::optional<int> max_gpus;  // the most that this user may have at once
  int leave_free = 0;
};

inline constexpr double kPoliteCpuPercent = 77;
inline constexpr double kPoliteRamPercent = 80;

struct LoadLimits {
  std::optional<double> cpu_percent;
  std::optional<double> ram_percent;
};

struct HostLimits {
  LoadLimits host;
  LoadLimits user;              // already divided by the number of shares
  std::optional<unsigned> uid;  // whose share; by default the caller's
  Duration cpu_window = 200ms;
};

// The memory rule of the shell function `update_device_idx`: a card is skipped once its used memory reaches `total_mib`
// less the size of the reservation.
struct ShellRule {
  std::optional<double> total_mib;  // by default the card's own
  bool ignores_absent_gpus = false;
};

struct LaunchRequest {
  Need need;
  FairShareLimits fair_share;
  HostLimits host;
  std::string gpus;    // as in --gpus, in order of preference; empty for all
  std::string vendor;  // empty for the first that has discrete cards
  bool masks = true;   // hide the other cards from the job
  bool allows_unhealthy = false;
  std::optional<ShellRule> shell_rule;
};

}  // namespace gpuvane
