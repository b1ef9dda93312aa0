#include "launch/slurm/tracker.h"

#include <unistd.h>

#include <limits>
#include <set>

#include "base/file_creation.h"
#include "base/text.h"
#include "host/directory.h"
#include "launch/random.h"
#include "launch/slurm/task.h"

namespace gpuvane::slurm {
namespace {

constexpr std::size_t kLargestTaskFile = std::size_t{1} << 16;

// What a task's file says about its last run. There can be several, since Slurm may have requeued the task.
struct TaskReport {
  const JournalRecord* start = nullptr;
  const JournalRecord* usage = nullptr;
  std::optional<JobEnd> end;

  explicit TaskReport(std::span<const JournalRecord> records) {
    for (const JournalRecord& record : records) {
      if (record.front() == "start") {
        start = &record;
        usage = nullptr;
        end.reset();
      }
      if (record.front() == "end") end = read_end(record);
      if (record.front() == "usage") usage = &record;
    }
  }
};

// Slurm signals the job directly, so the task may not know why its job ended. Slurm's state for the task then decides.
JobEnd conclude_end(const TaskReport& report, std::optional<TaskState> state) {
  JobEnd end = report.end.value_or(JobEnd{.ending = Ending::lost});
  if (end.ending == Ending::exited && end.status == 0) return end;
  if (state == TaskState::cancelled) end.ending = Ending::interrupted;
  if (state == TaskState::timed_out) end.ending = Ending::timed_out;
  if (state == TaskState::lost) end.ending = Ending::lost;
  if (!report.end && (state == TaskState::failed || state == TaskState::completed)) end.ending = Ending::exited;
  if (end.ending != Ending::exited && end.ending != Ending::out_of_memory) end.cause.clear();
  return end;
}

std::vector<JournalRecord> read_task_file(const std::string& path) {
  const std::string text = read_file(path, kLargestTaskFile).value_or("");
  auto lines = split(text, '\n');
  lines.pop_back();  // empty, or not yet whole
  std::vector<JournalRecord> records;
  for (const std::string_view line : lines) {
    if (auto record = decode_message(line)) records.push_back(std::move(*record));
  }
  return records;
}

// Listing the directory also makes NFS forget that a file was missing.
std::set<std::string> list_task_files(const std::string& directory) {
  std::set<std::string> names;
  Directory listing(tasks_directory(directory));
  while (const char* const name = listing ? listing.next() : nullptr) names.emplace(name);
  return names;
}

}  // namespace

std::string records_for(JobNumber number, const SweepState& state, const ArrayTask* task,
                        std::span<const JournalRecord> reported) {
  const SweepJob& job = state.job(number);
  const Submission& submission = state.submissions().at(number);
  const TaskReport report(reported);
  std::string records = report.start != nullptr && job.state != JobState::running ? encode_message(*report.start) : "";
  if (task != nullptr && !task->is_over()) return records;

  const auto final_state = task != nullptr ? std::optional(task->state) : std::nullopt;
  // A queued task that is cancelled can vanish at once. Without an array id, sbatch never took it.
  const bool has_vanished = task == nullptr && report.start == nullptr;
  const bool was_cancelled = final_state == TaskState::cancelled || (has_vanished && !submission.array_id.empty());
  const JobEnd end = conclude_end(report, final_state);
  const bool succeeded = end.ending == Ending::exited && end.status == 0;
  if (was_cancelled && !submission.is_withdrawn && !succeeded) records += cancel_record(number);
  const bool never_ran = report.start == nullptr && (has_vanished || was_cancelled || submission.is_withdrawn);
  if (!never_ran) records += end_record(number, end) + (report.usage != nullptr ? encode_message(*report.usage) : "");
  return records + settled_record(number);
}

Result<> catch_up(SweepFolder& folder) {
  if (const auto read = folder.refresh(); !read || folder.state().submissions().empty()) return read;
  const auto turn = folder.take_turn();
  if (!turn) return propagate(turn);
  // The queue is read before the files, because a task that has left the queue has written all that it will.
  const auto queue = folder.refresh().and_then(read_queue);
  if (!queue) return propagate(queue);
  const std::set<std::string> files = list_task_files(folder.directory());

  std::string records;
  std::vector<std::string> spent;
  for (const auto& [job, submission] : folder.state().submissions()) {
    const auto found = queue->find({submission.tag, submission.index});
    const ArrayTask* const task = found == queue->end() ? nullptr : &found->second;
    const std::string name = task_file_name(submission.tag, submission.index);
    const std::string path = tasks_directory(folder.directory()) + '/' + name;
    records += records_for(job, folder.state(), task,
                           files.contains(name) ? read_task_file(path) : std::vector<JournalRecord>());
    if (files.contains(name) && (task == nullptr || task->is_over())) spent.push_back(path);
  }
  return folder.record(records).map([&] {
    for (const std::string& path : spent) unlink(path.c_str());
  });
}

Result<> submit(SweepFolder& folder, std::span<const JobNumber> jobs, ArrayRequest request) {
  const auto turn = make_directories(tasks_directory(folder.directory()), Privacy::internal).and_then([&] {
    return folder.take_turn();
  });
  if (!turn) return propagate(turn);
  // We create the log ourselves, because Slurm would follow a symbolic link and make the file readable to all.
  if (const auto log = create_file(request.output, Privacy::internal); !log) return propagate(log);
  const std::string tag = fmt::format("{:08x}", random_below(std::numeric_limits<std::uint32_t>::max()));
  request.name += '.' + tag;
  request.size = jobs.size();
  request.command.insert(request.command.end(), {std::string(kTaskCommand), folder.directory(), tag});
  // This is recorded before sbatch runs, so that being killed cannot leave tasks that the journal does not know.
  if (const auto written = folder.record(submit_record(tag, jobs)); !written) return written;
  const auto id = submit_array(request, turn->descriptor());
  std::string records = id ? array_record(tag, *id) : "";
  for (const JobNumber job : id ? std::span<const JobNumber>() : jobs) records += settled_record(job);
  return folder.record(records).and_then([&] { return id.map([](const std::string&) {}); });
}

Result<> withdraw(SweepFolder& folder, std::span<const JobNumber> jobs, bool only_queued) {
  if (folder.state().submissions().empty()) return {};
  const auto turn = folder.take_turn();
  if (!turn) return propagate(turn);
  // The array ids come from the queue as it is now, because an id in the journal may since have gone to another job.
  const auto queue = folder.refresh().and_then(read_queue);
  if (!queue) return propagate(queue);
  std::string records;
  std::map<std::string, std::vector<std::size_t>> indices;
  for (const JobNumber job : jobs) {
    const auto submission = folder.state().submissions().find(job);
    if (submission == folder.state().submissions().end()) continue;
    const auto task = queue->find({submission->second.tag, submission->second.index});
    if (task == queue->end() || task->second.is_over() || (only_queued && task->second.state != TaskState::queued))
      continue;
    records += withdraw_record(job);
    indices[task->second.array_id].push_back(submission->second.index);
  }
  return folder.record(records).and_then([&] { return cancel_tasks(indices, only_queued); });
}

}  // namespace gpuvane::slurm
