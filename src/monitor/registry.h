#pragma once

// Where detached monitors are found: a directory each, under $XDG_STATE_HOME/gpuvane/<host>/monitors.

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
  std::string reserve_path() const { return directory + "/reserve"; }
  std::string status_path() const { return directory + "/exit-status"; }  // written last

  void remove() const;
};

struct ClaimedEntry {
  MonitorEntry entry;
  Mailbox mailbox;
};

// Refuses a name whose monitor is running, or has a summary that nobody has collected.
Result<ClaimedEntry> claim_monitor(const std::optional<std::string>& name);

// Without a name: the unnamed monitor, or else the only one.
Result<MonitorEntry> find_monitor(const std::optional<std::string>& name);

}  // namespace gpuvane
