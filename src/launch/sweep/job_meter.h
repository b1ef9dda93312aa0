#pragma once

#include <map>
#include <span>

#include "analysis/stats/energy.h"
#include "launch/placement/gpu_slot.h"
#include "launch/sweep/state.h"

namespace gpuvane {

inline constexpr FieldSet kJobMeterFields{Field::power_w, Field::energy_j};

// Each card's energy from one look to the next.
class CardEnergy {
 public:
  void add(const Frame& frame, SteadyTime now);
  std::optional<double> last_step_j(int gpu) const;

 private:
  struct Card {
    EnergyMeter meter;
    std::optional<double> step_j;
  };

  std::map<int, Card> cards_;
  std::uint64_t looks_ = 0;
};

// What one job uses, from looks at irregular times. On a card that it shares, it has its own processes' memory and
// utilization, and a share of the energy in proportion to that utilization.
class JobMeter {
 public:
  // For a job that starts now. `before` are its places.
  JobMeter(std::span<const GpuSlot> before, SteadyTime now);

  // For one that was adopted, and so is of unknown energy.
  explicit JobMeter(SteadyTime now) : last_look_(now), is_whole_(false) {}

  void observe(int keeper, std::span<const GpuSlot> places, const CardEnergy& energy, SteadyTime now);

  JobUsage usage() const;

 private:
  struct Seat {
    double foreign_before_mib = 0;
    double energy_share = 1;
  };

  void observe_booking(const GpuSlot& place, const Booking& booking, double seconds);

  std::map<SlotKey, Seat> seats_;
  SteadyTime last_look_;
  bool is_whole_ = true;
  JobUsage usage_;
  double busy_percent_seconds_ = 0;
  double measured_seconds_ = 0;
};

}  // namespace gpuvane
