#include "cli/command.h"
#include "cli/monitor/detached.h"

namespace gpuvane {
namespace {

Result<int> stop_main(const Arguments& arguments) {
  return stop_detached(arguments.operands.empty() ? arguments.text("name") : arguments.operands.front());
}

}  // namespace

Command stop_command() {
  return {.name = "stop",
          .summary = "End a detached monitor and print its summary",
          .examples = "  gpuvane monitor --detach --name bench; ./bench.sh; gpuvane stop bench\n",
          .options = {{"name", "NAME", "Another way to give the name"}},
          .operands = {"NAME", "The monitor's name; not needed for the unnamed one, or the only one", 0, 1},
          .run = stop_main};
}

}  // namespace gpuvane
