#pragma once

#include <map>
#include <optional>
#include <vector>

#include "backends/nvml/session.h"
#include "model/frame.h"

namespace gpuvane::nvml {

// NVML keeps a list for each kind of client.
enum class ClientKind { compute, graphics, mps };

// Merges one list of a GPU or a MIG instance into `processes`. A pid that is on several lists gets a single entry, so
// its memory is counted once.
Status list_processes(ReadSession& session, Handle device, ClientKind kind, std::vector<Process>& processes);

// Reads the processes of one GPU and their utilization, with as few driver calls as possible.
class ProcessReader {
 public:
  // Sets `processes` and `process_status`.
  void read(ReadSession& session, DeviceSample& sample);

 private:
  void read_utilization(ReadSession& session, const std::vector<Process>& processes);

  unsigned reads_ = 0;
  bool has_graphics_or_mps_ = false;
  std::vector<int> mps_clients_;
  std::map<int, Value> utilization_;
  SteadyTime utilization_due_;
};

}  // namespace gpuvane::nvml
