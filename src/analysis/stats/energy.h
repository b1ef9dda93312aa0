#pragma once

#include <optional>

#include "analysis/sample_position.h"
#include "model/metrics.h"

namespace gpuvane {

struct Energy {
  enum class Method { counter, integrated_power };

  double joules = 0;
  Method method = Method::counter;
  Duration covered{};  // less than the run if there were gaps
};

// An amount of energy as measured by both methods. Which of them is used is decided only at the end of the run.
struct EnergyStep {
  double counted_j = 0;
  double integrated_j = 0;

  void add(const EnergyStep& other, double share) {
    counted_j += other.counted_j * share;
    integrated_j += other.integrated_j * share;
  }

  double by(Energy::Method method) const { return method == Energy::Method::counter ? counted_j : integrated_j; }
};

// Measures one GPU's energy from its counter if it has one, and otherwise by integrating its power. Gaps in the
// readings are left out of the integral.
class EnergyMeter {
 public:
  // Gives the energy since the reading before.
  EnergyStep add(const SamplePosition& now, const Metrics& metrics);
  // Takes a reading of the counter alone, and gives the joules since the one before.
  double add_counter(const SamplePosition& now, double joules);
  std::optional<Energy> total() const;

 private:
  struct Reading {
    SamplePosition at;
    double value;
  };

  std::optional<Reading> last_counter_;
  std::optional<Reading> last_power_;
  Energy counted_{.method = Energy::Method::counter};
  Energy integrated_{.method = Energy::Method::integrated_power};
};

}  // namespace gpuvane
