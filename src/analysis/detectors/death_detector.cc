#include "analysis/findings/detector.h"

namespace gpuvane {
namespace {

// Not written yet.
class DeathDetector final : public JobDetectorBase<DeathDetector> {
 public:
  void add(const SamplePosition& /*now*/, const Frame& /*frame*/, std::vector<Finding>& /*complete*/) override {}
  void finish(const Summary& /*summary*/, std::vector<Finding>& /*complete*/) override {}
};

}  // namespace

std::unique_ptr<JobDetector> make_death_detector() { return std::make_unique<DeathDetector>(); }

}  // namespace gpuvane
