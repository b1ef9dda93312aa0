#include "analysis/findings/detector.h"

namespace gpuvane {
namespace {

// Not written yet.
class FewSmsDetector final : public DetectorBase<FewSmsDetector> {
 public:
  using DetectorBase::DetectorBase;
};

}  // namespace

std::unique_ptr<Detector> make_few_sms_detector(const Scope& scope) { return std::make_unique<FewSmsDetector>(scope); }

}  // namespace gpuvane
