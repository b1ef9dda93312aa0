#include "launch/sweep/job_keeper.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <thread>

#include "base/units.h"
#include "launch/placement/candidates.h"
#include "launch/sweep/folder.h"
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
};

// The order is these messages. The command's variables are not in them, as they are the keeper's own.
void send_order(const MessageChannel& keeper, const JobOrder& order, const LedgerHandle& handle,
                const RangeLocks& job_lock) {
  keeper.send({"locks", std::to_string(handle.id()), std::to_string(handle.descriptor()),
               std::to_string(job_lock.descriptor())});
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

Fd adopt_descriptor(std::optional<int> number) {
  fcntl(number.value_or(-1), F_SETFD, FD_CLOEXEC);
  return Fd(number.value_or(-1));
}

// Gives nothing if the launcher was killed before it had sent the whole order.
std::optional<ReceivedOrder> receive_order(MessageChannel launcher, const std::string& directory, JobNumber job) {
  const auto locks_message = launcher.receive();
  const auto options_message = launcher.receive();
  const auto diagnosis_message = launcher.receive();
  const auto metrics = launcher.receive();
  const auto gpus = launcher.receive();
  const auto command = launcher.receive();
  if (!locks_message || !options_message || !diagnosis_message || !gpus || !command || command->size() < 2)
    return std::nullopt;

  const MessageFields options(*options_message);
  JobOrder order{.directory = directory,
                 .job = job,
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
  if (metrics) order.metrics.assign(metrics->begin() + 1, metrics->end());
  const MessageFields locks(*locks_message);
  return ReceivedOrder{std::move(order),
                       LedgerHandle(adopt_descriptor(locks.integer(2)), locks.integer<EntryId>(1).value_or(0)),
                       RangeLocks(adopt_descriptor(locks.integer(3)))};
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

// Waits for the processes that the command has left behind. They keep the job's reservation, and share its deadline.
void outlast_leftovers(Keeper& keeper, std::optional<SteadyTime> deadline) {
  while (!keeper.is_done()) {
    const auto left = deadline ? std::optional(*deadline - keeper.context().steady()) : std::nullopt;
    if ((left && *left <= 0s) || keeper.wait(left, {SIGTERM}) != 0) end_all(keeper);
  }
}

}  // namespace

Result<int> spawn_job_keeper(const JobOrder& order, std::span<const std::string> shown_command,
                             const LedgerHandle& handle, const RangeLocks& job_lock) {
  auto ends = MessageChannel::make_pair();
  if (!ends) return failure("cannot start job {}: {}", order.job, ends.error().message);
  auto& [ours, theirs] = *ends;
  std::vector<std::string> arguments{kKeeperName,
                                     std::string(kKeepJobCommand),
                                     order.directory,
                                     std::to_string(order.job),
                                     std::to_string(theirs.descriptor()),
                                     "--"};
  arguments.insert(arguments.end(), shown_command.begin(), shown_command.end());
  std::vector<std::string> variables = changed_environment(order.command.environment);
  // All signals are blocked from the start, because a Ctrl-C can come before the keeper has left our process group.
  sigset_t blocked;
  sigfillset(&blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_USEVFORK);
  for (const int descriptor : {handle.descriptor(), job_lock.descriptor(), theirs.descriptor()})
    fcntl(descriptor, F_SETFD, 0);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, kOwnProgram, nullptr, &attributes, exec_list(arguments).data(), exec_list(variables).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return failure("cannot start job {}: {}", order.job, errno_text(error));
  theirs.close();
  // If this fails, the keeper has died, and the launcher sees a job that ended without a start.
  send_order(ours, order, handle, job_lock);
  return pid;
}

Result<> keep_job(std::span<const std::string> operands, const LaunchContext& context) {
  const auto job = operands.size() == 3 ? parse_integer<JobNumber>(operands[1]) : std::nullopt;
  if (!job) return bad_input("`{}` is for `gpuvane sweep` to call", kKeepJobCommand);
  rename_process(kKeeperName);
  const auto received =
      receive_order(MessageChannel(adopt_descriptor(parse_integer<int>(operands[2]))), operands[0], *job);
  if (!received) return failure("job {} was not started, as its launcher has ended", *job);
  const JobOrder& order = received->order;
  const RangeLocks& job_lock = received->job_lock;

  const auto journal = Journal::open(journal_path(order.directory), Journal::Access::append);
  if (!journal) return propagate(journal);
  const auto log = open_job_log(order);
  if (!log) return propagate(log);
  const JobStart start{context.wall(), getpid(), {join_numbers(order.gpus), order.gpus}, order.reserved_mib};
  if (const auto written = journal->append(start_record(order.job, start)); !written) return written;
  close_inherited_descriptors();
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
  const std::string expected =
      fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', kKeeperName, kKeepJobCommand, directory, job);
  return pid > 0 && read_file(fmt::format("{}/proc/{}/cmdline", context.root, pid), expected.size()) == expected;
}

}  // namespace gpuvane
