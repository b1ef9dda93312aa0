#pragma once

// What launchers have reserved and what they wait for, in the form that is shown to people. All text has been through
// printable().

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/units.h"

namespace gpuvane {

struct Holder {
  int pid = 0;  // 0 if it is in another pid namespace
  std::string user;
  std::string command;  // empty if it cannot be read
};

// The room that one job has reserved on one GPU.
struct Reservation {
  int gpu = 0;
  std::string instance;                // the UUID, if the reservation is on a MIG instance
  std::optional<double> reserved_mib;  // none for the whole card
  double unallocated_mib = 0;          // the part that the job has yet to allocate
  Holder holder;
  WallTime since;
};

struct QueuedJob {
  int num_gpus = 1;
  std::optional<double> reserved_mib;  // none for whole cards
  std::vector<int> gpus;               // the GPUs that it would accept
  Holder holder;
  WallTime since;
};

struct LedgerView {
  std::vector<Reservation> reservations;  // by GPU, then by age
  std::vector<QueuedJob> queue;           // the first in line first
};

// "20480 MiB on one GPU", "2 idle GPUs"
inline std::string describe_demand(int num_gpus, std::optional<double> reserved_mib) {
  if (!reserved_mib) return num_gpus == 1 ? "an idle GPU" : fmt::format("{} idle GPUs", num_gpus);
  return with_unit(reserved_mib, "MiB") +
         (num_gpus == 1 ? " on one GPU" : fmt::format(" on each of {} GPUs", num_gpus));
}

}  // namespace gpuvane
