#include "analysis/findings/detector.h"

namespace gpuvane {
namespace {

// Not written yet.
class HostLeakDetector final : public JobDetectorBase<HostLeakDetector> {
 public:
  void add(const SamplePosition& /*now*/, const Frame& /*frame*/, std::vector<Finding>& /*complete*/) override {}
  void finish(const Summary& /*summary*/, std::vector<Finding>& /*complete*/) override {}
};

}  // namespace

std::unique_ptr<JobDetector> make_host_leak_detector() { return std::make_unique<HostLeakDetector>(); }

}  // namespace gpuvane
