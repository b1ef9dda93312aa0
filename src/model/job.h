#pragma once

// The host's side of a monitored job: every process that descends from the command, whether or not it uses a GPU.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/metrics.h"
#include "model/probe.h"
#include "model/process_identity.h"
#include "model/stack.h"

namespace gpuvane {

inline constexpr std::size_t kMaxJobProcesses = 4096;

// One sample has the stacks of at most this many loader workers. If there are more, they take turns.
inline constexpr std::size_t kMostWorkerStacks = 4;

// What a process does for its job. Recordings store these codes, so add new ones only at the end.
enum class ProcessRole : std::uint8_t {
  other,
  rank,           // it uses a GPU, or was started with a RANK of its own
  loader_worker,  // it prepares batches for a rank
  launcher,       // it starts the ranks, as torchrun does
};

// Tells those that do a job's work from its launchers, shells and loggers.
constexpr bool does_the_work(ProcessRole role) {
  return role == ProcessRole::rank || role == ProcessRole::loader_worker;
}

// What the main thread of a process is doing. Recordings store these codes, so add new ones only at the end.
enum class Activity : std::uint8_t {
  unknown,
  running,  // on a core, or queued for one
  sleep,    // in sleep() or the like
  poll,     // waits for a pipe or a socket, as for another process or a server
  lock,     // waits for another thread, as in a queue or for the GIL
  child,    // waits for a child to end
  disk,     // waits in the kernel and cannot be interrupted, which is nearly always for storage
  stopped,  // by a signal or a debugger
  waiting,  // for something else, or the kernel does not say for what
};

std::string_view role_name(ProcessRole role);
std::string_view activity_name(Activity activity);

// One process of a job at one time.
struct JobProcess {
  int pid = 0;
  int parent = 0;
  std::shared_ptr<const ProcessIdentity> identity;  // never null
  ProcessRole role = ProcessRole::other;
  // From RANK, the MPI or Slurm task, or LOCAL_RANK. A worker has that of the process which it serves.
  std::optional<int> rank;
  Activity activity = Activity::unknown;
  Metrics metrics;                     // kJobProcessFields
  std::shared_ptr<const Stack> stack;  // null unless it was read for this sample
};

// The counters among these are totals since the process started.
inline constexpr std::array kJobProcessFields{Field::cpu_s,         Field::kernel_s,     Field::running_s,
                                              Field::queued_s,      Field::read_mib,     Field::written_mib,
                                              Field::disk_read_mib, Field::resident_mib, Field::proportional_mib};

// A job at one time.
struct JobSample {
  std::vector<JobProcess> processes;   // in the order of their pids
  Metrics metrics;                     // kJobFields
  bool is_truncated = false;           // it has more than kMaxJobProcesses processes, and the rest are left out
  std::string why_no_stacks;           // why a stack that was wanted could not be read, or empty
  std::optional<Duration> hang_after;  // --hang-after
};

// A limit that is not set is `not_supported`.
inline constexpr std::array kJobFields{Field::proportional_mib, Field::memory_limit_mib, Field::memory_left_mib,
                                       Field::shm_used_mib,     Field::shm_total_mib,    Field::allowed_cores,
                                       Field::cpu_limit_cores,  Field::throttled_s,      Field::oom_kills,
                                       Field::host_oom_kills};

// What is known of a job once its command has ended.
struct JobOutcome {
  Metrics metrics;                 // oom_kills and host_oom_kills, read after the end
  std::string last_error;          // the line of its log or redirected stderr that names its failure, or empty
  bool was_ended_as_hung = false;  // by --end-hung
  std::shared_ptr<const ProbeReports> probe;  // null without --probe
};

}  // namespace gpuvane
