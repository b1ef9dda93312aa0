#include "stacks/memory_opener.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "host/procfs.h"
#include "stacks/memory_server.h"

namespace gpuvane {
namespace {

// It sets errno if it fails.
Fd open_memory_file(int pid) { return Fd(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC)); }

bool is_refusal(int code) { return code == EACCES || code == EPERM; }

tl::unexpected<Error> explain_failure_to_open(int pid, int code) {
  const ProcFs processes("");
  if (!processes.stat(getpid())) return failure("stacks can be read only on Linux, with /proc mounted");
  const auto stat = processes.stat(pid);
  const auto status = processes.status(pid);
  if (!stat || !status || stat->state == 'Z') return failure("it has ended");
  if (code == ESRCH) return failure("it is ending, or is a thread of the kernel");
  if (!is_refusal(code)) return failure("its memory cannot be opened: {}", errno_text(code));
  if (status->uid != geteuid()) return failure("it belongs to another user; run gpuvane as that user");

  // Yama does not guard this file, and all the kernel's other checks do.
  const bool may_be_yama = open_file(fmt::format("/proc/{}/auxv", pid), O_RDONLY).has_value();
  const std::string setting = read_file("/proc/sys/kernel/yama/ptrace_scope", 16).value_or("");
  const int scope = may_be_yama ? parse_integer<int>(trim(setting)).value_or(0) : 0;
  if (scope == 1) {
    return failure(
        "only its ancestors may read its memory (kernel.yama.ptrace_scope is 1), and no gpuvane among them passed it "
        "on; start the job with `gpuvane monitor -- COMMAND`, or use sudo");
  }
  if (scope > 1) {
    return failure("{} may read its memory (kernel.yama.ptrace_scope is {}); ask an administrator to set that to 1",
                   scope == 2 ? "only root" : "nobody", scope);
  }
  return failure(
      "the kernel does not permit reading its memory: it runs with other groups or rights, has made itself private, or "
      "is under a security policy");
}

}  // namespace

Result<Fd> open_memory_directly(int pid) {
  if (Fd memory = open_memory_file(pid)) return memory;
  return explain_failure_to_open(pid, errno);
}

Result<Fd> open_memory(int pid) {
  if (Fd memory = open_memory_file(pid)) return memory;
  const int code = errno;
  if (is_refusal(code)) {
    if (Fd memory = ask_ancestors_for_memory(pid)) return memory;
  }
  return explain_failure_to_open(pid, code);
}

}  // namespace gpuvane
