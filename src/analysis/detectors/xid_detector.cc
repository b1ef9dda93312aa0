#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/xid.h"

namespace gpuvane {
namespace {

// Each of the first so many codes gets its own finding. Any further codes share one, which bounds the list.
constexpr std::size_t kMostCodesApart = 32;
constexpr int kOtherCodes = -1;

// An Xid is an event, so it counts as present for this long after it last came.
constexpr Duration kXidShown = 10min;

// Without the monitored command on the card, any one process may be the user's own.
bool has_other_jobs(const DeviceSample& card) {
  const auto ours = std::ranges::count_if(card.processes, is_of_command, &Process::identity);
  return card.process_status == Status::partial || std::ssize(card.processes) > std::max<std::ptrdiff_t>(ours, 1);
}

// Reports each Xid error that NVIDIA's driver raises.
class XidDetector final : public DetectorBase<XidDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override {
    if (!recent_.empty()) {
      std::erase_if(
          recent_, [&](const auto& xid) { return Span{xid.second.span.end, seen.now}.nominal_duration() > kXidShown; });
    }
    // The process at fault has often ended by the time of the sample that reports its error.
    const bool was_shared = std::exchange(is_shared_, has_other_jobs(seen.card));
    for (const int code : seen.card.xids) {
      if (codes_apart_.size() < kMostCodesApart) codes_apart_.insert(code);
      complete.push_back(xid_finding(scope().gpu, seen.now, code, was_shared || is_shared_));
      if (!codes_apart_.contains(code)) complete.back().subject = kOtherCodes;

      if (recent_.size() == kMostCodesApart && !recent_.contains(code)) continue;
      Occurrences& occurrences = recent_.try_emplace(code, Occurrences{{seen.now, seen.now}}).first->second;
      occurrences.span.end = seen.now;
      ++occurrences.count;
    }
  }

  void report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const override {
    for (const auto& [code, occurrences] : recent_) {
      Finding& finding = present.emplace_back(xid_finding(scope().gpu, occurrences.span.start, code));
      finding.span = finding.repeats = occurrences.span;
      finding.count = occurrences.count;
      finding.brief = fmt::format(
          "Xid {}{}: {}", code, finding.count == 1 ? "" : fmt::format(", {} times", finding.count), xid_meaning(code));
    }
  }

 private:
  struct Occurrences {
    Span span;
    std::uint64_t count = 0;
  };

  bool is_shared_ = false;
  std::set<int> codes_apart_;
  std::map<int, Occurrences> recent_;  // by code
};

}  // namespace

std::unique_ptr<Detector> make_xid_detector(const Scope& scope) { return std::make_unique<XidDetector>(scope); }

}  // namespace gpuvane
