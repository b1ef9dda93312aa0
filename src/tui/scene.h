#pragma once

// What there is to show. Together with a View it decides every cell.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/reservation.h"
#include "tui/model/model.h"

namespace gpuvane::tui {

// What the kernel says of a running process, and no recording holds.
struct Vitals {
  std::uint64_t start_ticks = 0;  // with the pid, it names one process for good
  int family = 0;                 // the same for the ranks that one launcher started
  Duration age{};
  std::optional<double> cpu_percent;  // 100 is one core
};

using VitalsByPid = std::map<int, Vitals>;

// Where a replay stands.
struct Playback {
  Duration position{};
  Duration length{};
  double speed = 1;
  bool is_paused = false;
  std::span<const Duration> landmarks;  // the positions at which findings arise, in order
};

// What a screen of many hosts' GPUs adds.
struct FleetNotes {
  struct Seat {
    std::string place;  // "node1:0"
    std::string use;    // "free", "job 812"; may be empty
  };

  std::map<int, Seat> seats;  // by the frame's indices
  std::string footnote;       // which are free, or why that is not known
};

struct Scene {
  const Model& model;
  std::string_view host;
  std::string_view user;              // who is looking
  std::span<const Finding> findings;  // those that hold now, most serious first

  // Live only.
  const VitalsByPid* vitals = nullptr;
  const DeviceSample* close_up = nullptr;  // every field of the GPU whose page is open
  std::optional<Duration> overdue;         // the latest frame's age, if a newer one should have come
  bool may_signal = false;
  std::span<const Reservation> reservations;
  std::span<const QueuedJob> queue;

  std::optional<Playback> playback;
  const FleetNotes* fleet = nullptr;

  const Vitals* vitals_of(int pid) const {
    if (vitals == nullptr) return nullptr;
    const auto found = vitals->find(pid);
    return found == vitals->end() ? nullptr : &found->second;
  }
};

}  // namespace gpuvane::tui
