#include "launch/sweep/measuring/sweep_meter.h"

#include <algorithm>

namespace gpuvane {
namespace {

// The period of the samples is a tenth of the time since the last job started, within these bounds. So a short job
// still gets several samples, and long jobs cost the driver little.
constexpr Duration kShortestSamplePeriod = 25ms;
constexpr Duration kLongestSamplePeriod = 500ms;
// A sample costs more with each job, so the shortest period is at least this much for each.
constexpr Duration kSamplePeriodPerJob = 1ms;

// A card's count of energy moves every 100 ms, so the figure of a shorter job would mostly be that of the time around
// it.
constexpr Duration kShortestRunWithEnergy = 200ms;

}  // namespace

void SweepMeter::begin(JobNumber job, std::span<const GpuSlot> before) {
  last_start_ = now();
  add(job, JobMeter(before, last_start_));
}

void SweepMeter::add(JobNumber job, JobMeter meter) {
  jobs_.emplace(
      job, MeasuredJob{std::move(meter), learns_memory_ ? JobTraits::of(folder_.state().plan(), job) : JobTraits()});
}

JobUsage SweepMeter::finish(JobNumber job) {
  JobUsage usage = jobs_.extract(job).mapped().meter.usage();
  const std::optional<JobEnd>& end = folder_.state().job(job).end;
  if (end && end->run_time && *end->run_time < kShortestRunWithEnergy) usage.energy_j.reset();
  return usage;
}

Duration SweepMeter::shortest_period() const {
  return std::clamp(std::ssize(jobs_) * kSamplePeriodPerJob, kShortestSamplePeriod, kLongestSamplePeriod);
}

SteadyTime SweepMeter::next_sample() const {
  return last_sample_ + std::clamp((now() - last_start_) / 10, shortest_period(), kLongestSamplePeriod);
}

void SweepMeter::take_readings() {
  last_sample_ = now();
  energy_.add(occupancy_.frame(), last_sample_);
  const std::vector<GpuSlot> slots = occupancy_.slots();
  for (auto& [job, measured] : jobs_) {
    const int keeper = folder_.state().job(job).keeper();
    measured.meter.observe(keeper, slots, energy_, last_sample_);
    if (keeper == 0 || !folder_.liveness().jobs.contains(job)) continue;
    if (!measured.overuse) measured.overuse.emplace(keeper);
    for (const std::string& fault : measured.overuse->new_faults(slots)) warn_(fmt::format("job {} {}", job, fault));
  }
}

void SweepMeter::learn_memory(JobNumber number) {
  const SweepJob& job = folder_.state().job(number);
  if (learns_memory_ && job.state == JobState::done && job.usage.peak_mib)
    forecast_.add(JobTraits::of(folder_.state().plan(), number), *job.usage.peak_mib);
}

std::optional<double> SweepMeter::expected_peak_mib(JobNumber job) const {
  std::vector<MeasuredPeak> running;
  for (const auto& [number, measured] : jobs_) {
    if (const auto mib = measured.meter.usage().peak_mib) running.push_back({&measured.traits, *mib});
  }
  return forecast_.peak_of(JobTraits::of(folder_.state().plan(), job), running);
}

}  // namespace gpuvane
