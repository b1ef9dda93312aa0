#pragma once

// Who held which card during a window of time: what `gpuvane usage` prints. All text has been through printable(), and
// a user's name is empty if it is unknown.

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace gpuvane {

constexpr double to_hours(Duration duration) { return to_seconds(duration) / 3600; }

struct UsageTotals {
  double gpu_hours = 0;
  std::optional<double> idle_gpu_hours;   // the part of those that is known to have been idle
  std::optional<double> peak_memory_mib;  // on one card
  std::optional<double> energy_j;

  void add(const UsageTotals& more);
};

struct UserUsage {
  std::string user;
  UsageTotals totals;
};

// A user who holds a card now, and has lately run nothing on it.
struct IdleHolder {
  std::string user;
  WallTime since;
  std::optional<double> memory_mib;
  std::vector<int> pids;
};

// A slice of one card's time, for drawing. Its users have only their hours.
struct UsageSlice {
  WallTime from;
  WallTime to;
  double observed_hours = 0;
  std::vector<UserUsage> users;
};

struct CardUsage {
  std::string host;
  int index = 0;
  std::string uuid;
  std::string name;
  double observed_hours = 0;
  UsageTotals totals;  // its energy and peak include the time in which nobody held it
  std::vector<UserUsage> users;
  std::optional<std::vector<IdleHolder>> idle_now;  // unknown without a recent sample
  std::vector<UsageSlice> slices;                   // in order; time that no slice covers was not observed
};

struct TimeWindow {
  WallTime from;
  WallTime to;
};

// A host that was asked for its usage.
struct AskedHost {
  std::string name;
  std::string error;  // empty if it answered
};

struct UsageReport {
  TimeWindow window;
  std::vector<CardUsage> cards;  // by host, then by index
  std::vector<AskedHost> asked;

  // Each user's totals over all cards, with the most hours first.
  std::vector<UserUsage> users() const;
  UsageTotals totals() const;

  // Of the window, on one card and on all. These are unknown for a window without length.
  std::optional<double> observed_percent(const CardUsage& card) const;
  std::optional<double> observed_percent() const;
};

// The user's totals in the list, to which they are added if they are missing.
UsageTotals& totals_of(std::vector<UserUsage>& users, const std::string& user);

}  // namespace gpuvane
