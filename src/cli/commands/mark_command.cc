#include "cli/command.h"
#include "cli/console.h"
#include "monitor/registry.h"

namespace gpuvane {
namespace {

// A mark that finds no monitor is no error: the script that makes it must run as well without one.
Result<int> mark_main(const Arguments& arguments) {
  const auto phase = parse_phase_name(arguments.operands.front());
  if (!phase) return propagate(phase);

  const auto name = arguments.text("name");
  const auto path = name ? find_monitor(name).map(&MonitorEntry::mailbox_path).value_or("")
                         : environment(kMailboxVariable).value_or("");
  const Fd mailbox = connect_to_mailbox(path);
  if (mailbox) {
    if (!post_to(mailbox, mark_message(*phase, system_clock().steady()))) warn("the monitor did not take the mark");
  } else if (name) {
    warn(fmt::format("no monitor named '{}' is running, so the mark goes nowhere", printable(*name)));
  } else if (const auto detached = find_monitor(std::nullopt);
             detached && connect_to_mailbox(detached->mailbox_path())) {
    // It may be watching another job, so it gets no mark unasked.
    warn(fmt::format("the mark goes nowhere; for the detached monitor, add --name {}", printable(detached->name)));
  }
  return kSuccess;
}

}  // namespace

Command mark_command() {
  return {.name = "mark",
          .summary = "Start a named phase of the run that is being monitored",
          .examples =
              "  gpuvane monitor -- sh -c 'gpuvane mark train; ./train; gpuvane mark eval; ./eval'\n"
              "  gpuvane mark eval --name bench\n",
          .options = {{"name", "NAME", "Send the mark to this detached monitor; an unnamed one is 'default'"}},
          .operands = {"PHASE", "The phase's name; phases with the same name are added up in the summary", 1, 1},
          .run = mark_main};
}

}  // namespace gpuvane
