#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/scenario.h"
#include "model/shared_state.h"

namespace sim {

// What a card's sensors report, which on a realistic driver is later and coarser than what the card does.
struct Readings {
  double load = 0;  // these two are as in Usage
  double work = 0;
  double average_power_w = 0;
  double instant_power_w = 0;
  double energy_j = 0;
};

// One card: what the scenario says of it, with what the workloads of all processes are doing on it.
class Gpu {
 public:
  Gpu(const GpuSpec& spec, SharedState& state)
      : spec_(spec), mutex_(state.card_mutexes[spec.minor_number]), state_(state.cards[spec.minor_number]) {}

  const GpuSpec& spec() const { return spec_; }
  const Card& card() const { return *spec_.card; }
  bool mig_enabled() const { return !card().mig_devices.empty(); }

  Activity activity() const;
  double load() const { return activity().whole.load; }
  Readings readings() const;
  std::vector<Client> clients() const;
  void reset_counters() const;

  // The context lasts as long as the calling thread. Null if the card's compute mode or memory allows no other.
  Context* create_context(std::optional<unsigned> mig_device) const;
  // False, with nothing changed, if the memory is not free. A negative size frees.
  bool allocate(Context& context, double mib) const;
  // Calls `edit(client, now)`, and lets the card follow.
  void change(Context& context, const std::function<void(Client&, double)>& edit) const;

 private:
  // These need the lock.
  void update() const;
  void advance_to(double time) const;
  bool admits_context() const;
  double free_mib(std::optional<unsigned> mig_device) const;
  void drop_dead_contexts() const;
  double next_end_of_queue() const;
  void set_rates() const;
  void add_up_use() const;
  template <typename Visit>
  void for_each_client(Visit visit) const;

  const GpuSpec& spec_;
  RobustMutex& mutex_;
  CardState& state_;
};

}  // namespace sim
