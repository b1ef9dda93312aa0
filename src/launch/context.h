#pragma once

#include <string>

#include "base/file.h"
#include "base/time.h"
#include "host/procfs.h"

namespace gpuvane {

// The clock and the process table by which the launcher goes. Its parts take them from here, so that a test can move
// time by hand and make up processes.
struct LaunchContext {
  const Clock* clock = nullptr;
  // Stands in for "/" when processes are looked up in /proc.
  std::string root;

  SteadyTime steady() const { return clock->steady(); }
  WallTime wall() const { return clock->wall(); }
  ProcFs processes() const { return ProcFs(root); }

  // Whether a process's first arguments are these, each of which is followed by a NUL.
  bool has_arguments(int pid, const std::string& arguments) const {
    return pid > 0 && read_file(fmt::format("{}/proc/{}/cmdline", root, pid), arguments.size()) == arguments;
  }
};

// The real clock and processes. GPUVANE_SYSROOT does not apply: keepers and jobs are real even if the GPUs are not.
inline LaunchContext live_context() { return {&system_clock(), ""}; }

}  // namespace gpuvane
