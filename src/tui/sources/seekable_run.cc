#include "tui/sources/seekable_run.h"

#include <algorithm>
#include <limits>
#include <set>

#include "analysis/stats/median.h"
#include "analysis/summarizer.h"

namespace gpuvane::tui {
namespace {

constexpr std::size_t kMostCompressedBytes = std::size_t{1} << 30;
constexpr std::uint64_t kMostCheckpoints = 32;
constexpr std::uint64_t kNearbyFrames = 256;
constexpr std::size_t kStepsSampled = 1000;

Duration usual_step(std::span<const Duration> positions) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < positions.size() && steps.size() < kStepsSampled; ++i) {
    if (positions[i] > positions[i - 1]) steps.push_back(to_seconds(positions[i] - positions[i - 1]));
  }
  return steps.empty() ? 1s : from_seconds(median(std::move(steps)));
}

}  // namespace

class SeekableRun::Loader final : public FrameSink {
 public:
  explicit Loader(SeekableRun& stored) : run_(stored) {}

  void add(const Frame& frame) override {
    if (run_.frames_.begin() > 0) return;  // the buffer has overflowed, which load() reports
    const Duration elapsed = timeline_.advance(frame).nominal_elapsed();
    if (run_.positions_.empty()) origin_ = elapsed;
    run_.positions_.push_back(elapsed - origin_);
    run_.has_times_ &= frame.elapsed.has_value();
    run_.frames_.add(frame);
    summarizer.add(frame);
  }

  Summarizer summarizer;

 private:
  SeekableRun& run_;
  Timeline timeline_;
  Duration origin_{};
};

SeekableRun::SeekableRun() : frames_(kMostCompressedBytes, Duration::max()) {}

Result<std::unique_ptr<SeekableRun>> SeekableRun::load(const Reader& read) {
  std::unique_ptr<SeekableRun> stored(new SeekableRun);
  Loader loader(*stored);
  const auto run = read(loader);
  if (!run) return propagate(run);
  if (stored->positions_.empty()) return bad_input("there is no sample to replay");
  if (stored->frames_.begin() > 0)
    return bad_input("the run is over the limit of 1 GiB, packed; replay a part with --from, --to or --gpus");

  stored->start_ = run->first;
  stored->summary_findings_ = loader.summarizer.finish(run->first, run->second).findings;
  stored->build_index();
  return stored;
}

// Plays the whole run once, to take the checkpoints and to learn at which frames findings arise.
void SeekableRun::build_index() {
  period_ = usual_step(positions_);
  model_ = Model(period_);
  const std::uint64_t stride = std::max(kNearbyFrames, positions_.size() / kMostCheckpoints + 1);
  std::set<std::pair<FindingKind, std::optional<int>>> shown_live;  // by kind and GPU
  while (model_.frames() < positions_.size()) {
    advance();
    for (const Finding& finding : model_.findings().present()) shown_live.emplace(finding.kind, finding.gpu);
    if (frame() % stride == 0) checkpoints_.push_back(model_);
    if (model_.findings().has_new_finding()) finding_frames_.push_back(frame());
  }
  // The model shows these while they hold, so taking them from the summary too would show them twice.
  std::erase_if(summary_findings_, [&](const Finding& finding) {
    return !finding.explains_exit && shown_live.contains({finding.kind, finding.gpu});
  });
  for (const Finding& finding : summary_findings_) finding_frames_.push_back(finding.span.start.sample);
  std::ranges::sort(finding_frames_);
  finding_frames_.erase(std::unique(finding_frames_.begin(), finding_frames_.end()), finding_frames_.end());
  model_ = checkpoints_.front();
}

void SeekableRun::seek_to(std::uint64_t frame) {
  const std::uint64_t wanted = std::min(frame, last_frame()) + 1;
  const bool goes_back = wanted < model_.frames();
  const Model* best = &*std::prev(std::ranges::upper_bound(checkpoints_, wanted, {}, &Model::frames));
  if (nearby_ && nearby_->frames() <= wanted && nearby_->frames() > best->frames()) best = &*nearby_;
  if (goes_back || best->frames() > model_.frames()) model_ = *best;
  while (model_.frames() < wanted) {
    if (goes_back && wanted - model_.frames() == kNearbyFrames) nearby_ = model_;
    advance();
  }
}

void SeekableRun::advance() {
  const std::uint64_t number = model_.frames();
  if (number < first_unpacked_ || number - first_unpacked_ >= unpacked_.size()) {
    unpacked_ = frames_.read_from(number);
    first_unpacked_ = number;
    // The recording format refuses a date before 1970 or an absurdly large number. Such a frame is shown as an empty
    // one.
    if (unpacked_.empty()) unpacked_.push_back({.elapsed = model_.now().elapsed});
  }
  Frame& next = unpacked_[number - first_unpacked_];
  if (next.time == WallTime()) next.time.reset();
  if (!has_times_) next.elapsed.reset();
  model_.add(next);
}

std::uint64_t SeekableRun::frame_at(Duration position) const {
  return std::max<std::ptrdiff_t>(std::ranges::upper_bound(positions_, position) - positions_.begin() - 1, 0);
}

std::vector<Finding> SeekableRun::findings() const {
  std::vector<Finding> findings(model_.findings().present().begin(), model_.findings().present().end());
  for (const Finding& finding : summary_findings_) {
    if (finding.span.start.sample <= frame() && frame() <= finding.span.end.sample) findings.push_back(finding);
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

}  // namespace gpuvane::tui
