#pragma once

#include "monitor/notices.h"
#include "monitor/notifier.h"
#include "options/options.h"

namespace gpuvane {

// Tells other programs what happens in a monitored run: the --notify command, and the keeper of a sweep's job.
class MonitorEvents {
 public:
  // Make it before any thread or monitor has started.
  MonitorEvents(const Arguments& arguments, const std::string& notify, Notifier::Leftovers leftovers);

  void tell_finding(const Finding& finding);

  void tell_ending_hung();

  // Only the first of these counts. A job of a sweep tells no end, as the sweep tells its own.
  void tell_end(const Summary& summary);
  void tell_end(int exit_status);

  void finish(Duration longest = kLongestNotifierEnd) { notifier_.finish(longest); }

 private:
  NoticeSource source_;
  Fd hung_pipe_;
  Notifier notifier_;
};

}  // namespace gpuvane
