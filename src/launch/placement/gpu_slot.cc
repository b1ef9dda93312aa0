#include "launch/placement/gpu_slot.h"

#include <algorithm>
#include <cmath>

#include "analysis/thresholds.h"
#include "base/hash.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

SlotKey key_of(const Device& device, std::optional<int> gpu_instance) {
  std::string identity =
      device.uuid.empty() ? fmt::format("{}/{}/{}", device.vendor, device.pci, device.name) : device.uuid;
  if (gpu_instance) identity += fmt::format("/{}", *gpu_instance);
  return static_cast<SlotKey>(stable_hash(identity) >> 32);
}

// An upper bound on the card's utilization. A partial figure leaves out other users' work, so the share of time that
// the card was awake is used instead.
std::optional<double> utilization_bound(const Metrics& metrics) {
  const Value utilization = metrics[Field::utilization_percent];
  return utilization.status() == Status::partial ? metrics.number(Field::awake_percent) : utilization.number();
}

// The codes of Field::compute_mode.
constexpr double kProhibitedMode = 2;
constexpr double kExclusiveMode = 3;

// Utilization is a mean over the last second or more, so it can still be high on a card whose job has gone.
bool is_empty(const DeviceSample& gpu) {
  const Value used = gpu.metrics[Field::memory_used_mib];
  return gpu.has_whole_list() && gpu.processes.empty() && used.status() == Status::ok &&
         used.number() < kSmallestContextMib;
}

Value memory_in_use(const DeviceSample& gpu) {
  const Value used = gpu.metrics[Field::memory_used_mib];
  if (!gpu.device->keeps_cached_pages || gpu.process_status != Status::ok || !used.number()) return used;
  double listed_mib = 0;
  double unlisted_percent = gpu.metrics.number(Field::utilization_percent).value_or(0);
  for (const Process& process : gpu.processes) {
    const auto mib = process.metrics.number(Field::memory_used_mib);
    if (!mib) return used;
    listed_mib += *mib;
    unlisted_percent -= process.metrics.number(Field::utilization_percent).value_or(0);
  }
  // Cached pages make no load, so the memory is then that of a process which is hidden from us.
  return unlisted_percent >= kIdleUtilization ? used : Value::known(listed_mib);
}

// Under MPS, the server is the one process of an exclusive card, and all jobs go through it.
bool has_mps_server(const DeviceSample& gpu) {
  return std::ranges::any_of(gpu.processes, [](const Process& process) {
    return process.identity && process.identity->command.find("nvidia-cuda-mps-server") != std::string::npos;
  });
}

struct SlotMemory {
  Value used;
  std::optional<double> total_mib;
  double driver_mib = 0;  // set aside by the driver: neither used nor free
};

void add_reservations(GpuSlot& slot, std::span<const ReservationEntry> entries) {
  std::map<int, double> unassigned;  // by keeper
  for (const GpuProcess& gpu_process : slot.processes) unassigned[gpu_process.keeper] += gpu_process.mib();
  unassigned.erase(0);
  for (const ReservationEntry& entry : entries) {
    const auto share = std::ranges::find(entry.shares, slot.key, &SlotShare::slot);
    if (share != entry.shares.end()) slot.reservations.push_back({entry, share->mib});
  }
  // A keeper's memory fills its reservations one after another, and the last of them takes any excess.
  for (auto reservation = slot.reservations.begin(); reservation != slot.reservations.end(); ++reservation) {
    const int keeper = reservation->entry.keeper;
    const bool is_last = std::none_of(reservation + 1, slot.reservations.end(),
                                      [&](const SlotReservation& other) { return other.entry.keeper == keeper; });
    double& left = unassigned[keeper];
    reservation->allocated_mib = is_last ? left : std::min(left, reservation->mib.value_or(left));
    left -= reservation->allocated_mib;
  }
}

void add_memory(GpuSlot& slot, const SlotMemory& memory) {
  double reserved_jobs_mib = 0;
  double other_processes_mib = 0;
  for (const GpuProcess& gpu_process : slot.processes)
    (slot.is_unreserved(gpu_process) ? other_processes_mib : reserved_jobs_mib) += gpu_process.mib();
  // The card's total and its processes are read at different instants. If a job allocates in between, subtracting its
  // memory from the total gives too little, so the sum of the unreserved processes is a lower bound.
  const auto used = memory.used.number();
  slot.unreserved_mib = std::max(used.value_or(0) - reserved_jobs_mib, other_processes_mib);
  slot.unreserved_job_mib = memory.used.status() == Status::shared ? other_processes_mib : slot.unreserved_mib;
  const VendorInfo& vendor = vendor_of(*slot.device);
  if (vendor.idle_memory_mib > 0)
    slot.unreserved_job_mib = std::max(slot.unreserved_mib - vendor.idle_memory_mib, other_processes_mib);
  slot.total_mib = memory.total_mib.value_or(0);
  if (used && memory.total_mib && memory.used.status() != Status::partial) {
    slot.capacity_mib = *memory.total_mib - memory.driver_mib;
  } else if (slot.trouble.empty() && !slot.device->is_integrated && !vendor.may_hide_memory_use) {
    // Some drivers never show memory use to ordinary users. Their cards are judged by their load, and taken whole.
    slot.trouble = "its memory use is unknown";
  }
}

