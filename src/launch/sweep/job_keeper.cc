#include "launch/sweep/job_keeper.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <thread>

#include "base/units.h"
#include "host/procfs.h"
#include "launch/sweep/folder.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Not ours, so that `pkill gpuvane` ends a launcher and leaves its jobs.
constexpr const char* kKeeperName = "job-keeper";

// "0" stands for none.
enum KeeperOperand {
  directory_at,
  job_at,
  gpus_at,
  claim_at,
  timeout_at,
  records_at,
  entry_at,
  lease_at,
  lock_at,
  operand_count
};

std::vector<std::string> keeper_arguments(const JobOrder& order, const LedgerHandle& handle,
                                          const RangeLocks& job_lock) {
  std::vector<std::string> words{kKeeperName,
                                 std::string(kKeepJobCommand),
                                 order.directory,
                                 std::to_string(order.job),
                                 order.gpus,
                                 format_number(order.reserved_mib.value_or(0), 0),
                                 std::to_string(order.timeout.value_or(0s).count()),
                                 order.records ? "1" : "0",
                                 std::to_string(handle.id()),
                                 std::to_string(handle.descriptor()),
                                 std::to_string(job_lock.descriptor()),
                                 "--"};
  words.insert(words.end(), order.command.arguments.begin(), order.command.arguments.end());
  return words;
}

std::vector<std::string> changed_environment(const EnvironmentChanges& changes) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) variables.emplace_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) variables.push_back(name + '=' + *value);
  }
  return variables;
}

JobOrder read_order(std::span<const std::string> operands, std::vector<std::string> command) {
  const auto number = [&](KeeperOperand at) { return parse_integer<long>(operands[at]).value_or(0); };
  JobOrder order{.directory = operands[directory_at],
                 .job = static_cast<JobNumber>(number(job_at)),
                 .gpus = operands[gpus_at],
                 .command = {std::move(command)}};
  if (number(claim_at) > 0) order.reserved_mib = static_cast<double>(number(claim_at));
  if (number(timeout_at) > 0) order.timeout = Duration(number(timeout_at));
  order.records = number(records_at) != 0;
  return order;
}

// What the command has left behind keeps its claim, and is bound by its deadline.
void outlast_leftovers(Keeper& keeper, std::optional<SteadyTime> deadline) {
  while (!keeper.is_done()) {
    const auto left = deadline ? std::optional(*deadline - system_clock().steady()) : std::nullopt;
    if ((left && *left <= 0s) || keeper.wait(left, {SIGTERM}) != 0) end_all(keeper);
  }
}

Fd adopt_descriptor(const std::string& number) {
  const int descriptor = parse_integer<int>(number).value_or(-1);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return Fd(descriptor);
}

}  // namespace

Result<int> spawn_job_keeper(const JobOrder& order, const LedgerHandle& handle, const RangeLocks& job_lock) {
  std::vector<std::string> arguments = keeper_arguments(order, handle, job_lock);
  std::vector<std::string> variables = changed_environment(order.command.environment);
  // Blocked from the first instruction: a Ctrl-C can come before the keeper has left our process group.
  sigset_t blocked;
  sigfillset(&blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_USEVFORK);
  for (const int descriptor : {handle.descriptor(), job_lock.descriptor()}) fcntl(descriptor, F_SETFD, 0);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, kOwnProgram, nullptr, &attributes, exec_list(arguments).data(), exec_list(variables).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return failure("cannot start job {}: {}", order.job, errno_text(error));
  return pid;
}

Result<> keep_job(std::span<const std::string> operands, std::vector<std::string> command) {
  if (operands.size() != operand_count || command.empty())
    return bad_input("`{}` is for `gpuvane sweep` to call", kKeepJobCommand);
  rename_process(kKeeperName);
  const JobOrder order = read_order(operands, std::move(command));
  const LedgerHandle handle(adopt_descriptor(operands[lease_at]),
                            parse_integer<EntryId>(operands[entry_at]).value_or(0));
  const RangeLocks job_lock(adopt_descriptor(operands[lock_at]));

  const auto journal = Journal::open(journal_path(order.directory), Journal::Access::append);
  if (!journal) return propagate(journal);
  const auto log = open_job_log(order);
  if (!log) return propagate(log);
  const JobStart start{system_clock().wall(), getpid(), order.gpus, order.reserved_mib};
  if (const auto written = journal->append(start_record(order.job, start)); !written) return written;
  close_inherited_descriptors();
  leave_the_terminal();

  const SteadyTime began = system_clock().steady();
  auto [end, keeper] = make_attempt(order, handle, *log, [&] {
    // By these two the job is known to be alive if we are killed.
    fcntl(job_lock.descriptor(), F_SETFD, 0);
    std::ignore = journal->append(process_record(order.job, {getpid(), ProcFs("").start_ticks(getpid()).value_or(0)}));
  });
  // Without this record the job would run again, so it waits for room on the disk.
  while (!journal->append(end_record(order.job, end))) std::this_thread::sleep_for(1s);
  job_lock.unlock({order.job, 1});
  if (keeper) outlast_leftovers(*keeper, order.timeout ? std::optional(began + *order.timeout) : std::nullopt);
  return {};
}

bool is_keeper_of(int pid, const std::string& directory, JobNumber job) {
  const std::string expected =
      fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', kKeeperName, kKeepJobCommand, directory, job);
  return pid > 0 && read_file(fmt::format("/proc/{}/cmdline", pid), expected.size()) == expected;
}

}  // namespace gpuvane
