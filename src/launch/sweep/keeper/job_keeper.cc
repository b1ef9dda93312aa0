#include "launch/sweep/keeper/job_keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/units.h"
#include "launch/placement/candidates.h"
#include "launch/sweep/journal/folder.h"
#include "process/detach.h"
#include "process/message.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// The name differs from ours, so that `pkill gpuvane` ends a launcher and leaves its jobs running.
constexpr const char* kKeeperName = "job-keeper";

// A JobOrder as the keeper receives it, with the two sets of locks that it has inherited.
struct ReceivedOrder {
  JobOrder order;
  LedgerHandle handle;
  RangeLocks job_lock;
  std::string command_line;
};

std::string keeper_line_start(const std::string& directory, JobNumber job) {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', kKeeperName, kKeepJobCommand, directory, job);
}

// Gives nothing if the launcher was killed before it had sent the whole order.
std::optional<ReceivedOrder> receive_order(KeeperInheritance inherited) {
  MessageChannel launcher = std::move(inherited.orders);
  const auto job_message = launcher.receive();
  const auto shown = launcher.receive();
  const auto variables = launcher.receive();
  const auto options_message = launcher.receive();
  const auto diagnosis_message = launcher.receive();
  const auto metrics = launcher.receive();
  const auto gpus = launcher.receive();
  const auto command = launcher.receive();
  if (!job_message || !shown || !variables || !options_message || !diagnosis_message || !metrics || !gpus || !command ||
      command->size() < 2)
    return std::nullopt;

  const MessageFields options(*options_message);
  const MessageFields job(*job_message);
  JobOrder order{.directory = std::string(job.text(1)),
                 .job = job.integer<JobNumber>(2).value_or(0),
                 .gpus = MessageFields(*gpus).integers(),
                 .records = options.text(3) == "record"};
  if (const auto mib = options.integer<long>(1)) order.reserved_mib = static_cast<double>(*mib);
  if (const auto microseconds = options.integer<long>(2)) order.timeout = Duration(*microseconds);
  const MessageFields diagnosis(*diagnosis_message);
  order.diagnosis = {.reads_stacks = diagnosis.text(2) == "stacks",
                     .ends_hung = diagnosis.text(3) == "end",
                     .probes = diagnosis.text(5) == "probe",
                     .notify = std::string(diagnosis.text(4))};
  if (const auto microseconds = diagnosis.integer<long>(1)) order.diagnosis.hang_after = Duration(*microseconds);
  order.command.arguments.assign(command->begin() + 1, command->end());
  order.metrics.assign(metrics->begin() + 1, metrics->end());
  for (const std::string& variable : std::span(*variables).subspan(1)) {
    const std::size_t equals = variable.find('=');
    order.command.environment[variable.substr(0, equals)] =
        equals == std::string::npos ? std::nullopt : std::optional(variable.substr(equals + 1));
  }
  std::string command_line = keeper_line_start(order.directory, order.job) + "--";
  for (const std::string& argument : std::span(*shown).subspan(1)) command_line.append(1, '\0').append(argument);
  return ReceivedOrder{std::move(order),
                       LedgerHandle(std::move(inherited.reservation), job.integer<EntryId>(3).value_or(0)),
                       RangeLocks(std::move(inherited.job_lock)), std::move(command_line)};
}

// Waits for the processes that the command has left behind. They keep the job's reservation, and share its deadline.
void outlast_leftovers(Keeper& keeper, std::optional<SteadyTime> deadline) {
  while (!keeper.is_done()) {
    const auto left = deadline ? std::optional(*deadline - keeper.context().steady()) : std::nullopt;
    if ((left && *left <= 0s) || keeper.wait(left, {SIGTERM}) != 0) end_all(keeper);
  }
}

}  // namespace

void send_order(const MessageChannel& keeper, const JobOrder& order, std::span<const std::string> shown_command,
                EntryId reservation) {
  keeper.send({"job", order.directory, std::to_string(order.job), std::to_string(reservation)});
  keeper.send(list_message("shown", shown_command));
  Message variables{"variables"};
  for (const auto& [name, value] : order.command.environment) variables.push_back(value ? name + '=' + *value : name);
  keeper.send(variables);
  keeper.send({"options", order.reserved_mib ? format_number(*order.reserved_mib, 0) : "",
               order.timeout ? std::to_string(order.timeout->count()) : "", order.records ? "record" : ""});
  const DiagnosisOptions& diagnosis = order.diagnosis;
  keeper.send({"diagnosis", diagnosis.hang_after ? std::to_string(diagnosis.hang_after->count()) : "",
               diagnosis.reads_stacks ? "stacks" : "", diagnosis.ends_hung ? "end" : "", diagnosis.notify,
               diagnosis.probes ? "probe" : ""});
  keeper.send(list_message("metrics", order.metrics));
  keeper.send(list_message("gpus", order.gpus));
  keeper.send(list_message("command", order.command.arguments));
}

Result<> keep_job(KeeperInheritance inherited, const LaunchContext& context) {
  rename_process(kKeeperName);
  const auto received = receive_order(std::move(inherited));
  if (!received) return failure("a job was not started, as its launcher has ended");
  replace_command_line(received->command_line);
  const JobOrder& order = received->order;
  const RangeLocks& job_lock = received->job_lock;

  const auto journal = Journal::open(journal_path(order.directory), Journal::Access::append);
  if (!journal) return propagate(journal);
  const auto log = open_job_log(order);
  if (!log) return propagate(log);
  const JobStart start{context.wall(), getpid(), {join_numbers(order.gpus), order.gpus}, order.reserved_mib};
  if (const auto written = journal->append(start_record(order.job, start)); !written) return written;
  leave_the_terminal();

  const SteadyTime began = context.steady();
  auto [end, keeper] = make_attempt(order, received->handle, *log, context, [&] {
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
