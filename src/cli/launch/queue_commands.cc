// The processes behind `gpuvane submit`: the queue process, a job's waiter, and its task under Slurm.

#include <unistd.h>

#include "base/file_creation.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/launch/commands.h"
#include "cli/launch/waiting.h"
#include "launch/slurm/task.h"
#include "launch/submit/queue_process.h"
#include "launch/submit/submission.h"
#include "launch/submit/waiter.h"
#include "launch/sweep/measuring/job_meter.h"
#include "launch/sweep/setup/input.h"
#include "monitor/notices.h"
#include "monitor/notifier.h"
#include "process/detach.h"
#include "report/sweep/submitted_table.h"

namespace gpuvane {
namespace {

void notify_of_end(const SubmittedJob& job) {
  const auto write_job = [&](JsonWriter& json) {
    json.string("id", format_job_id(job.id));
    json.object("submitted_job", [&] { write_submitted(json, {job}); });
  };
  const int status = job.job.end ? job.job.end->status.value_or(kFailure) : kFailure;
  Notifier notifier = Notifier::start(job.launch.diagnosis.notify, Notifier::Leftovers::stay, warn);
  notifier.send_end(end_notice({.command = job.command}, describe_submitted_end(job), status, write_job));
  notifier.finish();
}

Result<int> hold_jobs_main(const Arguments& arguments) {
  const TellOfEnd tell = [](const SubmittedJob& job) {
    if (const auto log = create_file(job.directory + "/launcher.log", Privacy::internal, O_WRONLY | O_APPEND))
      leave_the_terminal(log->fd.get());
    notify_of_end(job);
  };
  return hold_jobs(arguments.operands, tell, live_context()).map([] { return kSuccess; });
}

// Gives what the job waited for, if its --timeout has passed.
Result<std::optional<std::string>> launch_submitted(SweepFolder& folder, const SweepSettings& settings,
                                                    const WaiterOrder& order) {
  const bool is_running = folder.state().job(kOnlyJob).state == JobState::running;
  const WaitLimit limit(is_running ? std::nullopt : order.timeout, live_context());
  const auto engine = start_launcher_engine(limit, all_backends(own_driver_program()));
  if (!engine && limit.ends_start_up()) return kDriverStartUp;
  if (!engine) return propagate(engine);
  auto admission = Admission::open(**engine, settings.launch.request, live_context(), kJobMeterFields);
  if (!admission) return propagate(admission);
  SweepOptions options = settings.options;
  options.timeout = limit.left();
  return wait_and_run(folder, *admission, options, order.wake_pipe, warn).map([&](const SweepResult& result) {
    return result.end == SweepEnd::timed_out ? std::optional(admission->decision().summarize_wait()) : std::nullopt;
  });
}

// The queue starts another waiter later. Meanwhile, `gpuvane jobs` shows the error as what the job waits for.
void note_error(const std::string& directory, const Error& error) {
  const std::string& message = error.message;
  write_note(directory, {getpid(), "an error to clear: " + printable(message.substr(0, message.find('\n')))});
}

Result<int> wait_job_main(const Arguments& arguments) {
  const auto order = WaiterOrder::receive(arguments.operands);
  if (!order) return propagate(order);
  const std::string& directory = order->directory;
  const auto setup = recall_sweep(directory, warn, live_context());
  if (!setup) {
    note_error(directory, setup.error());
    return propagate(setup);
  }
  auto folder = SweepFolder::take(directory, setup->plan, live_context());
  if (!folder) return propagate(folder);
  write_note(directory, {.waiter = getpid()});

  const auto awaited = launch_submitted(*folder, setup->settings, *order);
  if (awaited && !*awaited) return kSuccess;
  const bool has_not_started =
      folder->refresh() && folder->state().job(kOnlyJob).state == JobState::pending && folder->liveness().jobs.empty();
  if (!has_not_started) return awaited.map([](const auto& /*reason*/) { return kSuccess; });
  // Trouble with the machine may pass, so the queue tries again. A request that cannot be met any more is final.
  if (!awaited && awaited.error().kind != Error::Kind::bad_input) {
    note_error(directory, awaited.error());
    return kFailure;
  }
  const JobEnd end = awaited ? JobEnd{Ending::timed_out, kTimedOut} : JobEnd{Ending::exited, kBadUsage};
  const std::string reason =
      awaited ? describe_giving_up(setup->settings.options.timeout.value_or(0s), **awaited) : awaited.error().message;
  return end_unstarted(directory, end_record(kOnlyJob, end), reason).map([] { return kSuccess; });
}

Result<int> submitted_task_main(const Arguments& arguments) {
  const std::string& directory = arguments.operands[1];
  const std::string& tag = arguments.operands[2];
  auto status = slurm::run_task(directory, tag, live_context());
  const auto job = read_ended_task(directory, tag, live_context());
  if (job && !job->launch.diagnosis.notify.empty()) notify_of_end(*job);
  return status;
}

}  // namespace

Command hold_jobs_command() {
  return {.name = kHoldJobsCommand, .operands = {"ORDER", "", 3, 3}, .run = hold_jobs_main};
}

Command wait_job_command() {
  return {.name = kWaitJobCommand, .operands = {"ORDER", "", 3, 3}, .wraps_a_command = true, .run = wait_job_main};
}

Command submitted_task_command() {
  return {.name = kSubmittedTaskCommand, .operands = {"ORDER", "", 3, 3}, .run = submitted_task_main};
}

}  // namespace gpuvane
