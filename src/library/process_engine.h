#pragma once

// The library is gpuvane inside somebody else's program, through the C++ API or the Python package. Snapshots and
// watches share one engine for the whole process, so that together they make each driver call once, and monitors share
// another. The program may fork or exit at any time, which engine/threads/fork_guard.h makes safe.

#include <memory>
#include <stop_token>

#include "engine/watch.h"

namespace gpuvane {

// Returns the engine. The first call starts it, as does the next call after a failed start, and the first in a forked
// child. It is never destroyed, because a driver cannot be shut down safely. It marks this process and its
// descendants as `of_command`. `give_up` is as for start_machine_engine().
Result<Engine*> process_engine(const std::stop_token& stop = {}, const std::function<bool()>& give_up = {});

// Like process_engine(), but this second engine calls NVML in a process of its own, where a crash cannot reach ours.
// It marks the first call's `job_pid` and its descendants as `of_command`.
Result<Engine*> isolated_engine(const nvml::DriverProgram& program, int job_pid, const std::stop_token& stop = {});

Result<Frame> take_snapshot(const GpuSelection& gpus, const Query& query, const std::stop_token& stop = {});

// Returns once the first frame has been taken. Fails if the history asked for could outgrow kMostHistoryMib.
Result<std::unique_ptr<Watch>> start_watch(const GpuSelection& gpus, WatchOptions options,
                                           const std::stop_token& stop = {});

inline constexpr double kMostHistoryMib = 2048;

// What a watch or a monitor says when it is used in a forked child.
inline constexpr std::string_view kInheritedMessage = "its threads stayed in the parent; start another after the fork";

}  // namespace gpuvane
