#pragma once

// One datagram from a probe, encoded as in process/message.h. Sizes are in bytes, and an empty field is unknown.
//
//   hello    PID
//   reading  PID READING
//   failure  PID ASKED FREE PLACE READING
//   error    PID PLACE TEXT
//   problem  PID TEXT
//
//   READING  FRAMEWORK DEVICE UUID MASK×4 ALLOCATED RESERVED FRAGMENTED RETRIES LINES, then LINES × (PLACE SIZE BLOCKS)
//   PLACE    FILE LINE FUNCTION

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/probe.h"

namespace gpuvane {

inline constexpr std::size_t kLongestProbeMessage = std::size_t{256} << 10;

// A device as the job's runtime knows it.
struct ProbedDevice {
  int number = 0;
  std::string uuid;                                           // empty before PyTorch 2.5, and for JAX
  std::map<std::string, std::string, std::less<>> variables;  // those that were set of the masks
};

struct ProbeMessage {
  int pid = 0;
  ProbedDevice device;  // of the reading or the failure, whose `gpu` is still empty

  // At most one of these is set.
  std::optional<AllocatorReading> reading;
  std::optional<FailedAllocation> failure;
  std::optional<UncaughtError> error;
  std::string problem;
};

// Gives nothing if it is malformed. A kind that is unknown counts as a hello.
std::optional<ProbeMessage> parse_probe_message(std::string_view datagram);

}  // namespace gpuvane
