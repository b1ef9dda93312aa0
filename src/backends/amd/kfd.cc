#include "backends/amd/kfd.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "backends/rate.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane::amd {
namespace {

using kernel::Path;

std::uint64_t property(std::string_view properties, std::string_view key) {
  return parse_integer<std::uint64_t>(find_entry(properties, key, ' ')).value_or(0);
}

// `location_id` packs the PCI bus, device and function. For a partition, it has the partition's number in place of the
// function.
bool is_node_of(std::string_view properties, const drm::Card& card, bool may_be_partitioned) {
  const std::uint64_t location = property(properties, "location_id");
  return card.pci == fmt::format("{:04x}:{:02x}:{:02x}.{}", property(properties, "domain"), location >> 8,
                                 location >> 3 & 0x1f, may_be_partitioned ? 0 : location & 7);
}

std::vector<Path> node_folders(const Path& root) { return (root / "sys/class/kfd/kfd/topology/nodes").numbered(""); }

bool has_queue_on(const Path& process, const KfdNode& node) {
  return std::ranges::any_of((process / "queues").children(),
                             [&](const Path& queue) { return (queue / "gpuid").text() == node.gpu_id; });
}

}  // namespace

bool kfd_has_gpus(const Path& root) {
  return std::ranges::any_of(node_folders(root), [](const Path& folder) { return (folder / "gpu_id").text() != "0"; });
}

std::vector<KfdNode> find_kfd_nodes(const Path& root, const drm::Card& card) {
  const bool may_be_partitioned = card.pci.ends_with(".0") && (card.device / "current_compute_partition").exists();
  std::vector<KfdNode> nodes;
  int rank = 0;
  for (const Path& folder : node_folders(root)) {
    // A node with id 0 is a CPU. A GPU that a cgroup hides from us has no readable id, and ROCm does not count it
    // either.
    const std::string gpu_id = (folder / "gpu_id").text();
    if (gpu_id.empty() || gpu_id == "0") continue;
    const std::string properties = (folder / "properties").text();
    if (is_node_of(properties, card, may_be_partitioned)) {
      const std::uint64_t simds_per_unit = std::max<std::uint64_t>(property(properties, "simd_per_cu"), 1);
      const auto bytes = static_cast<double>(property((folder / "mem_banks/0/properties").text(), "size_in_bytes"));
      nodes.push_back({.rank = rank,
                       .gpu_id = gpu_id,
                       .unique_id = property(properties, "unique_id"),
                       .compute_units = static_cast<double>(property(properties, "simd_count")) /
                                        static_cast<double>(simds_per_unit),
                       .memory_total_mib = bytes > 0 ? mib_of(Value::known(bytes)) : Value()});
    }
    ++rank;
  }
  return nodes;
}

std::vector<KfdProcess> read_kfd_processes(const Path& root, const std::vector<KfdNode>& nodes) {
  std::vector<KfdProcess> found;
  if (nodes.empty()) return found;
  for (const Path& process : (root / "sys/class/kfd/kfd/proc").numbered("")) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      // A process has these files for every GPU that it could use, so only memory or a queue shows that it does use
      // one.
      const double vram_mib = mib_of((process / ("vram_" + nodes[i].gpu_id)).number()).number().value_or(0);
      if (vram_mib <= 0 && !has_queue_on(process, nodes[i])) continue;
      found.push_back({parse_integer<int>(process.name()).value_or(0), i, vram_mib,
                       (process / fmt::format("stats_{}/cu_occupancy", nodes[i].gpu_id)).number().number()});
    }
  }
  return found;
}

void merge_kfd_processes(const std::vector<KfdProcess>& found, const std::vector<KfdNode>& nodes, bool pids_differ,
                         std::vector<Process>& processes) {
  double all_units = 0;
  for (const KfdNode& node : nodes) all_units += node.compute_units;
  std::map<int, KfdProcess> totals;
  for (const KfdProcess& part : found) {
    const auto [total, is_new] = totals.try_emplace(part.pid, part);
    if (is_new) continue;
    total->second.vram_mib += part.vram_mib;
    if (part.occupied_units)
      total->second.occupied_units = total->second.occupied_units.value_or(0) + *part.occupied_units;
  }

  std::set<int> matched;
  for (const auto& entry : totals) {
    const KfdProcess& total = entry.second;
    // In a container, KFD gives the host's pid and fdinfo gives ours. The only way to match the two entries is that
    // they hold the same amount of memory, to within 2%.
    auto process = std::ranges::find_if(processes, [&](const Process& known) {
      const double difference = std::abs(known.metrics.number(Field::memory_used_mib).value_or(0) - total.vram_mib);
      const bool holds_same_memory = difference < total.vram_mib / 50;
      return known.pid == total.pid || (pids_differ && !matched.contains(known.pid) && holds_same_memory);
    });
    if (process == processes.end()) process = processes.insert(process, {.pid = total.pid});
    matched.insert(process->pid);
    // Take the larger figure and not the sum, because on some kernels fdinfo counts the same buffers.
    process->metrics.set(
        Field::memory_used_mib,
        Value::known(std::max(process->metrics.number(Field::memory_used_mib).value_or(0), total.vram_mib)));
    const double graphics = process->metrics.number(Field::utilization_percent).value_or(0);
    if (total.occupied_units && all_units > 0) {
      const double occupied = rounded(clamp_percent(100 * *total.occupied_units / all_units));
      process->metrics.set(Field::utilization_percent, Value::known(std::max(graphics, occupied), Status::estimated));
    } else {
      process->metrics.set(Field::utilization_percent, graphics > 0 ? Value::known(graphics, Status::partial)
                                                                    : Value::unknown(Status::not_supported));
    }
  }
  std::ranges::sort(processes, {}, &Process::pid);
}

}  // namespace gpuvane::amd
