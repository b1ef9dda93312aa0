#pragma once

// The registry of detached monitors. Each has a directory under $XDG_STATE_HOME/gpuvane/<host>/monitors, with its
// mailbox while it runs, and its recording, summary, messages and exit status until `gpuvane stop` collects them.

#include <optional>
#include <string>

#include "monitor/mailbox.h"

namespace gpuvane {

struct MonitorEntry {
  std::string name;
  std::string directory;

  std::string mailbox_path() const { return directory + "/mailbox"; }
  std::string summary_path() const { return directory + "/summary.md"; }
  std::string messages_path() const { return directory + "/stderr"; }
  std::string spare_room_path() const { return directory + "/reserve"; }  // holds disk space for the summary
  std::string status_path() const { return directory + "/exit-status"; }  // written when all else is complete

  void remove() const;
};

struct RegisteredMonitor {
  MonitorEntry entry;
  Mailbox mailbox;
};

// Makes the directory and the mailbox. Refuses a name whose monitor is still running, or has left a summary that
// nobody has collected.
Result<RegisteredMonitor> register_monitor(const std::optional<std::string>& name);

// Without a name, it finds the unnamed monitor, or else the only one that there is.
Result<MonitorEntry> find_monitor(const std::optional<std::string>& name);

}  // namespace gpuvane
