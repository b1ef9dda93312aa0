#include "launch/bench/run_sampler.h"

#include <algorithm>
#include <thread>

namespace gpuvane {
namespace {

constexpr FieldSet kBetweenRunsFields{Field::memory_used_mib, Field::energy_j, Field::throttle_reasons};
constexpr Duration kHostMemoryPeriod = 100ms;

// Some drivers free a process's memory a moment after it has ended.
constexpr Duration kLongestRelease = 200ms;

std::optional<double> sum_if_both(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

}  // namespace

RunSampler::RunSampler(Engine& engine, const Assignment& assignment, int runner)
    : clock_(engine.clock()),
      runner_(runner),
      quick_sampler_(
          engine, assignment.gpus,
          {.fields = kBetweenRunsFields, .processes = !assignment.instance.empty(), .listing = Listing::never}),
      listing_sampler_(engine, assignment.gpus, {.fields = kBetweenRunsFields, .processes = true}),
      meters_(assignment.gpus.size(), CardMeter(assignment.instance)) {}

Result<std::unique_ptr<RunSampler>> RunSampler::start(Engine& engine, const Assignment& assignment, int runner) {
  std::unique_ptr<RunSampler> sampler(new RunSampler(engine, assignment, runner));
  const Frame first = sampler->sample_between_runs(0s);
  if (first.gpus.size() != assignment.gpus.size()) return failure("cannot read {} any more", assignment.name);

  // Power is far slower to read than the rest, and is needed only without a counter of energy.
  FieldSet fields{Field::memory_used_mib, Field::utilization_percent, Field::throttle_reasons};
  for (const DeviceSample& gpu : first.gpus) {
    if (!gpu.metrics.number(Field::energy_j)) fields.insert(Field::power_w);
  }
  auto watch = Watch::start(engine, {.gpus = assignment.gpus,
                                     .query = {.fields = fields, .processes = true},
                                     .period = kRunSamplePeriod,
                                     .on_frame = [self = sampler.get()](const Frame& frame) {
                                       self->add(frame);
                                       return true;
                                     }});
  if (!watch) return propagate(watch);
  sampler->watch_ = std::move(*watch);
  return sampler->watch_->require_first_frame().map([&] { return std::move(sampler); });
}

void RunSampler::begin() {
  const Frame frame = sample_between_runs(0s);
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < meters_.size(); ++i) meters_[i].begin(frame.gpus[i]);
  began_ = clock_.wall();
  host_mib_ = 0;
}

void RunSampler::follow(int shell_pid) {
  const std::lock_guard lock(mutex_);
  shell_pid_ = shell_pid;
}

Result<RunUse> RunSampler::end(Duration run_time) {
  {
    const std::lock_guard lock(mutex_);
    began_.reset();
    shell_pid_ = 0;
  }
  const Frame frame = sample_between_runs(kLongestRelease);
  if (const auto sampled = watch_->result(); !sampled) return propagate(sampled);

  const std::lock_guard lock(mutex_);
  RunUse all{meters_.front().end(frame.gpus.front(), run_time), host_mib_};
  for (std::size_t i = 1; i < meters_.size(); ++i) {
    const CardUse card = meters_[i].end(frame.gpus[i], run_time);
    all.peak_mib = all.peak_mib && card.peak_mib ? std::max(all.peak_mib, card.peak_mib) : std::nullopt;
    all.energy_j = sum_if_both(all.energy_j, card.energy_j);
    all.utilization_percent = sum_if_both(all.utilization_percent, card.utilization_percent);
    if (all.spoilt_by.empty()) all.spoilt_by = card.spoilt_by;
  }
  if (all.utilization_percent) *all.utilization_percent /= static_cast<double>(meters_.size());
  return all;
}

bool RunSampler::is_quiet() {
  const Frame frame = sample_between_runs(0s);
  const std::lock_guard lock(mutex_);
  return std::ranges::equal(meters_, frame.gpus, [](const CardMeter& meter, const DeviceSample& gpu) {
    return meter.disturbance(gpu).empty();
  });
}

// Lists the processes only if the memory in use is not back at its old level within `patience`.
Frame RunSampler::sample_between_runs(Duration patience) {
  const auto is_at_rest = [&](const Frame& frame) {
    const std::lock_guard lock(mutex_);
    return std::ranges::equal(meters_, frame.gpus, &CardMeter::is_at_rest);
  };
  const SteadyTime deadline = clock_.steady() + patience;
  Frame first = quick_sampler_.sample_patiently();
  bool has_settled = is_at_rest(first);
  while (!has_settled && clock_.steady() < deadline) {
    std::this_thread::sleep_for(5ms);
    has_settled = is_at_rest(quick_sampler_.sample_patiently());
  }
  if (has_settled) return first;
  const Frame listed = listing_sampler_.sample_afresh();
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < listed.gpus.size(); ++i) meters_[i].rest(listed.gpus[i]);
  return first;
}

void RunSampler::add(const Frame& frame) {
  std::unique_lock lock(mutex_);
  const bool is_in_run = began_ && frame.time >= began_;
  const auto elapsed = is_in_run ? std::optional(*frame.time - *began_) : std::nullopt;
  for (std::size_t i = 0; i < meters_.size(); ++i) meters_[i].add(frame.gpus[i], elapsed);
  const int shell_pid = shell_pid_;
  if (shell_pid == 0 || elapsed < kHostMemoryPeriod) return;
  lock.unlock();
  const auto mib = read_host_mib(shell_pid);
  lock.lock();
  if (mib && shell_pid == shell_pid_) host_mib_ = std::max(host_mib_, *mib);
}

// Each run gets a reader of its own, so that none is read less often for what the run before has cost.
std::optional<double> RunSampler::read_host_mib(int shell_pid) {
  const SteadyTime now = clock_.steady();
  if (std::exchange(job_pid_, shell_pid) != shell_pid) {
    job_ = std::make_unique<JobReader>(
        "", JobOptions{.tree = {.command = shell_pid, .supervisor = runner_, .monitor = shell_pid},
                       .shortest_memory_period = kHostMemoryPeriod});
  } else if (now < next_job_read_) {
    return std::nullopt;
  }
  next_job_read_ = now + kHostMemoryPeriod;
  const auto job = job_->read({.deadline = {clock_, now + kRunSamplePeriod / 2}});
  return job ? job->metrics.number(Field::proportional_mib) : std::nullopt;
}

}  // namespace gpuvane
