#pragma once

// Runs NVML in a process of its own, named gpuvane-driver, for the programs that must outlive it: a Python job, a
// sweep, the exporter and a detached monitor. A crash in NVML then ends only that process, and another is started. And
// because NVML cannot be shut down safely, ending that process is also the way to let go of the driver, which a reset
// of a card or a change of MIG mode needs.
//
//   client.cc    is the backend. It starts the process, and gives the engine a reader for each card.
//   server.cc    is the process. It has a thread, a socket and an ordinary reader for each card, so that a call that
//                hangs still costs only its own card.
//   protocol.h   has the messages between the two.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace gpuvane::nvml {

inline constexpr Duration kDefaultReleaseTime = 60s;

// A program that calls serve_driver().
struct DriverProgram {
  std::string path;
  std::vector<std::string> arguments;            // starting with its name
  Duration release_time = kDefaultReleaseTime;   // for how long the driver is left alone after the process gets SIGTERM
  std::function<void(std::string_view)> on_end;  // is told why the process has ended, on any thread; may be empty
};

// Like find_devices() in backend.h, with readers that ask the driver process.
Result<std::vector<FoundDevice>> find_devices_through(const DriverProgram& program, const Platform& platform);

// The whole of the driver process. It ends when its client does.
[[noreturn]] void serve_driver();

}  // namespace gpuvane::nvml
