#include "process/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/exit_status.h"

namespace gpuvane {

Result<int> fork_child(const std::function<int()>& body) {
  const pid_t pid = fork();
  if (pid < 0) return failure("cannot start a process: {}", errno_text(errno));
  if (pid > 0) return pid;
  // An exception must not unwind into the child's copy of the parent's code, which would then run twice.
  try {
    _exit(body());
  } catch (...) {
    _exit(1);
  }
}

int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? status_of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
}

}  // namespace gpuvane
