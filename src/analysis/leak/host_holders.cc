#include "analysis/leak/host_holders.h"

#include <algorithm>
#include <map>
#include <span>

#include "analysis/stats/median.h"

namespace gpuvane {
namespace {

using HolderSize = HostHolders::Size;
using Snapshots = std::span<const HostHolders::Snapshot>;

constexpr std::size_t kMostSnapshots = 48;
constexpr std::size_t kMostHolders = 32;

constexpr double kMostOfGrowth = 0.6;
constexpr double kSomeOfGrowth = 0.02;

int key_of(const HolderSize& size) { return size.is_loader ? 0 : size.process.pid; }

double typical(Snapshots snapshots, int key, double HolderSize::* measure) {
  std::vector<double> values;
  for (const HostHolders::Snapshot& snapshot : snapshots) {
    const auto size = std::ranges::find(snapshot.sizes, key, key_of);
    values.push_back(size == snapshot.sizes.end() ? 0 : *size.*measure);
  }
  return median(std::move(values));
}

// Workers end one by one, and more of them may run during an evaluation, so no single snapshot counts them right.
HolderSize latest_of_usual_count(std::vector<HolderSize> sizes) {
  std::ranges::stable_sort(sizes, {}, &HolderSize::count);
  const std::size_t usual = sizes[sizes.size() / 2].count;
  return *std::prev(std::ranges::upper_bound(sizes, usual, {}, &HolderSize::count));
}

struct HolderGain {
  HolderSize holder;
  double mib;
  double resident_mib;
  bool is_new;
};

// From the first third of the snapshots to the last, in the order of the pids.
std::vector<HolderGain> gains_in(Snapshots snapshots) {
  const Snapshots early = snapshots.first((snapshots.size() + 2) / 3);
  const Snapshots late = snapshots.last(early.size());
  std::map<int, std::vector<HolderSize>> holders;
  for (const HostHolders::Snapshot& snapshot : snapshots) {
    for (const HolderSize& size : snapshot.sizes) holders[key_of(size)].push_back(size);
  }
  std::vector<HolderGain> gains;
  for (const auto& [key, sizes] : holders) {
    const double before = typical(early, key, &HolderSize::mib);
    gains.push_back({latest_of_usual_count(sizes), typical(late, key, &HolderSize::mib) - before,
                     typical(late, key, &HolderSize::resident_mib) - typical(early, key, &HolderSize::resident_mib),
                     before == 0});
  }
  return gains;
}

HostCulprit blame(HostCulprit::Kind kind, const HolderSize& holder, std::size_t count) {
  return {kind, holder.process, count, holder.is_loader};
}

// `growers` are those with a share in the growth of `total_mib`.
HostCulprit blame_among(std::vector<HolderGain> growers, double total_mib) {
  using enum HostCulprit::Kind;
  std::optional<HolderGain> workers;
  if (growers.front().holder.is_loader) {
    workers = growers.front();
    growers.erase(growers.begin());
  }
  // Workers inherit what their parent has leaked, so the parent is asked first.
  std::vector<HolderGain> allocators = growers;
  std::erase_if(allocators, [&](const HolderGain& gain) { return gain.resident_mib < kSomeOfGrowth * total_mib; });
  double allocated_mib = 0;
  for (const HolderGain& gain : allocators) allocated_mib += gain.resident_mib;
  if (allocated_mib >= kMostOfGrowth * total_mib) {
    const HolderGain& most = *std::ranges::max_element(allocators, {}, &HolderGain::resident_mib);
    if (most.resident_mib >= kMostOfGrowth * allocated_mib) return blame(own_memory, most.holder, 1);
    const bool are_new = 2 * std::ranges::count_if(allocators, &HolderGain::is_new) > std::ssize(allocators);
    return blame(are_new ? new_processes : own_memory, most.holder, allocators.size());
  }
  if (workers) {
    const bool allocate = workers->resident_mib >= kMostOfGrowth * total_mib;
    return blame(allocate ? worker_memory : copy_on_write, workers->holder, workers->holder.count);
  }
  // The parent's share grows with its children's, and it is the oldest of them.
  if (growers.size() < 2) return {};
  return blame(copy_on_write, growers.back().holder, growers.size() - 1);
}

}  // namespace

std::optional<double> host_mib(const JobProcess& process) {
  const auto proportional = process.metrics.number(Field::proportional_mib);
  return proportional ? proportional : process.metrics.number(Field::resident_mib);
}

void HostHolders::add(const SamplePosition& now, const JobSample& job) {
  if (!snapshots_.empty() && now.sample < snapshots_.back().sample + spacing_) return;
  if (snapshots_.size() == kMostSnapshots) {
    for (std::size_t i = 1; i < kMostSnapshots / 2; ++i) snapshots_[i] = std::move(snapshots_[2 * i]);
    snapshots_.resize(kMostSnapshots / 2);
    spacing_ *= 2;
  }

  std::vector<Size> sizes;
  std::optional<Size> workers;
  for (const JobProcess& process : job.processes) {
    const auto mib = host_mib(process);
    if (!mib) continue;
    const Size size{.process = {process.pid, process.identity},
                    .is_loader = process.role == ProcessRole::loader_worker,
                    .mib = *mib,
                    .resident_mib = process.metrics.number(Field::resident_mib).value_or(*mib)};
    if (!size.is_loader) {
      sizes.push_back(size);
    } else if (!workers) {
      workers = size;
    } else {
      ++workers->count;
      workers->mib += size.mib;
      workers->resident_mib += size.resident_mib;
    }
  }
  if (workers) sizes.push_back(*workers);
  std::ranges::sort(sizes, std::greater(), &Size::mib);
  sizes.resize(std::min(sizes.size(), kMostHolders));
  sizes.shrink_to_fit();
  snapshots_.push_back({now.sample, std::move(sizes)});
}

HostCulprit HostHolders::culprit(const Span& growth) const {
  const Snapshots within(std::ranges::lower_bound(snapshots_, growth.start.sample, {}, &Snapshot::sample),
                         std::ranges::upper_bound(snapshots_, growth.end.sample, {}, &Snapshot::sample));
  if (within.size() < 2) return {};
  std::vector<HolderGain> gains = gains_in(within);
  double total_mib = 0;
  for (const HolderGain& gain : gains) total_mib += gain.mib;
  std::erase_if(gains, [&](const HolderGain& gain) { return gain.mib < kSomeOfGrowth * total_mib; });
  return total_mib > 0 && !gains.empty() ? blame_among(std::move(gains), total_mib) : HostCulprit();
}

}  // namespace gpuvane
