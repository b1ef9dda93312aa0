#include "history/thinning.h"

#include <algorithm>
#include <tuple>

#include "recording/recording.h"

namespace gpuvane::history {
namespace {

// After this many short steps, a usual step of kLongestThinnedStep has fallen by 99%.
constexpr std::size_t kLastFramesKept = 16;

bool hold_alike(const std::vector<Holding>& one, const std::vector<Holding>& other) {
  return std::ranges::equal(one, other, [](const Holding& a, const Holding& b) {
    return std::tie(a.user, a.share, a.is_idle) == std::tie(b.user, b.share, b.is_idle);
  });
}

bool are_in_one_state(const DeviceSample& one, const DeviceSample& other) {
  return *one.device == *other.device && one.state == other.state && is_observed(one) == is_observed(other);
}

// Whether the energy from the first sample to the last can be told without the one between them.
bool energy_adds_up(const Metrics& first, const Metrics& between, const Metrics& last) {
  const auto counter = [](const Metrics& metrics) { return metrics.number(Field::energy_j); };
  if (counter(first) && counter(first) <= counter(between) && counter(between) <= counter(last)) return true;
  const auto has_none = [&](const Metrics& metrics) { return !counter(metrics) && !metrics.number(Field::power_w); };
  return has_none(first) && has_none(between) && has_none(last);
}

// Writes the frames to a string. A recording begins with its host's name, which only the first frame tells.
class RecordingCopy final : public FrameSink {
 public:
  void add(const Frame& frame) override {
    if (!writer_) {
      const auto append = [this](std::string_view more) {
        bytes_ += more;
        return true;
      };
      writer_.emplace(append, RunStart{.host = frame.host.name}, kLongestThinnedStep).fill_chunks();
    }
    writer_->add(frame);
    length_ = frame.elapsed;
  }

  Result<std::string> finish() {
    if (!writer_) return failure("it has no sample");
    writer_->finish({.elapsed = length_});
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
  std::optional<RecordingWriter> writer_;
  std::optional<Duration> length_;
};

struct GapSpotter final : FrameSink {
  explicit GapSpotter(FrameSink& next) : sink(next) {}

  void add(const Frame& frame) override {
    has_gap |= timeline.advance(frame).after_gap;
    sink.add(frame);
  }

  FrameSink& sink;
  Timeline timeline;
  bool has_gap = false;
};

}  // namespace

void Thinner::add(const Frame& frame) {
  Waiting& newest = waiting_.emplace_back(Waiting{frame});
  for (const DeviceSample& gpu : frame.gpus) newest.holdings.push_back(finder_.find(gpu));
  if (waiting_.size() <= kLastFramesKept) return;
  if (is_needed(waiting_[0], waiting_[1])) keep(waiting_[0].frame);
  waiting_.pop_front();
}

void Thinner::finish() {
  for (const Waiting& last : std::exchange(waiting_, {})) keep(last.frame);
}

bool Thinner::is_needed(const Waiting& candidate, const Waiting& next) {
  const std::vector<DeviceSample>& gpus = candidate.frame.gpus;
  // The first step is kept as it was, since it tells a reader the interval.
  if (least_usual_step_ == 0s || gpus.size() != next.frame.gpus.size() || gpus.size() != last_kept_->gpus.size()) {
    peaks_mib_.clear();
    return true;
  }
  const Duration longer_step = *next.frame.elapsed - *last_kept_->elapsed;
  bool needed = longer_step > std::min(kLongestThinnedStep, Timeline::longest_step(least_usual_step_));
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const DeviceSample& before = last_kept_->gpus[i];
    const DeviceSample& after = next.frame.gpus[i];
    needed |= has_peak(candidate, next, i) || !gpus[i].xids.empty() || !are_in_one_state(before, gpus[i]) ||
              !are_in_one_state(gpus[i], after) || !hold_alike(candidate.holdings[i], next.holdings[i]) ||
              !energy_adds_up(before.metrics, gpus[i].metrics, after.metrics);
  }
  return needed;
}

// A peak is memory that is higher than at any earlier peak, and than in the next frame.
bool Thinner::has_peak(const Waiting& candidate, const Waiting& next, std::size_t gpu) {
  auto& peaks = peaks_mib_[candidate.frame.gpus[gpu].index()];
  bool found = false;
  const auto look_at = [&](const std::optional<std::string>& user, std::optional<double> mib,
                           std::optional<double> next_mib) {
    if (mib <= next_mib || *mib <= peaks[user]) return;
    peaks[user] = *mib;
    found = true;
  };
  const auto used_mib = [gpu](const Waiting& one) {
    return one.frame.gpus[gpu].metrics.number(Field::memory_used_mib);
  };
  look_at(std::nullopt, used_mib(candidate), used_mib(next));
  for (const Holding& holding : candidate.holdings[gpu]) {
    const auto later = std::ranges::find(next.holdings[gpu], holding.user, &Holding::user);
    look_at(holding.user, holding.memory_mib, later == next.holdings[gpu].end() ? std::nullopt : later->memory_mib);
  }
  // Each job gets a peak of its own, even after a larger job.
  if (!std::ranges::equal(candidate.holdings[gpu], next.holdings[gpu], {}, &Holding::user, &Holding::user))
    peaks.clear();
  return found;
}

void Thinner::keep(const Frame& frame) {
  if (const Duration step = last_kept_ ? *frame.elapsed - *last_kept_->elapsed : 0s; step > 0s)
    least_usual_step_ = std::min(step, Timeline::usual_step_after(step, least_usual_step_));
  last_kept_ = frame;
  sink_.add(frame);
}

Result<std::string> thin_recording(const ByteSource& source) {
  RecordingCopy copy;
  Thinner thinner(copy);
  GapSpotter spotter(thinner);
  const auto run = read_recording(source, spotter);
  if (!run) return propagate(run);
  if (run->is_damaged || spotter.has_gap) return failure("it is damaged, or has a gap");
  thinner.finish();
  return copy.finish();
}

}  // namespace gpuvane::history
