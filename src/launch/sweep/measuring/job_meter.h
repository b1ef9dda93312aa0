#pragma once

#include <map>
#include <span>

#include "analysis/stats/energy.h"
#include "launch/placement/gpu_slot.h"
#include "launch/sweep/journal/state.h"

namespace gpuvane {

inline constexpr FieldSet kJobMeterFields{Field::power_w, Field::energy_j};

// The energy that each card used between the last two samples.
class CardEnergy {
 public:
  void add(const Frame& frame, SteadyTime now);
  std::optional<double> last_step_j(int gpu) const;

 private:
  struct Card {
    EnergyMeter meter;
    std::optional<double> step_j;
    std::uint64_t samples = 0;
  };

  std::map<int, Card> cards_;
};

// Measures what one job uses, from samples at irregular times. On a shared card, the job is credited with its own
// processes' memory and utilization, and with a share of the energy in proportion to that utilization.
class JobMeter {
 public:
  // For a job that starts now. `before` are its slots as they were until now.
  JobMeter(std::span<const GpuSlot> before, SteadyTime now);

  // For a job that an earlier launcher started. Its energy stays unknown, as its beginning was not seen.
  explicit JobMeter(SteadyTime now) : last_sample_(now), saw_the_start_(false) {}

  void observe(int keeper, std::span<const GpuSlot> slots, const CardEnergy& energy, SteadyTime now);

  // The energy is unknown if a card did not answer at the last sample, because only a part of it has been seen.
  // The utilization is unknown if the card did not answer for half of the time.
  JobUsage usage() const;

 private:
  struct SlotUse {
    double unreserved_before_mib = 0;
    double energy_share = 1;
    bool lacks_last_step = false;
  };

  void observe_reservation(const GpuSlot& slot, const SlotReservation& reservation, double seconds);

  std::map<SlotKey, SlotUse> uses_;
  SteadyTime last_sample_;
  bool saw_the_start_ = true;
  JobUsage usage_;
  double busy_percent_seconds_ = 0;
  double measured_seconds_ = 0;
  double unmeasured_seconds_ = 0;
};

}  // namespace gpuvane
