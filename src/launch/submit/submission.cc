#include "launch/submit/submission.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include <fmt/ranges.h>

#include "base/file_creation.h"
#include "base/hash.h"
#include "launch/slurm/tracker.h"
#include "launch/submit/queue_process.h"
#include "launch/sweep/setup/input.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// It is too short to tell the directory by.
std::string hash_of_working_directory() {
  std::error_code error;
  return fmt::format("{:04x}", static_cast<std::uint16_t>(stable_hash(std::filesystem::current_path(error).string())));
}

std::string inherited_masks() {
  std::string masks;
  for (const VendorInfo& vendor : kVendorTable)
    masks += vendor.mask_variable == nullptr ? "" : inherited_variable(vendor.mask_variable).value_or("");
  return masks;
}

std::string lane_of(const Launch& launch) {
  std::string text = encode_message({ledger_directory(), inherited_masks()});
  for (const Option& limit : with_limit_options({kNoMaskOption})) {
    if (limit.name != "mem" && limit.name != "num-gpus" && limit.name != "timeout")
      text += encode_message({"limit", launch.option(limit.name)});
  }
  return fmt::format("{:08x}", static_cast<std::uint32_t>(stable_hash(text)));
}

// Leaves out the jobs that have been removed, as a retry may find.
std::vector<JobId> dependencies_of(const Launch& launch) {
  std::vector<JobId> ids = SubmittedJob{.launch = launch}.after();
  std::erase_if(ids, [](JobId id) { return !job_exists(id); });
  return ids;
}

std::string submitted_launch_record(Launch launch) {
  std::vector<std::string> after;
  for (const JobId id : dependencies_of(launch)) after.push_back(format_job_id(id));
  launch.options["after"] = fmt::to_string(fmt::join(after, ","));
  launch.options[Launch::kSubmittedKey] = hash_of_working_directory();
  launch.options[kLaneKey] = lane_of(launch);
  launch.directory.clear();
  return launch_record(launch);
}

// The ids that Slurm has for the jobs that this one has yet to wait for.
Result<std::vector<std::string>> check_dependencies(const SweepSettings& settings, const LaunchContext& context) {
  std::vector<std::string> with_slurm;
  const auto ignore = [](std::string_view /*warning*/) {};
  for (const SubmittedJob& other : read_submitted_jobs(dependencies_of(settings.record), ignore, context)) {
    if (other.state == SubmittedState::done) continue;
    if (other.is_over()) {
      return bad_input("--after: {0} has ended without success ({1}); `gpuvane jobs retry {0}` runs it again",
                       format_job_id(other.id), kSubmittedStateNames.name(other.state));
    }
    if (settings.slurm && (!other.slurm || other.slurm->array_id.empty()))
      return bad_input("--after: Slurm cannot wait for {}, which was not submitted to it", format_job_id(other.id));
    if (other.slurm) with_slurm.push_back(other.slurm->array_id);
  }
  return with_slurm;
}

Result<> hand_to_slurm(JobId id, const SweepSettings& settings, std::span<const std::string> after,
                       const LaunchContext& context) {
  slurm::ArrayRequest request = *settings.slurm;
  const std::string name = settings.record.option("name");
  request.name = name.empty() ? format_job_id(id) : name;
  request.output = job_directory(id) + "/slurm.log";
  request.command.emplace_back(kSubmittedTaskCommand);
  std::vector<std::string>& arguments = request.user_arguments;
  arguments.insert(arguments.begin(), "--no-requeue");
  if (!after.empty()) {
    arguments.insert(arguments.end(),
                     {fmt::format("--dependency=afterok:{}", fmt::join(after, ":")), "--kill-on-invalid-dep=yes"});
  }
  auto folder = SweepFolder::open(job_directory(id), Journal::Access::append, context);
  if (!folder) return propagate(folder);
  return slurm::submit(*folder, {&kOnlyJob, 1}, std::move(request));
}

// `commit` makes the job pending in its journal, and is given the launch record for that.
Result<> enqueue_job(JobId id, const SweepSettings& settings, const std::function<Result<>(const std::string&)>& commit,
                     const LaunchContext& context) {
  const auto after = check_dependencies(settings, context);
  if (!after) return propagate(after);
  const auto locks = open_job_locks();
  if (!locks) return propagate(locks);
  const auto is_ours = locks->try_exclusive(arriving_byte(id));
  if (!is_ours)
    return failure("cannot lock a file in {}: {}", printable(jobs_directory().value_or("")), is_ours.error().message);
  if (!*is_ours || is_locked(*locks, held_byte(id))) return failure("{} is in the queue already", format_job_id(id));
  setenv(kJobIdVariable, format_job_id(id).c_str(), 1);
  const std::string record = submitted_launch_record(settings.record);
  if (settings.slurm) return commit(record).and_then([&] { return hand_to_slurm(id, settings, *after, context); });

  auto surroundings = Surroundings::of_this_process();
  if (!surroundings) return propagate(surroundings);
  const std::string& gpus = settings.launch.request.gpus;
  return hand_over({id, gpus.empty() ? inherited_masks() : gpus, std::move(*surroundings)}, [&] {
    auto committed = commit(record);
    locks->unlock(arriving_byte(id));
    return committed;
  });
}

Result<> write_job_folder(const std::string& directory, const std::string& records) {
  return make_directories(directory + "/logs", Privacy::internal)
      .and_then([&] { return append_to_file(directory + "/lock", Privacy::internal, ""); })
      .and_then([&] { return replace_file(journal_path(directory), Privacy::internal, records); });
}

