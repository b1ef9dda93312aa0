#include "launch/sweep/measuring/job_recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/summarizer.h"
#include "base/file_creation.h"
#include "engine/job/job_watch.h"
#include "launch/under_monitor.h"
#include "process/shell_quote.h"
#include "recording/recording.h"
#include "recording/size_cap.h"

namespace gpuvane {
namespace {

constexpr Duration kRecordingPeriod = 1s;
// A job's first second is sampled this often, so that a short one is seen at all.
constexpr Duration kEarlyRecordingPeriod = 250ms;

// Every frame lists all the processes on the job's cards, so on a crowded card each job gets fewer frames.
constexpr Duration kPeriodPerProcess = 100ms;

// Following a job's processes takes two threads and a search of /proc for each job, so it pauses while more than this
// many run.
constexpr std::size_t kMostWatchedJobs = 32;
// The period that a watch is told. It bounds the wait for /proc, and a late answer goes into the next frame.
constexpr Duration kWatchWait = 40ms;

bool shows_fault(const DeviceSample& gpu) { return !gpu.xids.empty() || gpu.state == DeviceState::lost; }

}  // namespace

RunEnd run_end_of(const JobEnd& end) {
  RunEnd run{.job = {.last_error = end.last_error, .was_ended_as_hung = end.ending == Ending::hung}};
  if (end.status) run.exit = {*end.status, end.run_time.value_or(0s)};
  return run;
}

// One job's file, and what its frames need.
class JobRecorder::Recording {
 public:
  Recording(std::string path, const RunStart& start, SteadyTime began_at, std::function<void(const Error&)> on_error)
      : gpus(start.expected_gpus),
        began(began_at),
        last_frame(began_at),
        writer([this](std::string_view bytes) { return append(bytes); }, start, kRecordingPeriod,
               kMostJobRecordingBytes),
        path_(std::move(path)),
        on_error_(std::move(on_error)) {}

  bool is_due(const Frame& all, SteadyTime now, bool is_regular) const {
    std::size_t listed = 0;
    for (const DeviceSample& gpu : all.gpus) {
      if (std::ranges::count(gpus, gpu.index()) == 0) continue;
      if (!gpu.xids.empty() || (!is_regular && shows_fault(gpu))) return true;
      listed += gpu.processes.size();
    }
    if (!is_regular) return false;
    const Duration usual = last_frame - began < kRecordingPeriod ? kEarlyRecordingPeriod : kRecordingPeriod;
    const Duration period = std::max(usual, kPeriodPerProcess * static_cast<long>(listed / gpus.size()));
    return now - last_frame >= (last_frame == began ? usual : period) - kEarlyRecordingPeriod / 2;
  }

  // The same identity, marked as the job's. Frames share it for as long as it stays the same.
  std::shared_ptr<const ProcessIdentity> as_own(const std::shared_ptr<const ProcessIdentity>& identity) {
    std::erase_if(marked_, [](const auto& entry) { return entry.first.use_count() == 1; });
    auto& marked = marked_[identity];
    if (marked) return marked;
    ProcessIdentity copy = *identity;
    copy.of_command = true;
    return marked = std::make_shared<const ProcessIdentity>(std::move(copy));
  }

  std::vector<int> gpus;
  SteadyTime began;
  SteadyTime last_frame;
  RecordingWriter writer;
  std::unique_ptr<JobWatch> processes;
  int attempts_before = 0;
  bool has_frames = false;  // a file without any would read as damaged

 private:
  // The file is open only for each write, because hundreds of jobs would use up the launcher's descriptors.
  bool append(std::string_view bytes) const {
    const auto written = append_to_file(path_, Privacy::internal, bytes);
    if (!written) on_error_(written.error());
    return written.has_value();
  }

