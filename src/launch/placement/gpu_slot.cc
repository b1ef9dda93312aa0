#include "launch/placement/gpu_slot.h"

#include <algorithm>

#include "analysis/thresholds.h"
#include "base/hash.h"
#include "host/procfs.h"

namespace gpuvane {
namespace {

SlotKey key_of(const Device& device, std::optional<int> gpu_instance) {
  std::string identity =
      device.uuid.empty() ? fmt::format("{}/{}/{}", device.vendor, device.pci, device.name) : device.uuid;
  if (gpu_instance) identity += fmt::format("/{}", *gpu_instance);
  return static_cast<SlotKey>(stable_hash(identity) >> 32);
}

// A partial figure leaves out other users' work, so it proves nothing idle.
std::optional<double> utilization_bound(const Metrics& metrics) {
  const Value utilization = metrics[Field::utilization_percent];
  return utilization.status() == Status::partial ? metrics.number(Field::awake_percent) : utilization.number();
}

struct Memory {
  Value used;
  std::optional<double> total_mib;
  double driver_mib = 0;  // neither used nor to be had
};

void add_reservations(GpuSlot& place, std::span<const Claim> claims) {
  std::map<int, double> unassigned;  // by keeper
  for (const GpuProcess& tenant : place.tenants) unassigned[tenant.keeper] += tenant.mib();
  unassigned.erase(0);
  for (const Claim& claim : claims) {
    const auto share = std::ranges::find(claim.shares, place.key, &Share::place);
    if (share != claim.shares.end()) place.ledger_view.push_back({claim, share->mib});
  }
  // A keeper with several claims fills them in turn, and the last takes any excess.
  for (auto booking = place.ledger_view.begin(); booking != place.ledger_view.end(); ++booking) {
    const int keeper = booking->claim.keeper;
    const bool is_last =
        std::none_of(booking + 1, place.ledger_view.end(), [&](const Booking& b) { return b.claim.keeper == keeper; });
    double& left = unassigned[keeper];
    booking->allocated_mib = is_last ? left : std::min(left, booking->mib.value_or(left));
    left -= booking->allocated_mib;
  }
}

void add_memory(GpuSlot& place, const Memory& memory) {
  double booked_mib = 0;
  double strangers_mib = 0;
  for (const GpuProcess& tenant : place.tenants)
    (place.is_stranger(tenant) ? strangers_mib : booked_mib) += tenant.mib();
  // The card and its processes are read at different instants. If a job allocates in between, the difference falls
  // short, and the strangers' own figures make up for it.
  const auto used = memory.used.number();
  place.foreign_mib = std::max(used.value_or(0) - booked_mib, strangers_mib);
  place.foreign_job_mib = memory.used.status() == Status::shared ? strangers_mib : place.foreign_mib;
  // An idle Ascend chip already has about 3 GiB in use, by its own system.
  constexpr double kAscendSystemMib = 3072;
  if (place.device->vendor == "huawei") {
    place.foreign_job_mib = std::max(place.foreign_mib - kAscendSystemMib, strangers_mib);
  }
  place.total_mib = memory.total_mib.value_or(0);
  if (used && memory.total_mib && memory.used.status() != Status::partial) {
    place.capacity_mib = *memory.total_mib - memory.driver_mib;
  } else if (place.trouble.empty() && !place.device->is_integrated && place.device->vendor != "intel") {
    // Intel's drivers may keep it from ordinary users for good. Such a card is judged by its load, and taken whole.
    place.trouble = "its memory use is unknown";
  }
}

GpuSlot whole_card(const DeviceSample& gpu, std::vector<GpuProcess> tenants, std::span<const Claim> claims) {
  GpuSlot place{.key = key_of(*gpu.device, std::nullopt), .device = gpu.device, .tenants = std::move(tenants)};
  add_reservations(place, claims);
  if (gpu.state == DeviceState::asleep) {
    place.utilization = 0;
    return place;
  }
  if (gpu.state != DeviceState::ok)
    place.trouble = fmt::format("{}{}{}", state_name(gpu.state), gpu.error.empty() ? "" : ": ", gpu.error);
  const Metrics& metrics = gpu.metrics;
  place.utilization = utilization_bound(metrics);
  add_memory(place, {metrics[Field::memory_used_mib], metrics.number(Field::memory_total_mib),
                     metrics.number(Field::memory_reserved_mib).value_or(0)});
  return place;
}

GpuSlot gpu_instance(const DeviceSample& gpu, const Instance& first, std::vector<GpuProcess> tenants,
                     std::span<const Claim> claims) {
  GpuSlot place{.key = key_of(*gpu.device, first.gpu_instance), .device = gpu.device};
  std::ranges::copy_if(gpu.instances, std::back_inserter(place.instances),
                       [&](const Instance& instance) { return instance.gpu_instance == first.gpu_instance; });
  std::erase_if(tenants, [&](const GpuProcess& tenant) {
    return std::ranges::find(place.instances, tenant.process.instance, &Instance::uuid) == place.instances.end();
  });
  place.tenants = std::move(tenants);
  add_reservations(place, claims);
  add_memory(place, {first.metrics[Field::memory_used_mib], first.metrics.number(Field::memory_total_mib)});
  return place;
}

}  // namespace

std::string GpuSlot::name() const {
  if (!is_mig()) return fmt::format("GPU {}", gpu());
  return fmt::format("GPU {} (MIG {}, instance {})", gpu(), instances.front().profile, instances.front().gpu_instance);
}

bool GpuSlot::is_stranger(const GpuProcess& tenant) const {
  return tenant.keeper == 0 || std::ranges::none_of(ledger_view, [&](const Booking& booking) {
           return booking.claim.keeper == tenant.keeper;
         });
}

bool GpuSlot::is_taken_whole() const {
  return std::ranges::any_of(ledger_view, [](const Booking& booking) { return !booking.mib; });
}

double GpuSlot::committed_mib() const {
  double sum = foreign_mib;
  for (const Booking& booking : ledger_view) sum += std::max(booking.mib.value_or(total_mib), booking.allocated_mib);
  return sum;
}

double GpuSlot::small_mib() const { return small_use_mib(total_mib); }

int GpuSlot::jobs() const {
  const auto is_job = [&](const GpuProcess& tenant) { return is_stranger(tenant) && tenant.mib() >= small_mib(); };
  return static_cast<int>(std::ssize(ledger_view) + std::ranges::count_if(tenants, is_job));
}

std::vector<GpuSlot> SlotMapper::map(const Frame& frame, std::span<const Claim> claims) {
  earlier_ancestries_ = std::exchange(ancestries_, {});
  std::vector<GpuSlot> places;
  for (const DeviceSample& gpu : frame.gpus) {
    std::vector<GpuProcess> tenants;
    tenants.reserve(gpu.processes.size());
    for (const Process& process : gpu.processes) tenants.push_back({process, find_keeper(process, claims)});
    // AMD's partitions are devices of their own to ROCm, and have no name that a mask could use.
    if (gpu.instances.empty() || gpu.device->vendor != "nvidia") {
      places.push_back(whole_card(gpu, std::move(tenants), claims));
      continue;
    }
    for (const Instance& instance : gpu.instances) {
      const auto first = std::ranges::find(gpu.instances, instance.gpu_instance, &Instance::gpu_instance);
      if (&*first == &instance) places.push_back(gpu_instance(gpu, instance, tenants, claims));
    }
  }
  return places;
}

int SlotMapper::find_keeper(const Process& process, std::span<const Claim> claims) {
  // Without an identity the pid may be of another namespace.
  if (claims.empty() || !process.identity) return 0;
  ancestries_.insert(earlier_ancestries_.extract(process.pid));
  const auto [ancestry, is_new] = ancestries_.try_emplace(process.pid);
  if (is_new) ancestry->second = ProcFs("").ancestry(process.pid);
  const auto keeper = std::ranges::find_first_of(ancestry->second, claims, {}, {}, &Claim::keeper);
  return keeper == ancestry->second.end() ? 0 : *keeper;
}

}  // namespace gpuvane
