#include "cli/monitor/events.h"

#include <fcntl.h>

#include "base/units.h"
#include "cli/console.h"
#include "launch/under_monitor.h"

namespace gpuvane {

MonitorEvents::MonitorEvents(const Arguments& arguments, const std::string& notify, Notifier::Leftovers leftovers)
    : source_{.command = printable(quote_command(arguments.command)),
              .sweep = arguments.text(kSweepOption).value_or(""),
              .job = parse_integer<int>(arguments.text(kSweepJobOption).value_or(""))},
      hung_pipe_(parse_integer<int>(arguments.text(kHungPipeOption).value_or("")).value_or(-1)),
      notifier_(Notifier::start(notify, leftovers, warn)) {
  if (hung_pipe_) fcntl(hung_pipe_.get(), F_SETFD, FD_CLOEXEC);
}

void MonitorEvents::tell_finding(const Finding& finding) {
  if (notifier_) notifier_.send_finding(finding_notice(source_, finding));
}

void MonitorEvents::tell_ending_hung() {
  if (hung_pipe_) std::ignore = write_all(hung_pipe_.get(), "h");
}

void MonitorEvents::tell_end(const Summary& summary) {
  if (notifier_ && !source_.job) notifier_.send_end(summary_notice(source_, summary));
}

void MonitorEvents::tell_end(int exit_status) {
  if (notifier_ && !source_.job)
    notifier_.send_end(end_notice(source_, describe_command_end(exit_status), exit_status));
}

}  // namespace gpuvane
