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

// The name made printable, unless it is empty or too long.
Result<std::string> parse_phase_name(std::string_view text);

std::string mark_message(std::string_view printable_name, SteadyTime time);

// The writing end of a named mailbox. Not open if no monitor is there.
Fd connect_to_mailbox(const std::string& path);

// Gives up after a second: if the pipe stays full, nobody is reading it.
bool post_to(const Fd& mailbox, std::string_view message);

}  // namespace gpuvane
