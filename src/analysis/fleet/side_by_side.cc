#include "analysis/fleet/side_by_side.h"

#include <optional>
#include <string>
#include <utility>

#include "analysis/summarizer.h"

namespace gpuvane {
namespace {

bool are_separate_nodes(const Summary& one, const Summary& other) {
  const auto first_uuid = [](const Summary& run) { return run.gpus.empty() ? "" : run.gpus.front().device.uuid; };
  const bool overlap = one.earliest <= other.latest && other.earliest <= one.latest;
  return one.start.host != other.start.host || (overlap && first_uuid(one) != first_uuid(other));
}

// A recording may hold GPUs that its command did not use. Only the summary tells which ones the run is about.
class NeighbourComparer final : public HostSink {
 public:
  void begin() { summarizer_.emplace(); }
  void add(const Frame& frame) override { summarizer_->add(frame); }

  void finish(const RunStart& start, const RunEnd& end) override {
    Summary summary = summarizer_->finish(start, end);
    found_separate_nodes_ |= previous_ && are_separate_nodes(*previous_, summary);
    previous_ = std::move(summary);
  }

  bool found_separate_nodes() const { return found_separate_nodes_; }

 private:
  std::optional<Summarizer> summarizer_;
  std::optional<Summary> previous_;
  bool found_separate_nodes_ = false;
};

}  // namespace

Result<bool> ran_side_by_side(const RunSource& recordings) {
  NeighbourComparer comparer;
  const SinkForHost sink_for = [&](const std::string& /*name*/) -> Result<HostSink*> {
    comparer.begin();
    return &comparer;
  };
  const auto read = recordings.read(sink_for, [&] { return comparer.found_separate_nodes(); });
  if (comparer.found_separate_nodes()) return true;
  if (!read) return propagate(read);
  return false;
}

}  // namespace gpuvane
