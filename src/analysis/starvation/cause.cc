#include "analysis/starvation/cause.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/enum_names.h"

namespace gpuvane {
namespace {

constexpr EnumNames<StarvationCause, 7> kCauseNames{
    {"unknown", "loader_cpu", "loader_wait", "disk", "python", "too_few_cores", "cpu_quota"}};

constexpr double kFewestLooks = 8;
constexpr double kFewestLooksAtFault = 3;

// A cause must account for this share of the card's waiting, and lead the next by this factor.
constexpr double kLeastExplained = 0.5;
constexpr double kLeastLead = 1.5;

// Reading costs CPU time too, so storage is blamed even if it takes less of the time than that does.
constexpr double kDiskWeight = 3;
constexpr double kLeastDiskMibPerS = 1;

constexpr double kCrowdedDemand = 1.4;  // cores that the job wants, for each that it may use
constexpr double kMuchQueued = 0.3;
constexpr double kWellFed = 0.9;
constexpr double kBusyOnSomeCard = 0.7;
constexpr double kMuchThrottled = 0.15;  // seconds for each second

constexpr std::size_t kMostHotLines = 8;

double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

double queued_share_of(const Effort& effort) { return share_of(effort.queued_s, effort.demand_s()); }

// A fast disk leaves little to wait for, and small reads then cost mostly the kernel's CPU time. Returns the share of
// the CPU time that goes into them.
double share_in_reads(const Activities& seen, double seconds) {
  const bool reads = seen.disk.count > 0 && seen.effort.disk_read_mib >= kLeastDiskMibPerS * seconds;
  return reads ? std::min(share_of(seen.effort.kernel_s, seen.effort.cpu_s), 1.0) : 0;
}

struct Candidate {
  double share;
  StarvationCause cause;
  const Looks* looks;
};

// Returns the candidate that leads clearly, if one does.
template <std::size_t Count>
std::optional<Candidate> clear_leader(std::array<Candidate, Count> candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::share);
  const bool is_clear = candidates[0].share > 0 && candidates[0].share >= kLeastLead * candidates[1].share;
  return is_clear ? std::optional(candidates[0]) : std::nullopt;
}

Diagnosis diagnose_workers(const HostEvidence& evidence) {
  using enum StarvationCause;
  const Activities& workers = evidence.workers;
  // If the workers were idle while the feeder waited, it waited for something else.
  if (evidence.waits_with_busy_worker < std::max(kFewestLooksAtFault, evidence.looks_waiting_for_workers / 3))
    return {};
  // A look that finds a thread runnable cannot tell whether it has a core. Time in the queue is no cost of the work.
  const double queued = queued_share_of(workers.effort);
  const double on_cores = workers.running.count * (1 - queued);
  const double in_reads = on_cores * share_in_reads(workers, evidence.seconds);
  const bool has_disk_looks = workers.disk.count >= kFewestLooksAtFault;
  const auto leader = clear_leader<3>(
      {{{on_cores - in_reads, loader_cpu, &workers.running},
        {workers.disk.count * kDiskWeight + in_reads, disk, has_disk_looks ? &workers.disk : &workers.running},
        {workers.waiting.count, loader_wait, &workers.waiting}}});
  if (!leader || leader->looks->count < kFewestLooksAtFault) return {};
  return {.cause = leader->cause, .is_in_workers = true, .looks = leader->looks, .queued_share = queued};
}

// Divides the feeder's time among the things that can have kept it from the card.
Diagnosis diagnose_work(const HostEvidence& evidence, double busy_share) {
  using enum StarvationCause;
  const Activities& feeders = evidence.feeders;
  const double demand = feeder_demand(evidence);
  const double blocked_looks = evidence.feeder_looks - feeders.running.count - evidence.looks_spinning;
  const auto blocked_share = [&](double looks) { return (1 - demand) * share_of(looks, blocked_looks); };

  // CUDA spins while it waits, so a main thread may be busy for all of the card's busy time and do nothing.
  const double spinning = std::max(busy_share, share_of(evidence.looks_spinning, evidence.feeder_looks));
  const double computing = std::max(demand + blocked_share(evidence.looks_in_backward) - spinning, 0.0);
  const double queued = queued_share_of(feeders.effort);
  const double reading = blocked_share(feeders.disk.count);
  const bool is_reading = kDiskWeight * reading >= kLeastLead * computing * (1 - queued);
  const bool may_be_reading = kLeastLead * kDiskWeight * reading > computing * (1 - queued);
  const auto leader = clear_leader<4>(
      {{{computing + reading,
         is_reading       ? disk
         : may_be_reading ? unknown
                          : python,
         is_reading ? &feeders.disk : &feeders.running},
        {blocked_share(evidence.looks_waiting_for_workers), unknown, nullptr},
        {blocked_share(evidence.waiting_in_dataset.count), loader_wait, &evidence.waiting_in_dataset},
        // A thread can also sleep while it waits for the card, and that explains nothing.
        {blocked_share(feeders.waiting.count) - std::max(busy_share - demand, 0.0), unknown, &feeders.waiting}}});
  if (!leader || leader->share < kLeastExplained * (1 - busy_share)) return {};
  if (leader->looks == nullptr) return diagnose_workers(evidence);
  if (leader->looks->count < kFewestLooksAtFault) return {};
  return {.cause = leader->cause, .looks = leader->looks, .queued_share = queued};
}

bool is_held_back_by_quota(const HostEvidence& evidence) {
  return evidence.quota_cores && evidence.throttled_s >= kMuchThrottled * evidence.seconds;
}

}  // namespace

