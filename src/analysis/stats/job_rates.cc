#include "analysis/stats/job_rates.h"

#include <utility>

#include "analysis/job/job_processes.h"

namespace gpuvane {

void JobRates::add(Duration elapsed, std::shared_ptr<const JobSample> sample) {
  if (sample == latest_.sample) return;
  latest_ = {elapsed, std::move(sample)};
  if (!next_base_.sample || elapsed - next_base_.elapsed >= window_) base_ = std::exchange(next_base_, latest_);
}

std::optional<double> JobRates::per_second(const JobProcess& process, Field counter) const {
  const JobProcess* const before = base_.sample ? find_process(*base_.sample, process.pid) : nullptr;
  if (before == nullptr) return std::nullopt;
  const auto from = before->metrics.number(counter);
  const auto to = process.metrics.number(counter);
  if (!from || !to || *to < *from) return std::nullopt;
  return (*to - *from) / to_seconds(latest_.elapsed - base_.elapsed);
}

std::optional<double> JobRates::total_per_second(Field counter, std::optional<ProcessRole> role) const {
  std::optional<double> total;
  for (const JobProcess& process : latest_.sample->processes) {
    const auto rate = role.value_or(process.role) == process.role ? per_second(process, counter) : std::nullopt;
    if (rate) total = total.value_or(0) + *rate;
  }
  return total;
}

}  // namespace gpuvane