  std::string path_;
  std::function<void(const Error&)> on_error_;
  std::map<std::shared_ptr<const ProcessIdentity>, std::shared_ptr<const ProcessIdentity>> marked_;
};

JobRecorder::JobRecorder(const SweepFolder& folder, Engine& engine, std::function<void(const std::string&)> warn)
    : folder_(folder),
      engine_(engine),
      warn_(std::move(warn)),
      load_(engine.platform().root),
      ancestries_(folder.context().processes()) {}

JobRecorder::~JobRecorder() = default;

JobRecorder::Recording& JobRecorder::open(JobNumber job, std::span<const std::string> command,
                                          std::span<const int> gpus) {
  const auto on_error = [this](const Error& error) {
    if (const auto warn = std::exchange(warn_, nullptr)) warn(error.message + "; recordings will be incomplete");
  };
  const std::size_t known = gpus_.size();
  gpus_.insert(gpus.begin(), gpus.end());
  if (gpus_.size() > known) sampler_.reset();
  // This hands out the Xid errors from before the job, which it would otherwise be charged with.
  const bool has_rested = folder_.context().steady() - last_sample_ > 2 * kRecordingPeriod;
  if (!sampler_ || has_rested) add_to_all(read_cards(), /*is_regular=*/false);
  const SteadyTime began = folder_.context().steady();
  if (has_rested && recordings_.empty()) last_sample_ = began;
  const RunStart start{
      engine_.host(), printable(quote_command({command.begin(), command.end()})), {gpus.begin(), gpus.end()}};
  auto& recording = recordings_[job];
  recording = std::make_unique<Recording>(job_file_path(folder_.directory(), job, "gpv"), start, began, on_error);
  return *recording;
}

void JobRecorder::begin(JobNumber job, std::span<const std::string> command, std::span<const int> gpus,
                        const Frame& before) {
  Recording& recording = open(job, command, gpus);
  recording.attempts_before = folder_.state().job(job).attempts;
  last_start_ = recording.began;
  Frame first{.time = folder_.context().wall(), .elapsed = 0s, .host = {engine_.host(), load_.read(last_start_)}};
  for (const DeviceSample& gpu : before.gpus) {
    if (std::ranges::count(gpus, gpu.index()) > 0) first.gpus.emplace_back(gpu).xids.clear();
  }
  recording.writer.add(first);
  recording.has_frames = true;
}

void JobRecorder::adopt(JobNumber job) {
  const auto command = folder_.state().commands().find(job);
  if (command == folder_.state().commands().end()) return;
  const std::string line = folder_.context().processes().command_line(command->second.pid);
  const std::vector<int>& gpus = folder_.state().job(job).start->gpus.indices;
  if (line.empty() || line.find(kMonitorJobCommand) != std::string::npos || gpus.empty()) return;
  const Placeholders values{{"gpu", folder_.state().job(job).start->gpus.text}};
  Recording& recording = open(job, folder_.state().plan().shown_arguments_of(job, values), gpus);
  recording.last_frame = recording.began -= folder_.age_of(job);
  if (const auto file = open_file(job_file_path(folder_.directory(), job, "gpv"), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)) {
    recording.writer.continue_after(
        [&](std::span<char> buffer) -> Result<std::size_t> { return read_some(file->get(), buffer).value_or(0); });
    recording.has_frames = true;
  }
}

std::optional<SteadyTime> JobRecorder::next_sample() const {
  if (recordings_.empty()) return std::nullopt;
  return last_sample_ + (last_sample_ - last_start_ < kRecordingPeriod ? kEarlyRecordingPeriod : kRecordingPeriod);
}

void JobRecorder::sample() {
  last_sample_ = folder_.context().steady();
  add_to_all(read_cards(), /*is_regular=*/true);
}

Frame JobRecorder::read_cards() {
  if (!sampler_) {
    sampler_.emplace(engine_, std::vector(gpus_.begin(), gpus_.end()),
                     Query{.fields = kSummaryFields, .processes = true, .listing = Listing::if_in_use});
  }
  Frame all = sampler_->sample(kEarlyRecordingPeriod);
  all.host.metrics = load_.read(folder_.context().steady());
  // Every process is looked up at once, while it is most likely still there.
  ancestries_.start_frame();
  for (const DeviceSample& gpu : all.gpus) {
    for (const Process& process : gpu.processes) ancestries_.of(process);
  }
  return all;
}

void JobRecorder::add_to_all(const Frame& all, bool is_regular) {
  const SteadyTime now = folder_.context().steady();
  for (const auto& [job, recording] : recordings_) {
    // Until the journal names the job's keeper, the job's processes would pass for someone else's.
    const bool has_started = folder_.state().job(job).attempts > recording->attempts_before;
    const bool takes_regular = is_regular && folder_.state().job(job).state == JobState::running;
    if (!has_started || !recording->is_due(all, now, takes_regular)) continue;
    Frame frame = frame_for(job, *recording, all);
    frame.elapsed = now - recording->began;
    if (takes_regular) {
      watch_processes(job, *recording);
      if (recording->processes) recording->processes->add_job(frame, {});
      recording->last_frame = now;
    }
    recording->writer.add(frame);
    recording->has_frames = true;
  }
}

// The command stands in for a keeper that was killed.
bool JobRecorder::is_of_job(const Process& process, JobNumber job) {
  const std::span<const int> ancestry = ancestries_.of(process);
  if (ancestry.empty()) return false;
  const auto command = folder_.state().commands().find(job);
  const auto has = [&](int pid) { return std::ranges::count(ancestry, pid) > 0; };
  return has(folder_.state().job(job).start->keeper) ||
         (command != folder_.state().commands().end() && has(command->second.pid));
}

Frame JobRecorder::frame_for(JobNumber job, Recording& recording, const Frame& all) {
  Frame frame{.time = all.time, .host = all.host};
  for (const DeviceSample& gpu : all.gpus) {
    if (std::ranges::count(recording.gpus, gpu.index()) == 0) continue;
    for (Process& process : frame.gpus.emplace_back(gpu).processes) {
      if (is_of_job(process, job)) process.identity = recording.as_own(process.identity);
    }
  }
  return frame;
}

void JobRecorder::watch_processes(JobNumber job, Recording& recording) const {
  const auto command = folder_.state().commands().find(job);
  if (recordings_.size() > kMostWatchedJobs) return recording.processes.reset();
  if (recording.processes || command == folder_.state().commands().end()) return;
  const int keeper = folder_.state().job(job).start->keeper;
  JobOptions options{.tree = {.command = command->second.pid, .supervisor = keeper, .monitor = keeper},
                     .open_memory = folder_.state().last_launch().diagnosis.reads_stacks ? open_memory : MemoryOpener(),
                     .keeps_files_open = false};
  recording.processes = std::make_unique<JobWatch>(folder_.context().root, std::move(options), kWatchWait);
}

void JobRecorder::finish(JobNumber job, const std::optional<JobEnd>& end) {
  const auto found = recordings_.find(job);
  if (found == recordings_.end()) return;
  Recording& recording = *found->second;
  if (end) {
    RunEnd run = run_end_of(*end);
    // The fault that ended the job may have come after the last sample.
    if (end->status != 0) add_to_all(read_cards(), /*is_regular=*/false);
    run.elapsed = folder_.context().steady() - recording.began;
    run.ends_with_command = true;
    if (recording.processes) run.job.metrics = recording.processes->finish().metrics;
    if (recording.has_frames) recording.writer.finish(run);
  }
  recordings_.erase(found);
}

}  // namespace gpuvane