GpuSlot whole_card(const DeviceSample& gpu, std::vector<GpuProcess> processes,
                   std::span<const ReservationEntry> entries) {
  GpuSlot slot{.key = key_of(*gpu.device, std::nullopt), .device = gpu.device, .processes = std::move(processes)};
  add_reservations(slot, entries);
  if (gpu.state == DeviceState::asleep) {
    slot.utilization = 0;
    return slot;
  }
  if (gpu.state != DeviceState::ok)
    slot.trouble = fmt::format("{}{}{}", state_name(gpu.state), gpu.error.empty() ? "" : ": ", gpu.error);
  if (gpu.state == DeviceState::ok) slot.trouble = gpu.error;
  const Metrics& metrics = gpu.metrics;
  if (metrics.number(Field::compute_mode) == kProhibitedMode) slot.trouble = "its compute mode is prohibited";
  slot.admits_one_process = metrics.number(Field::compute_mode) == kExclusiveMode && !has_mps_server(gpu);
  const bool trails = metrics[Field::utilization_percent].status() == Status::ok && is_empty(gpu);
  slot.utilization = trails ? 0 : utilization_bound(metrics);
  add_memory(slot, {memory_in_use(gpu), metrics.number(Field::memory_total_mib),
                    metrics.number(Field::memory_reserved_mib).value_or(0)});
  return slot;
}

GpuSlot gpu_instance(const DeviceSample& gpu, const Instance& first, std::vector<GpuProcess> processes,
                     std::span<const ReservationEntry> entries) {
  GpuSlot slot{.key = key_of(*gpu.device, first.gpu_instance), .device = gpu.device};
  std::ranges::copy_if(gpu.instances, std::back_inserter(slot.instances),
                       [&](const Instance& instance) { return instance.gpu_instance == first.gpu_instance; });
  std::erase_if(processes, [&](const GpuProcess& gpu_process) {
    return std::ranges::find(slot.instances, gpu_process.process.instance, &Instance::uuid) == slot.instances.end();
  });
  slot.processes = std::move(processes);
  add_reservations(slot, entries);
  add_memory(slot, {first.metrics[Field::memory_used_mib], first.metrics.number(Field::memory_total_mib)});
  return slot;
}

}  // namespace

std::string GpuSlot::name() const {
  if (!is_mig()) return fmt::format("GPU {}", gpu());
  return fmt::format("GPU {} (MIG {}, instance {})", gpu(), instances.front().profile, instances.front().gpu_instance);
}

bool GpuSlot::is_unreserved(const GpuProcess& gpu_process) const {
  return gpu_process.keeper == 0 || std::ranges::none_of(reservations, [&](const SlotReservation& reservation) {
           return reservation.entry.keeper == gpu_process.keeper;
         });
}

bool GpuSlot::is_taken_whole() const {
  return std::ranges::any_of(reservations, [](const SlotReservation& reservation) { return !reservation.mib; });
}

double GpuSlot::committed_mib() const {
  double sum = unreserved_mib;
  for (const SlotReservation& reservation : reservations)
    sum += std::max(reservation.mib.value_or(total_mib), reservation.allocated_mib);
  return sum;
}

double GpuSlot::small_mib() const { return small_use_mib(total_mib); }

int GpuSlot::jobs() const {
  const auto is_job = [&](const GpuProcess& gpu_process) {
    return is_unreserved(gpu_process) && gpu_process.mib() >= small_mib();
  };
  return static_cast<int>(std::ssize(reservations) + std::ranges::count_if(processes, is_job));
}

double memory_fraction(std::span<const GpuSlot* const> slots, std::optional<double> reserved_mib) {
  double fraction = kLargestMemoryFraction;
  for (const GpuSlot* slot : slots) {
    if (reserved_mib && slot->total_mib > 0) fraction = std::min(fraction, *reserved_mib / slot->total_mib);
  }
  constexpr double kSteps = 1000;
  return std::floor(fraction * kSteps) / kSteps;
}

std::vector<GpuSlot> SlotMapper::map(const Frame& frame, std::span<const ReservationEntry> entries) {
  ancestries_.start_frame();
  std::vector<int> keepers(entries.size());
  std::ranges::transform(entries, keepers.begin(), &ReservationEntry::keeper);
  std::ranges::sort(keepers);
  std::vector<GpuSlot> slots;
  for (const DeviceSample& gpu : frame.gpus) {
    std::vector<GpuProcess> processes;
    processes.reserve(gpu.processes.size());
    for (const Process& process : gpu.processes) processes.push_back({process, find_keeper(process, keepers)});
    // AMD's partitions are devices of their own to ROCm, and have no name that a mask could use.
    if (gpu.instances.empty() || !vendor_of(*gpu.device).instances_are_slots) {
      slots.push_back(whole_card(gpu, std::move(processes), entries));
      continue;
    }
    for (const Instance& instance : gpu.instances) {
      const auto first = std::ranges::find(gpu.instances, instance.gpu_instance, &Instance::gpu_instance);
      if (&*first == &instance) slots.push_back(gpu_instance(gpu, instance, processes, entries));
    }
  }
  return slots;
}

int SlotMapper::find_keeper(const Process& process, std::span<const int> sorted_keepers) {
  if (sorted_keepers.empty()) return 0;
  const std::span<const int> ancestry = ancestries_.of(process);
  const auto keeper =
      std::ranges::find_if(ancestry, [&](int pid) { return std::ranges::binary_search(sorted_keepers, pid); });
  return keeper == ancestry.end() ? 0 : *keeper;
}

}  // namespace gpuvane
