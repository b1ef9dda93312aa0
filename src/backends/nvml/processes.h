#pragma once

#include <map>
#include <optional>
#include <vector>

#include "backends/nvml/session.h"
#include "model/frame.h"

namespace gpuvane::nvml {

// NVML keeps a list for each kind of client.
enum class ClientKind { compute, graphics, mps };

// Merges one list of a GPU or a MIG instance into `processes`. A pid on several lists holds its memory once.
Status list_processes(Session& session, Handle device, ClientKind kind, std::vector<Process>& processes);

// The processes of one GPU and their utilization, in as few calls as will do.
class ProcessReader {
 public:
  // Sets `processes` and `process_status`.
  void read(Session& session, DeviceSample& sample);

 private:
  void read_utilization(Session& session, const std::vector<Process>& processes);

  unsigned reads_ = 0;
  bool has_graphics_or_mps_ = false;
  std::vector<int> mps_clients_;
  std::map<int, Value> utilization_;
  SteadyTime utilization_due_;
};

}  // namespace gpuvane::nvml
