#pragma once

// The script that asks a host about its GPUs. It uses the best that the host has:
//
// 1. `gpuvane send-status`, which keeps the driver open and writes one status object for each reply.
// 2. `gpuvane status --format json`, for a release without that command.
// 3. nvidia-smi and ps. Such a reply is in sections, each under one of the headings below.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "model/field.h"

namespace gpuvane::ssh {

inline constexpr std::string_view kSendStatusCommand = "send-status";

inline constexpr std::string_view kGpusHeading = "@gpuvane gpus";            // CSV with a header
inline constexpr std::string_view kProcessesHeading = "@gpuvane processes";  // "PID, UUID, MIB"; absent if unknown
inline constexpr std::string_view kOwnersHeading = "@gpuvane owners";        // "PID USER COMMAND"

// The second and third ways start the driver anew for each reply, which is costly, so they reply less often.
constexpr std::chrono::seconds polling_period(Duration period) {
  return std::max<std::chrono::seconds>(std::chrono::ceil<std::chrono::seconds>(period), 2s);
}

// Without a period, the script replies once.
std::string status_script(const FieldSet& fields, std::optional<Duration> period);

}  // namespace gpuvane::ssh
