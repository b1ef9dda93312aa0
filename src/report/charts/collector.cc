#include "report/charts/collector.h"

#include <bit>
#include <cmath>
#include <utility>

namespace gpuvane::charts {
namespace {

// The time slots are divided among the GPUs, so that memory does not grow with their number.
constexpr std::size_t kSlotsForAllGpus = 65'536;
constexpr std::size_t kMostProcessesPerGpu = 16;
constexpr std::size_t kMostStretches = 200;
constexpr double kLargestReading = 1e12;  // no sensor gives more, and it keeps the drawing's integers in range

std::optional<double> drawable(Value value) {
  const auto number = value.number();
  return number && std::abs(*number) < kLargestReading ? number : std::nullopt;
}

void add_reading(Series& series, std::size_t slot, Value value) {
  if (const auto number = drawable(value)) series.add(slot, Bucket::of(*number));
}

// Finds or makes the process's series. Returns null if there is no room and it is too small to displace another.
ProcessSeries* find_room(std::vector<ProcessSeries>& kept, int pid, double mib) {
  if (const auto known = std::ranges::find(kept, pid, &ProcessSeries::pid); known != kept.end()) return &*known;
  if (kept.size() == kMostProcessesPerGpu) {
    const auto smallest = std::ranges::min_element(kept, {}, &ProcessSeries::peak_mib);
    if (smallest->peak_mib >= mib) return nullptr;
    kept.erase(smallest);
  }
  return &kept.emplace_back(ProcessSeries{.pid = pid});
}

void add_process(std::vector<ProcessSeries>& kept, std::size_t slot, const Process& process) {
  const auto mib = drawable(process.metrics[Field::memory_used_mib]);
  ProcessSeries* const series = mib ? find_room(kept, process.pid, *mib) : nullptr;
  if (series == nullptr) return;
  if (process.identity && series->identity != process.identity) series->identity = process.identity;
  series->peak_mib = std::max(series->peak_mib, *mib);
  series->memory_mib.add(slot, Bucket::of(*mib));
}

void add_sample(GpuSeries& gpu, std::size_t slot, const DeviceSample& sample) {
  const Metrics& metrics = sample.metrics;
  add_reading(gpu.utilization_percent, slot, metrics[Field::utilization_percent]);
  add_reading(gpu.memory_mib, slot, metrics[Field::memory_used_mib]);
  add_reading(gpu.power_w, slot, metrics[Field::power_w]);
  add_reading(gpu.temperature_c, slot, metrics[Field::temperature_c]);
  if (const auto total = drawable(metrics[Field::memory_total_mib])) gpu.memory_total_mib = total;
  if (const auto limit = drawable(metrics[Field::power_limit_w])) gpu.power_limit_w = limit;
  // A process is drawn as a part of the card's used memory, so it cannot be drawn where that is unknown.
  if (!drawable(metrics[Field::memory_used_mib])) return;
  for (const Process& process : sample.processes) add_process(gpu.processes, slot, process);
}

void add_job_sample(JobSeries& job, std::size_t slot, const JobRates& rates) {
  const auto add_rate = [&](Series& series, std::optional<double> rate) {
    if (rate) add_reading(series, slot, Value::known(100 * *rate));
  };
  if (const auto all = rates.total_per_second(Field::cpu_s)) {
    const double ranks = rates.total_per_second(Field::cpu_s, ProcessRole::rank).value_or(0);
    const double workers = rates.total_per_second(Field::cpu_s, ProcessRole::loader_worker).value_or(0);
    add_rate(job.cpu_percent, all);
    add_rate(job.rank_percent, ranks);
    add_rate(job.worker_percent, workers);
    add_rate(job.other_percent, std::max(*all - ranks - workers, 0.0));
  }
  add_rate(job.queued_percent, rates.total_per_second(Field::queued_s));

  const Metrics& metrics = rates.latest()->metrics;
  add_reading(job.memory_mib, slot, metrics[Field::proportional_mib]);
  if (const auto limit = drawable(metrics[Field::memory_limit_mib])) job.memory_limit_mib = limit;
  const auto quota = drawable(metrics[Field::cpu_limit_cores]);
  const auto cores = drawable(metrics[Field::allowed_cores]);
  if (quota || cores) job.cpu_limit_percent = 100 * (quota && (!cores || quota < cores) ? *quota : *cores);
}

}  // namespace

double RunSeries::position_of(const SamplePosition& moment) const {
  if (!origin) return static_cast<double>(moment.sample);
  return moment.elapsed ? to_seconds(*moment.elapsed - *origin) : axis.length();
}

void Collector::add(const Frame& frame) {
  const SamplePosition& now = timeline_.advance(frame);
  if (now.sample == 0) run_.origin = frame.elapsed;
  run_.axis.add(std::max(run_.position_of(now), run_.axis.length()), now);
  make_room();

  const std::size_t slot = run_.axis.slots().size() - 1;
  for (const DeviceSample& sample : frame.gpus) add_sample(run_.gpus[sample.index()], slot, sample);
  add_reading(run_.host_cpu_percent, slot, frame.host.metrics[Field::utilization_percent]);
  if (frame.job) {
    job_rates_.add(now.nominal_elapsed(), frame.job);
    add_job_sample(run_.job, slot, job_rates_);
  }
  allocators_.add(now, frame, slot, run_.allocators);
  for (const Mark& mark : frame.marks) begin_phase(mark);
}

RunSeries Collector::finish() {
  if (!run_.phases.empty()) run_.phases.back().to = run_.axis.length();
  return std::move(run_);
}

void Collector::make_room() {
  const std::size_t most = kSlotsForAllGpus / std::bit_ceil(std::max<std::size_t>(run_.gpus.size(), 2));
  if (run_.axis.slots().size() <= most) return;
  const Grouping grouping = run_.axis.coarsen(most);
  JobSeries& job = run_.job;
  for (Series* series : {&run_.host_cpu_percent, &job.cpu_percent, &job.rank_percent, &job.worker_percent,
                         &job.other_percent, &job.queued_percent, &job.memory_mib}) {
    series->regroup(grouping);
  }
  for (auto& [index, allocator] : run_.allocators) allocator.regroup(grouping);
  for (auto& [index, gpu] : run_.gpus) {
    for (Series* series : {&gpu.utilization_percent, &gpu.memory_mib, &gpu.power_w, &gpu.temperature_c}) {
      series->regroup(grouping);
    }
    for (ProcessSeries& process : gpu.processes) process.memory_mib.regroup(grouping);
  }
}

void Collector::begin_phase(const Mark& mark) {
  std::vector<Stretch>& phases = run_.phases;
  const double at = std::clamp(run_.position_of({.sample = timeline_.now().sample, .elapsed = mark.elapsed}),
                               phases.empty() ? 0 : phases.back().from, run_.axis.length());
  if (!phases.empty()) phases.back().to = at;
  if (phases.size() == kMostStretches) {
    phases.erase(std::ranges::min_element(phases, {}, [](const Stretch& phase) { return phase.to - phase.from; }));
  }
  phases.push_back({mark.name, at, at});
}

}  // namespace gpuvane::charts
