#include "library/node_monitor.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "host/host.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostUnsampledMarks = 10'000;  // as many as a MarkQueue holds

// Moves marks or energy readings, whose times count from `start`, to the end of a list whose times count from 0.
template <typename Event>
void move_events(std::vector<Event>& from, Duration start, std::vector<Event>& to) {
  for (Event& event : from) {
    event.elapsed += start;
    to.push_back(std::move(event));
  }
  from.clear();
}

// What came after the last frame of a stretch goes into the first of the next, which annuls that stretch's end.
std::shared_ptr<const ProbeReports> join_probe_reports(const ProbeReports& earlier, ProbeReports later) {
  const auto put_first = [](const auto& from, auto& to) { to.insert(to.begin(), from.begin(), from.end()); };
  put_first(earlier.allocators, later.allocators);
  put_first(earlier.failures, later.failures);
  put_first(earlier.errors, later.errors);
  return std::make_shared<const ProbeReports>(std::move(later));
}

}  // namespace

Result<> NodeMonitor::resume(MonitorOptions options) {
  pause();
  const auto path = std::exchange(options.recording_path, std::nullopt);
  if (!origin_) {
    const auto warn = [this](std::string_view message) { warnings_.emplace_back(message); };
    if (path) {
      auto file = RecordingFile::open(*path, options.overwrites, warn);
      if (!file) return propagate(file);
      file_.emplace(std::move(*file));
    }
    recorder_.emplace([this](std::string_view bytes) { return append(bytes); },
                      RunStart{.host = host_name(), .command = printable(options.command)}, options.interval);
  }
  options.job_pid = launcher_;
  if (!probe_) probe_ = make_probe_endpoint(options);
  options.probe = probe_;
  if (options.open_memory) options.open_memory = [borrowed = borrowed_](int pid) { return borrowed->open(pid); };
  options.on_frame = [this](const Frame& frame) { take(frame); };
  auto started = InProcessMonitor::start(options);
  if (!started) {
    if (!origin_) file_.reset();
    return propagate(started);
  }
  stretch_ = std::move(*started);
  return {};
}

void NodeMonitor::pause(std::string_view last_error) {
  if (!stretch_) return;
  const auto report = std::exchange(stretch_, nullptr)->finish(last_error);
  const std::lock_guard lock(mutex_);
  const Duration start = std::exchange(stretch_start_, std::nullopt).value_or(0s);
  RunEnd end = report->summary.end;
  move_events(end.marks, start, earlier_.marks);
  move_events(end.energy_readings, start, earlier_.energy_readings);
  earlier_.missed_ticks += end.missed_ticks;
  earlier_.elapsed = start + end.elapsed.value_or(0s);
  earlier_.job = end.job;
  unsampled_.clear();
  warnings_.insert(warnings_.end(), report->warnings.begin(), report->warnings.end());
  write_end(earlier_);
  if (file_) file_->finish();
}

void NodeMonitor::end_for_now() {
  const std::lock_guard lock(mutex_);
  if (!stretch_ || !origin_) return;
  RunEnd end{.missed_ticks = earlier_.missed_ticks, .elapsed = system_clock().steady() - *origin_};
  for (const auto& mark : unsampled_) end.marks.push_back({mark.name, std::max(mark.time, *origin_) - *origin_});
  write_end(end);
}

void NodeMonitor::abandon_file() {
  const std::lock_guard lock(mutex_);
  file_.reset();
}

void NodeMonitor::mark(int rank, const std::string& printable_name, SteadyTime time) {
  count_marks(rank_marks_.add(rank, printable_name, std::min(time, system_clock().steady())));
}

void NodeMonitor::leave(int rank) { count_marks(rank_marks_.leave(rank)); }

void NodeMonitor::borrow_memory(int pid, Fd memory) {
  const std::lock_guard lock(borrowed_->mutex);
  borrowed_->files.insert_or_assign(pid, std::move(memory));
}

std::vector<std::string> NodeMonitor::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

void NodeMonitor::take(Frame frame) {
  const std::lock_guard lock(mutex_);
  const SteadyTime now = system_clock().steady();
  if (!origin_) origin_ = now;
  if (!stretch_start_) stretch_start_ = std::max(now - *origin_, earlier_.elapsed.value_or(0s));
  unsampled_.erase(unsampled_.begin(), unsampled_.begin() + std::min(std::ssize(unsampled_), std::ssize(frame.marks)));
  move_events(frame.marks, *stretch_start_, earlier_.marks);
  move_events(frame.energy_readings, *stretch_start_, earlier_.energy_readings);
  frame.marks = std::exchange(earlier_.marks, {});
  frame.energy_readings = std::exchange(earlier_.energy_readings, {});
  if (const auto probed = std::exchange(earlier_.job.probe, nullptr); probed && frame.probe)
    frame.probe = join_probe_reports(*probed, *frame.probe);
  frame.elapsed = *stretch_start_ + frame.elapsed.value_or(0s);
  // A frame is dated from before it was read, and the first may have taken long.
  origin_ = std::min(*origin_, now - *frame.elapsed);
  recorder_->add(frame);
}

void NodeMonitor::count_marks(const std::vector<RankMarks::Made>& marks) {
  if (!stretch_) return;
  const std::lock_guard lock(mutex_);
  for (const RankMarks::Made& mark : marks) {
    if (unsampled_.size() == kMostUnsampledMarks) break;
    stretch_->mark(mark.name, mark.time);
    unsampled_.push_back(mark);
  }
}

void NodeMonitor::write_end(const RunEnd& end) {
  recorder_->finish(end);
  bytes_to_last_end_ = copied_bytes_;
}

// A failure of either file makes the writer repeat its texts, which does the other no harm.
bool NodeMonitor::append(std::string_view bytes) {
  const bool is_copied = write_all(copy_.get(), bytes).has_value();
  copied_bytes_ += bytes.size();
  return (!file_ || file_->append(bytes)) && is_copied;
}

Result<Fd> NodeMonitor::BorrowedMemory::open(int pid) {
  auto memory = open_memory(pid);
  const std::lock_guard lock(mutex);
  const auto borrowed = files.find(pid);
  if (memory || borrowed == files.end()) return memory;
  return Fd(fcntl(borrowed->second.get(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace gpuvane