std::string_view cause_name(StarvationCause cause) { return kCauseNames.name(cause); }

double feeder_demand(const HostEvidence& evidence) {
  const double looked = share_of(evidence.feeders.running.count + evidence.looks_spinning, evidence.feeder_looks);
  // Newer kernels do not count the time for which a quota holds a thread back as time in the queue.
  if (!evidence.has_schedule) return looked;
  const double measured = std::min(share_of(evidence.feeders.effort.demand_s(), evidence.feeder_seconds), 1.0);
  return is_held_back_by_quota(evidence) ? std::max(measured, looked) : measured;
}

Diagnosis diagnose(const HostEvidence& evidence, double busy_share) {
  using enum StarvationCause;
  if (evidence.feeder_looks < kFewestLooks || evidence.seconds <= 0) return {};
  // A process that drives several cards in turn waits for one of them for as long as any works.
  busy_share += evidence.busy_elsewhere_s / evidence.seconds;
  if (evidence.busy_elsewhere_s > 0 && busy_share >= kBusyOnSomeCard) return {};
  Diagnosis found = diagnose_work(evidence, busy_share);
  // A server may poll for requests as fast as it can.
  if (found.cause == python && evidence.is_server) return {};
  const bool needs_cpu = found.cause == python || found.cause == loader_cpu;
  const bool uses_up_quota = evidence.job.cpu_s >= kWellFed * evidence.quota_cores.value_or(0) * evidence.seconds;
  if (is_held_back_by_quota(evidence) && (needs_cpu || (found.looks == nullptr && uses_up_quota))) {
    found.cause = cpu_quota;
    return found;
  }
  if (needs_cpu && found.queued_share >= kMuchQueued) {
    const double wanted_cores =
        evidence.job.demand_s() / evidence.seconds - std::min(busy_share, feeder_demand(evidence));
    found.is_crowded_by_itself = evidence.allowed_cores && wanted_cores >= kCrowdedDemand * *evidence.allowed_cores;
    // If the work would keep up with the card once it had the cores, it is they that are missing.
    // Workers work beside the card, and the main thread in turn with it.
    const double running = 1 - found.queued_share;
    const double busy_with_cores =
        found.is_in_workers ? busy_share / running : busy_share / (busy_share + (1 - busy_share) * running);

    if (found.is_crowded_by_itself || busy_with_cores >= kWellFed) found.cause = too_few_cores;
  }
  if (found.cause == python && !evidence.is_python) found.cause = unknown;
  return found;
}

HotLines find_hot_lines(const HostEvidence& evidence, const Diagnosis& diagnosis, double busy_share) {
  if (diagnosis.looks == nullptr) return {};
  HotLines hot{.lines = diagnosis.looks->lines.lines()};
  bool is_doubtful = false;

  // A line such as `loss.item()` spins for as long as the card is busy, and no frame shows that. It gives itself away
  // by taking about the card's share of the time, while other lines take the rest.
  const double running = share_of(evidence.feeders.running.count, evidence.feeder_looks);
  const double unseen_spinning = busy_share - share_of(evidence.looks_spinning, evidence.feeder_looks);
  const double margin = 1 / std::sqrt(diagnosis.looks->lines.stacks() + 1);  // two standard errors, at most
  if (diagnosis.looks == &evidence.feeders.running && unseen_spinning > margin && hot.lines.size() > 1) {
    const auto could_be_spinning = [&](const LineShare& line) {
      return std::abs(line.share * running - unseen_spinning) <= margin;
    };
    is_doubtful = could_be_spinning(hot.lines[0]) && could_be_spinning(hot.lines[1]);
    if (!is_doubtful && could_be_spinning(hot.lines[0])) hot.lines.erase(hot.lines.begin());
  }
  hot.lines.resize(std::min(hot.lines.size(), kMostHotLines));
  if (!hot.lines.empty() && !is_doubtful) hot.hottest = hot.lines.front().frame;
  return hot;
}

}  // namespace gpuvane
