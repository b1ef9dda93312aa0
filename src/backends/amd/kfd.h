#pragma once

// KFD is the part of the amdgpu driver that serves ROCm. ROCm's queues bypass the DRM scheduler, so fdinfo reports no
// engine time for them. KFD lists their processes in sysfs instead, and any user can see all of them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/drm/card.h"

namespace gpuvane::amd {

// A node is what ROCm treats as one GPU: a whole card, or one partition of a card.
struct KfdNode {
  int rank = 0;  // the node's number in ROCR_VISIBLE_DEVICES
  std::string gpu_id;
  std::uint64_t unique_id = 0;
  double compute_units = 0;
  Value memory_total_mib;
};

struct KfdProcess {
  int pid = 0;  // in the host's pid namespace, even if we are in a container
  std::size_t node = 0;
  double vram_mib = 0;
  std::optional<double> occupied_units;
};

// Says whether KFD knows any GPU, counting those that a device cgroup withholds from us.
bool kfd_has_gpus(const kernel::Path& root);

std::vector<KfdNode> find_kfd_nodes(const kernel::Path& root, const drm::Card& card);

// Returns one entry for each pair of a process and a node that it uses.
std::vector<KfdProcess> read_kfd_processes(const kernel::Path& root, const std::vector<KfdNode>& nodes);

// Merges KFD's processes into `processes`, which holds those that fdinfo gave. `pids_differ` says that we are in a
// container, where the two lists have different pids for the same process.
void merge_kfd_processes(const std::vector<KfdProcess>& found, const std::vector<KfdNode>& nodes, bool pids_differ,
                         std::vector<Process>& processes);

}  // namespace gpuvane::amd
