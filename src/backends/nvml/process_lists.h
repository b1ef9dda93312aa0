#pragma once

// NVML's calls that return a list. processes.h decides when to make them.

#include <vector>

#include "backends/nvml/session.h"
#include "model/frame.h"

namespace gpuvane::nvml {

// NVML keeps a list for each kind of client.
enum class ClientKind { compute, graphics, mps };

// Adds one list of a GPU or a MIG instance to `processes`. This takes a lock over all the machine's GPUs.
Status list_processes(ReadSession& session, Handle device, ClientKind kind, std::vector<Process>& processes);

// Sorts by pid, and gives a pid that is on several lists a single entry, so that its memory is counted once.
void merge_repeats(std::vector<Process>& processes);

// Gives the driver's samples of each process that was active since that time.
Return list_utilization(ReadSession& session, WallTime since, std::vector<ProcessUtilization>& samples);

}  // namespace gpuvane::nvml
