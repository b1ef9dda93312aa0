#include "launch/sweep/keeper/job_keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "launch/placement/candidates.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/keeper/order.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// The name differs from ours, so that `pkill gpuvane` ends a launcher and leaves its jobs running.
constexpr const char* kKeeperName = "job-keeper";

std::string keeper_line_start(const std::string& directory, JobNumber job) {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', kKeeperName, kKeepJobCommand, directory, job);
}

std::string keeper_command_line(const KeeperOrder& received) {
  std::string line = keeper_line_start(received.order.directory, received.order.job) + "--";
  for (const std::string& argument : received.shown_command) line.append(1, '\0').append(argument);
  return line;
}

// Waits for the processes that the command has left behind. They keep the job's reservation, and share its deadline.
void outlast_leftovers(Keeper& keeper, std::optional<SteadyTime> deadline) {
  while (!keeper.is_done()) {
    const auto left = deadline ? std::optional(*deadline - keeper.context().steady()) : std::nullopt;
    if ((left && *left <= 0s) || keeper.wait(left, {SIGTERM}) != 0) end_all(keeper);
  }
}

}  // namespace

Result<> keep_job(KeeperInheritance inherited, const LaunchContext& context) {
  rename_process(kKeeperName);
  const auto received = receive_order(std::move(inherited.orders));
  if (!received) return failure("a job was not started, as its launcher has ended");
  replace_command_line(keeper_command_line(*received));
  const JobOrder& order = received->order;
  const LedgerHandle handle(std::move(inherited.reservation), received->reservation);
  const RangeLocks job_lock(std::move(inherited.job_lock));

  const auto journal = Journal::open(journal_path(order.directory), Journal::Access::append);
  if (!journal) return propagate(journal);
  const auto log = open_job_log(order);
  if (!log) return propagate(log);
  const JobStart start{context.wall(), getpid(), {join_numbers(order.gpus), order.gpus}, order.reserved_mib};
  if (const auto written = journal->append(start_record(order.job, start)); !written) return written;
  leave_the_terminal();

  const SteadyTime began = context.steady();
  auto [end, keeper] = make_attempt(order, handle, *log, context, [&] {
    // If we are killed, the inherited lock and the recorded pid both show that the job is still alive.
    fcntl(job_lock.descriptor(), F_SETFD, 0);
    std::ignore =
        journal->append(process_record(order.job, {getpid(), context.processes().start_ticks(getpid()).value_or(0)}));
  });
  // Without this record the job would run again, so it waits for room on the disk.
  while (!journal->append(end_record(order.job, end))) std::this_thread::sleep_for(1s);
  job_lock.unlock({order.job, 1});
  if (keeper) outlast_leftovers(*keeper, order.timeout ? std::optional(began + *order.timeout) : std::nullopt);
  return {};
}

bool is_keeper_of(int pid, const std::string& directory, JobNumber job, const LaunchContext& context) {
  return context.has_arguments(pid, keeper_line_start(directory, job));
}

}  // namespace gpuvane
