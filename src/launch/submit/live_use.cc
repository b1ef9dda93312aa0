#include "launch/submit/live_use.h"

#include "launch/run/occupancy_reader.h"
#include "launch/sweep/measuring/job_meter.h"

namespace gpuvane {

bool has_live_use(const SubmittedJob& job) { return job.state == SubmittedState::running && !job.slurm; }

Result<std::map<JobId, LiveUse>> read_live_use(std::span<const SubmittedJob> jobs, Engine& engine,
                                               const LaunchContext& context) {
  auto ledger = Ledger::open();
  if (!ledger) return propagate(ledger);
  OccupancyReader occupancy(engine, std::move(*ledger), context.processes());
  if (const auto read = occupancy.find_slots().and_then([&] { return occupancy.refresh(); }); !read)
    return propagate(read);
  const std::vector<GpuSlot> slots = occupancy.slots();

  std::map<JobId, LiveUse> uses;
  const SteadyTime now = context.steady();
  for (const SubmittedJob& job : jobs) {
    if (!has_live_use(job)) continue;
    // Over a single sample, the peak and the mean are the present values.
    JobMeter meter(now - 1s);
    meter.observe(job.job.start->keeper, slots, CardEnergy(), now);
    uses[job.id] = {meter.usage().peak_mib, meter.usage().utilization_percent};
  }
  return uses;
}

}  // namespace gpuvane