// A job's waiter and the queue let go of it a moment after its end.
Result<JobSelection> select_once_released(JobId id, const LaunchContext& context) {
  constexpr Duration kLongestLettingGo = 30s;
  auto selection = select_submitted(id, Journal::Access::append, context);
  if (!selection) return selection;
  const auto outcome = wait_for_jobs(*selection, kLongestLettingGo);
  if (!outcome) return propagate(outcome);
  if (*outcome == WaitOutcome::timed_out) return failure("{} is still in the queue", format_job_id(id));
  return selection;
}

}  // namespace

bool is_known_to_fit(const Launch& launch, const LaunchContext& context) {
  constexpr JobId kLatest = 16;
  const std::string lane = lane_of(launch);
  const JobId last = last_job_id();
  for (JobId id = last; id > 0 && last - id < kLatest; --id) {
    const auto job = read_submitted_job(id, context);
    if (!job || job->option(kLaneKey) != lane || job->launch.options.contains("slurm")) continue;
    const auto is_the_same = [&](const char* name) { return job->option(name) == launch.option(name); };
    const bool is_current = !job->is_over() || (job->job.start && context.wall() - job->launch.time < 1min);
    if (is_current && is_the_same("mem") && is_the_same("num-gpus")) return true;
  }
  return false;
}

bool is_program_missing(const std::string& word) {
  const auto is_absent = [](const std::string& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; };
  if (word.find('{') != std::string::npos) return false;  // it may hold a placeholder
  if (word.find('/') != std::string::npos) return is_absent(word);
  const auto path = inherited_variable("PATH");
  return path && std::ranges::all_of(split(*path, ':'), [&](std::string_view directory) {
           return is_absent(fmt::format("{}/{}", directory.empty() ? "." : directory, word));
         });
}

Result<JobId> submit_job(const Plan& plan, const SweepSettings& settings, const LaunchContext& context) {
  return make_job_folder().and_then([&](JobId id) {
    // Its number within its folder is the same for every job, and so would not keep their files apart.
    Plan named = plan;
    for (std::string& word : named.command) word = fill_placeholders(word, {{"job", format_job_id(id)}});
    const auto commit = [&](const std::string& launch) {
      return write_job_folder(job_directory(id), plan_records(named) + launch);
    };
    const auto queued = enqueue_job(id, settings, commit, context);
    if (!queued) std::ignore = remove_job_folder(id);
    return queued.map([&] { return id; });
  });
}

Result<> retry_job(const SubmittedJob& job, const LaunchContext& context) {
  auto selection = select_once_released(job.id, context);
  if (!selection) return propagate(selection);
  const auto setup = recall_sweep(job.directory, [](std::string_view /*said when it was submitted*/) {}, context);
  if (!setup) return propagate(setup);
  SweepFolder& folder = selection->folder;
  const auto commit = [&](const std::string& launch) {
    unlink((job.directory + "/note").c_str());
    const bool was_lost = folder.state().job(kOnlyJob).state == JobState::running;
    return folder.record((was_lost ? end_record(kOnlyJob, {Ending::lost}) : "") + launch + retry_record(kOnlyJob));
  };
  return enqueue_job(job.id, setup->settings, commit, context);
}

bool was_submitted_from_here(const SubmittedJob& job) {
  return job.option(Launch::kSubmittedKey) == hash_of_working_directory();
}

std::map<JobId, std::string> jobs_in_use(const std::function<void(std::string_view)>& warn,
                                         const LaunchContext& context) {
  std::map<JobId, std::string> reasons;
  for (const SubmittedJob& job : read_submitted_jobs(list_job_ids(), warn, context)) {
    if (job.is_ending()) continue;
    const std::string id = format_job_id(job.id);
    reasons[job.id] =
        fmt::format("{0} is {1}; `gpuvane jobs cancel {0}` ends it", id, kSubmittedStateNames.name(job.state));
    if (job.state != SubmittedState::pending) continue;
    for (const JobId other : job.after())
      reasons.emplace(other, fmt::format("{} is to follow {}, and has not started", id, format_job_id(other)));
  }
  return reasons;
}

Result<> remove_job(JobId id, const LaunchContext& context) {
  // A job whose journal is damaged is removed all the same.
  if (read_submitted_job(id, context)) {
    if (const auto released = select_once_released(id, context); !released) return propagate(released);
  }
  return remove_job_folder(id);
}

Result<bool> wait_for_submitted(std::span<const JobId> ids, std::optional<Duration> timeout,
                                const LaunchContext& context) {
  const SteadyTime began = context.steady();
  for (const JobId id : ids) {
    auto selection = select_submitted(id, Journal::Access::read, context);
    if (!selection && !job_exists(id)) continue;
    if (!selection) return propagate(selection);
    // Only a folder that can be written can be brought up to date with Slurm.
    if (!selection->folder.state().submissions().empty()) {
      selection = select_submitted(id, Journal::Access::append, context);
      if (!selection) return propagate(selection);
      std::ignore = slurm::catch_up(selection->folder);
    }
    const auto outcome =
        wait_for_jobs(*selection, timeout ? std::optional(*timeout - (context.steady() - began)) : std::nullopt);
    if (!outcome) return propagate(outcome);
    if (*outcome == WaitOutcome::timed_out) return false;
  }
  return true;
}

}  // namespace gpuvane
