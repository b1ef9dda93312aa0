#include "launch/slurm/task.h"

#include <unistd.h>

#include <csignal>
#include <numeric>

#include <fmt/ranges.h>

#include "analysis/checks/measure.h"
#include "base/file_creation.h"
#include "base/units.h"
#include "host/host.h"
#include "launch/placement/gpu_slot.h"
#include "launch/slurm/client.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/keeper/attempt.h"
#include "launch/sweep/keeper/outcome.h"

namespace gpuvane::slurm {
namespace {

JobUsage usage_in(Summary summary) {
  // Slurm gave these cards to the job alone, so all use of them counts, whether or not its processes were seen there.
  for (GpuSummary& gpu : summary.gpus) gpu.command_use = CommandUse::unknown;
  const auto measured = [&](std::string_view name) { return take_measure(*find_measure(name), summary); };
  if (summary.samples < 2) return {};
  return {measured("max_memory"), measured("avg_utilization"), measured("energy")};
}

std::optional<JobNumber> find_own_job(const SweepState& state, const std::string& tag, std::size_t index) {
  for (const auto& [job, submission] : state.submissions()) {
    if (submission.tag == tag && submission.index == index && !state.job(job).is_cancelled) return job;
  }
  return std::nullopt;
}

JobOrder order_for(const SweepFolder& folder, JobNumber job) {
  const std::string gpus = task_gpus();
  std::vector<int> devices(gpus.empty() ? 0 : split(gpus, ',').size());
  std::iota(devices.begin(), devices.end(), 0);
  const Placeholders values{{"gpu", gpus},
                            {"device", fmt::to_string(fmt::join(devices, ","))},
                            {"mem_fraction", format_number(kLargestMemoryFraction)}};
  return {.directory = folder.directory(),
          .job = job,
          .timeout = folder.state().last_launch().job_timeout,
          .records = !folder.state().last_launch().options.contains("no-record"),
          .diagnosis = folder.state().last_launch().diagnosis,
          .command = folder.state().plan().command_of(job, values),
          .metrics = folder.state().last_launch().metrics};
}

}  // namespace

std::string tasks_directory(const std::string& directory) { return directory + "/tasks"; }

std::string task_file_name(const std::string& tag, std::size_t index) { return fmt::format("{}.{}", tag, index); }

Result<int> run_task(const std::string& directory, const std::string& tag, const LaunchContext& context) {
  const auto index = parse_integer<std::size_t>(environment("SLURM_ARRAY_TASK_ID").value_or(""));
  if (!index) return bad_input("`{}` is for Slurm to call", kTaskCommand);
  const auto folder = SweepFolder::open(directory, Journal::Access::read, context);
  if (!folder)
    return failure("{}\nThe sweep's --dir must be on a file system that the nodes share", folder.error().message);
  const auto job = find_own_job(folder->state(), tag, *index);
  if (!job) return 0;

  sigset_t blocked;
  sigfillset(&blocked);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  const JobOrder order = order_for(*folder, *job);
  const std::string path = tasks_directory(directory) + '/' + task_file_name(tag, *index);
  // The file is closed after each write, because only then does NFS show the data to other hosts.
  const auto write = [&](const std::string& records) { return append_to_file(path, Privacy::internal, records); };
  auto log = open_job_log(order);
  if (!log) return propagate(log);
  if (const auto ours = folder->check_is_ours(log->get()); !ours) return propagate(ours);
  const JobStart start{.time = context.wall(),
                       .gpus = JobGpus::parse(task_gpus()),
                       .node = environment("SLURMD_NODENAME").value_or(host_name())};
  if (const auto written = write(start_record(*job, start)); !written) return propagate(written);

  unlink(job_file_path(directory, *job, "gpv").c_str());  // that of an earlier attempt
  const LedgerHandle nothing(Fd(), 0);                    // Slurm has reserved the cards
  JobEnd end = make_attempt(order, nothing, *log, context).end;
  const auto summary = summarize_job(directory, *job);
  if (const std::string cause = summary && lacks_cause(end) ? recorded_cause(*summary) : ""; !cause.empty())
    end.cause = cause;
  const JobUsage usage = summary ? usage_in(*summary) : JobUsage();
  return write(end_record(*job, end) + usage_record(*job, usage)).map([&] { return end.status.value_or(1); });
}

}  // namespace gpuvane::slurm
