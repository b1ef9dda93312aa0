#include <unistd.h>

#include <tuple>

#include "cli/command.h"
#include "cli/console.h"
#include "monitor/detached.h"

namespace gpuvane {
namespace {

Result<int> stop_main(const Arguments& arguments) {
  const auto stopped = stop_detached(arguments.operands.empty() ? arguments.text("name") : arguments.operands.front());
  if (!stopped) return propagate(stopped);
  // If the summary cannot be printed, the monitor's files stay for another try.
  if (const auto printed = print(stopped->summary); !printed) return propagate(printed);
  std::ignore = write_all(STDERR_FILENO, stopped->messages);
  stopped->entry.remove();
  return stopped->exit_status;
}

}  // namespace

Command stop_command() {
  return {.name = "stop",
          .summary = "End a detached monitor and print its summary",
          .examples = "  gpuvane monitor --detach --name bench; ./bench.sh; gpuvane stop bench\n",
          .options = {{"name", "NAME", "The same, as an option"}},
          .operands = {"NAME", "The monitor's name, if there are several", 0, 1},
          .run = stop_main};
}

}  // namespace gpuvane
