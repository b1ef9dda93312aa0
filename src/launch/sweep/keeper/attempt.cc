#include "launch/sweep/keeper/attempt.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/file_creation.h"
#include "launch/placement/candidates.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/keeper/outcome.h"
#include "launch/sweep/keeper/port.h"
#include "launch/under_monitor.h"
#include "process/signal_set.h"
#include "stacks/memory_server.h"

namespace gpuvane {
namespace {

// Nobody asks for the stacks of a job that is over in this time, so it is spared the thread that serves its memory.
constexpr Duration kTimeBeforeServing = 20ms;

Ending wait_or_kill(Keeper& keeper, const JobOrder& order, SteadyTime began, RecentOomKills& kills) {
  const SteadyTime deadline = order.timeout ? began + *order.timeout : SteadyTime::max();
  SteadyTime serve_at = order.diagnosis.reads_stacks ? began + kTimeBeforeServing : SteadyTime::max();
  while (!keeper.exit_status()) {
    const SteadyTime now = keeper.context().steady();
    if (now >= serve_at) {
      serve_memory_of_descendants();
      serve_at = SteadyTime::max();
    }
    const SteadyTime wake = std::min({kills.update(), deadline, serve_at});
    const bool is_late = deadline <= now;
    if (!is_late && keeper.wait(wake - now, {SIGTERM}) == 0) continue;
    // The command may have succeeded in the same moment, and then it counts as done.
    if (keeper.exit_status() == 0) break;
    end_all(keeper);
    return is_late ? Ending::timed_out : Ending::interrupted;
  }
  return Ending::exited;
}

CommandSpec command_of(const JobOrder& order, const Fd& hung_pipe) {
  if (!order.records && !order.diagnosis.needs_monitor()) return order.command;
  const auto path = [&](std::string_view extension) {
    return escape_percent(job_file_path(order.directory, order.job, extension));
  };
  std::vector<std::string> options{"--summary=" + path("md"), fmt::format("--{}={}", kSweepOption, order.directory),
                                   fmt::format("--{}={}", kSweepJobOption, order.job)};
  if (order.records) options.insert(options.end(), {"--force", "--interval=0.5", "--output=" + path("gpv")});
  if (hung_pipe) options.push_back(fmt::format("--{}={}", kHungPipeOption, hung_pipe.get()));
  if (!order.gpus.empty()) options.push_back("--gpus=" + join_numbers(order.gpus));
  return under_monitor(order.command, std::move(options), order.diagnosis);
}

JobAttempt fail_to_start(const Fd& log, const NotStarted& why) {
  std::ignore = write_all(log.get(), fmt::format("gpuvane: {}\n", why.message));
  return {{.status = why.status, .run_time = 0s, .cause = "unknown", .last_error = printable(why.message)}};
}

}  // namespace

Result<Fd> open_job_log(const JobOrder& order) {
  return create_file(job_file_path(order.directory, order.job, "log"), Privacy::internal, O_RDWR | O_APPEND)
      .map([](CreatedFile log) { return std::move(log.fd); });
}

JobAttempt make_attempt(const JobOrder& order, const LedgerHandle& handle, const Fd& log, const LaunchContext& context,
                        const std::function<void()>& prepare) {
  if (lseek(log.get(), 0, SEEK_END) > 0) {
    std::ignore = write_all(log.get(), fmt::format("\n{}{}\n", kRestartLine, format_local(context.wall())));
  }
  const long attempt_start = lseek(log.get(), 0, SEEK_END);
  const SteadyTime began = context.steady();
  std::signal(SIGCHLD, SIG_DFL);
  // Without this pipe a job that is ended as hung still fails, by its exit status.
  const Pipe hung = order.diagnosis.ends_hung ? make_pipe(O_NONBLOCK).value_or(Pipe()) : Pipe();
  CommandSpec command = command_of(order, hung.write_end);
  // Python keeps what it prints to a file until 8 KiB have gathered, and loses that if it is killed.
  if (getenv("PYTHONUNBUFFERED") == nullptr) command.environment.try_emplace("PYTHONUNBUFFERED", "1");
  const auto port = fill_in_port(command.arguments);
  if (!port) {
    handle.release();
    return fail_to_start(log, {kCannotRun, port.error().message});
  }
  auto keeper = Keeper::start(command, handle, context, [&] {
    if (hung.write_end) fcntl(hung.write_end.get(), F_SETFD, 0);
    setpgid(0, 0);  // so that the job's own `kill 0` spares its keeper
    prepare();
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(log.get(), stream);
    unblock_all_signals();
  });
  if (!keeper) return fail_to_start(log, keeper.error());
  RecentOomKills kills(context);
  JobEnd end{wait_or_kill(*keeper, order, began, kills)};
  end.status = keeper->exit_status();
  end.run_time = context.steady() - began;
  if (char byte = 0; end.ending == Ending::exited && hung.read_end && read_some(hung.read_end.get(), {&byte, 1}) == 1U)
    end.ending = Ending::hung;
  explain_failure(end, log, attempt_start, kills);
  end.metrics = read_job_metrics(log, attempt_start, order.metrics);
  return {end, *keeper};
}

void end_all(Keeper& keeper) {
  keeper.signal_all(SIGTERM);
  keeper.signal_all(SIGCONT);
  const SteadyTime deadline = keeper.context().steady() + kTimeToEnd;
  while (!keeper.is_done()) {
    if (keeper.context().steady() >= deadline) keeper.signal_all(SIGKILL);
    keeper.wait(100ms);
  }
}

}  // namespace gpuvane
