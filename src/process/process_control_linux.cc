#include <spawn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "base/file.h"
#include "process/process_control.h"

namespace gpuvane {

int take_signal(const sigset_t& signals, std::optional<Duration> longest) {
  if (!longest) return sigwaitinfo(&signals, nullptr);
  const timespec timeout{*longest / 1s, (*longest % 1s) / 1ns};
  return sigtimedwait(&signals, nullptr, &timeout);
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void rename_process(std::string_view name) { prctl(PR_SET_NAME, std::string(name).c_str()); }

void replace_command_line(std::string_view text) {
  const std::size_t length = read_file("/proc/self/cmdline", std::size_t{1} << 21).value_or("").size();
  if (length == 0) return;
  // The arguments lie one after another from argv[0].
  std::fill_n(program_invocation_name, length, '\0');
  text.copy(program_invocation_name, length - 1);
}

void signal_when_orphaned(int signal) { prctl(PR_SET_PDEATHSIG, signal); }

short spawn_without_fork() { return POSIX_SPAWN_USEVFORK; }

char** own_environment() { return environ; }

int spare_signal() { return SIGRTMAX - 3; }

}  // namespace gpuvane
