#include "host/process_identifier.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "host/host.h"

namespace gpuvane {
namespace {

constexpr std::size_t kKernelNameLength = 15;
constexpr int kDeepestAncestry = 256;

constexpr auto kGpuNodes =
    std::to_array<std::string_view>({"/dev/nvidia", "/dev/kfd", "/dev/davinci", "/dev/dri/", "/dev/accel/"});

bool has_driver_with_host_pids(const std::string& root) {
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/kfd", "/dev/davinci_manager"},
                             [&](const char* node) { return access((root + node).c_str(), F_OK) == 0; });
}

// The kernel cuts a process's name to 15 bytes. If that has happened, this takes the whole name from the command line.
std::string full_name(const std::string& kernel_name, std::string_view command) {
  std::string_view program = command.substr(0, command.find(' '));
  program.remove_prefix(program.rfind('/') + 1);
  const bool was_cut = kernel_name.size() == kKernelNameLength && program.starts_with(kernel_name);
  return printable(was_cut ? program : kernel_name);
}

}  // namespace

ProcessIdentifier::ProcessIdentifier(const std::string& root, std::optional<CommandTree> tree)
    : proc_(root),
      tree_(tree),
      driver_may_report_host_pids_(has_driver_with_host_pids(root) && proc_.in_nested_pid_namespace()) {}

std::optional<ProcessIdentity> ProcessIdentifier::identify(int pid) {
  const auto status = proc_.status(pid);
  if (!status || !can_be_gpu_client(pid, *status)) return std::nullopt;
  return describe(pid, *status);
}

std::optional<ProcessIdentity> ProcessIdentifier::identify_local(int pid) {
  const auto status = proc_.status(pid);
  return status ? std::optional(describe(pid, *status)) : std::nullopt;
}

ProcessIdentity ProcessIdentifier::describe(int pid, const ProcessStatus& status) {
  auto [user, is_new] = user_names_.try_emplace(status.uid);
  if (is_new) user->second = user_name(status.uid);
  const std::string command = proc_.command_line(pid);
  Confinement confinement = proc_.confinement(pid);
  if (is_slurm_sluid(confinement.slurm_job)) {
    confinement.slurm_job = slurm_job_above(status.parent).value_or(confinement.slurm_job);
  }
  return ProcessIdentity{.user = user->second,
                         .name = full_name(status.name, command),
                         .command = command,
                         .container = confinement.container,
                         .slurm_job = confinement.slurm_job,
                         .of_command = belongs_to_command(pid, status.parent)};
}

// In a container, NVML, KFD and DCMI may report the host's pids. Such a pid can happen to be the number of an unrelated
// local process or thread, so there a process is accepted only if it may have a GPU's device node open.
bool ProcessIdentifier::can_be_gpu_client(int pid, const ProcessStatus& status) const {
  if (status.thread_group != 0 && status.thread_group != pid) return false;
  // Under gVisor the driver's only client is the sandbox, which it calls pid 1.
  return !driver_may_report_host_pids_ || proc_.holds_open(pid, kGpuNodes).value_or(pid != 1);
}

bool ProcessIdentifier::is_surely_local(int pid) const {
  return !driver_may_report_host_pids_ || proc_.holds_open(pid, kGpuNodes).value_or(false);
}

// Finds the job's number in the title of the Slurm step daemon among a process's ancestors, such as "slurmstepd:
// [812.batch]". Any process can set that title, so only one that root owns is believed.
std::optional<std::string> ProcessIdentifier::slurm_job_above(int parent) const {
  constexpr std::string_view kTitle = "slurmstepd: [";
  for (int depth = 0; depth < kDeepestAncestry; ++depth) {
    const auto status = proc_.status(parent);
    if (!status) break;
    if (const std::string title = status->uid == 0 ? proc_.command_line(parent) : ""; title.starts_with(kTitle)) {
      return title.substr(kTitle.size(), title.find_first_of(".]") - kTitle.size());
    }
    parent = status->parent;
  }
  return std::nullopt;
}

bool ProcessIdentifier::belongs_to_command(int pid, int parent) const {
  for (int depth = 0; tree_ && depth < kDeepestAncestry; ++depth) {
    if (pid == tree_->command || pid == tree_->slurm_step) return true;
    // A child that is older than the monitor is a background job of a shell that replaced itself with gpuvane through
    // exec. Start times have steps of 10 ms, so the pid breaks a tie.
    const auto age = [&](int child) { return std::pair(proc_.start_ticks(child).value_or(0), child); };
    if (parent == tree_->supervisor) return age(pid) > age(tree_->monitor);
    const auto above = proc_.status(parent);
    if (!above) return parent == tree_->command;
    pid = std::exchange(parent, above->parent);
  }
  return false;
}

}  // namespace gpuvane
