#include "tui/sources/seekable_run.h"

#include <algorithm>
#include <limits>

#include "analysis/leak/levels.h"
#include "analysis/summarizer.h"

namespace gpuvane::tui {
namespace {

constexpr std::size_t kMostReelBytes = std::size_t{1} << 30;
constexpr std::uint64_t kMostCheckpoints = 32;
constexpr std::uint64_t kNearbyFrames = 256;
constexpr std::size_t kStepsSampled = 1000;

bool takes_hindsight(const Finding& finding) {
  constexpr std::array kKinds{FindingKind::imbalance, FindingKind::starved, FindingKind::neighbour,
                              FindingKind::memory_spike, FindingKind::idle};
  const bool explains_a_death = finding.kind == FindingKind::near_oom && finding.severity == Severity::critical;
  return explains_a_death || std::ranges::count(kKinds, finding.kind) > 0;
}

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
  explicit Loader(SeekableRun& reel) : reel_(reel) {}

  void add(const Frame& frame) override {
    if (reel_.tape_.begin() > 0) return;
    const Duration elapsed = timeline_.advance(frame).nominal_elapsed();
    if (reel_.positions_.empty()) origin_ = elapsed;
    reel_.positions_.push_back(elapsed - origin_);
    reel_.has_times_ &= frame.elapsed.has_value();
    reel_.tape_.add(frame);
    summarizer.add(frame);
  }

  Summarizer summarizer;

 private:
  SeekableRun& reel_;
  Timeline timeline_;
  Duration origin_{};
};

SeekableRun::SeekableRun() : tape_(kMostReelBytes, Duration::max()) {}

Result<std::unique_ptr<SeekableRun>> SeekableRun::load(const Reader& read) {
  std::unique_ptr<SeekableRun> reel(new SeekableRun);
  Loader loader(*reel);
  const auto run = read(loader);
  if (!run) return propagate(run);
  if (reel->positions_.empty()) return bad_input("there is no sample to replay");
  if (reel->tape_.begin() > 0)
    return bad_input("the run is over the limit of 1 GiB, packed; replay a part with --from, --to or --gpus");

  reel->start_ = run->first;
  reel->hindsight_ = loader.summarizer.finish(run->first, run->second).findings;
  std::erase_if(reel->hindsight_, [](const Finding& finding) { return !takes_hindsight(finding); });
  reel->survey();
  return reel;
}

// Plays it all once, for the checkpoints and the findings.
void SeekableRun::survey() {
  period_ = usual_step(positions_);
  model_ = Model(period_);
  const std::uint64_t stride = std::max(kNearbyFrames, positions_.size() / kMostCheckpoints + 1);
  while (model_.frames() < positions_.size()) {
    advance();
    if (frame() % stride == 0) checkpoints_.push_back(model_);
    if (model_.findings().has_news()) landmarks_.push_back(frame());
  }
  for (const Finding& finding : hindsight_) landmarks_.push_back(finding.span.start.sample);
  std::ranges::sort(landmarks_);
  landmarks_.erase(std::unique(landmarks_.begin(), landmarks_.end()), landmarks_.end());
  model_ = checkpoints_.front();
}

void SeekableRun::wind_to(std::uint64_t frame) {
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
    unpacked_ = tape_.read_from(number);
    first_unpacked_ = number;
    // The format refuses a date before 1970 or a number beyond reason. Such a frame is shown as an empty one.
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
  for (const Finding& finding : hindsight_) {
    if (finding.span.start.sample <= frame() && frame() <= finding.span.end.sample) findings.push_back(finding);
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

}  // namespace gpuvane::tui
