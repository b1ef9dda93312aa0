#pragma once

// How a mark reaches a monitor in another process: as a line written to the monitor's mailbox, which is a FIFO.

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "base/time.h"

namespace gpuvane {

inline constexpr std::size_t kLongestMark = 256;  // bytes

// Tells a monitored command the path of its monitor's mailbox.
inline constexpr const char* kMailboxVariable = "GPUVANE_MONITOR";

// Returns the name made printable, or an error if it is empty or too long.
Result<std::string> parse_phase_name(std::string_view text);

// "mark <microseconds> <name>". Monitors of every release must understand it, so this spelling cannot change.
// In a rank of a job, or a task of MPI or Slurm, a "rank" message comes before it, which older monitors ignore.
std::string mark_message(std::string_view printable_name, SteadyTime time);

// Opens the writing end of a named mailbox. The result is not open if no monitor is there.
Fd connect_to_mailbox(const std::string& path);

// Returns false if the message could not be written. It gives up after a second, since a pipe that stays full has no
// reader.
bool post_to(const Fd& mailbox, std::string_view message);

}  // namespace gpuvane
