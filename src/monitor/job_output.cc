#include "monitor/job_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "analysis/death/last_error.h"
#include "base/file_tail.h"
#include "base/thread.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostStreams = 64;
constexpr Duration kLongestWaitForNotes = 1s;

// A job that outlived the last line of a file by this many seconds, or went on writing another file for that many, did
// not die of what that line says.
constexpr std::time_t kOldestErrorSeconds = 60;
constexpr std::time_t kLongestOtherOutputSeconds = 5;

}  // namespace

void JobOutput::Notes::note(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const Stream stream{path, {status.st_dev, status.st_ino}, status.st_size};
  const auto held = condition.lock();
  if (streams.size() < kMostStreams && std::ranges::count(streams, stream.file, &Stream::file) == 0)
    streams.push_back(stream);
}

void JobOutput::Notes::note_waiting() {
  auto held = condition.lock();
  while (!waiting.empty()) {
    const std::string path = waiting.front();
    held.unlock();
    note(path);
    held.lock();
    waiting.pop_front();
  }
  condition.notify_all();
}

void JobOutput::note_later(const std::string& path) {
  const auto held = notes_->condition.lock();
  notes_->waiting.push_back(path);
  if (notes_->waiting.size() > 1) return;
  // If the thread fails, these files are only not searched for an error.
  auto thread = start_thread([notes = notes_] { notes->note_waiting(); }, [](const Error&) {});
  if (thread) {
    thread->detach();
  } else {
    notes_->waiting.clear();
  }
}

std::vector<JobOutput::Stream> JobOutput::noted_streams() const {
  const Deadline deadline{system_clock(), system_clock().steady() + kLongestWaitForNotes};
  notes_->condition.wait(deadline, [&] { return notes_->waiting.empty(); });
  const auto held = notes_->condition.lock();
  return notes_->streams;
}

void JobOutput::note_own_streams() {
  // The descriptors are open only for writing, but /proc opens their files anew.
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) notes_->note(fmt::format("/proc/self/fd/{}", stream));
}

void JobOutput::note_streams_in(const Frame& frame) {
  for (const DeviceSample& gpu : frame.gpus) {
    for (const Process& process : gpu.processes) {
      if (!is_of_command(process.identity) || noted_pids_.size() == kMaxJobProcesses) continue;
      if (!noted_pids_.insert(process.pid).second) continue;
      for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
        std::error_code error;
        const auto target = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", process.pid, stream), error);
        if (target.is_absolute()) note_later(target);
      }
    }
  }
}

std::string JobOutput::find_error() const {
  struct Written {
    std::time_t at;
    std::string error;
  };
  std::vector<Written> files;
  std::time_t latest = 0;
  for (const Stream& stream : noted_streams()) {
    const auto file = open_file(stream.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    if (!file || fstat(file->get(), &status) != 0 || decltype(stream.file)(status.st_dev, status.st_ino) != stream.file)
      continue;
    // A file that has shrunk was emptied during the run, so all that it holds is new.
    const std::string tail = read_tail(*file, status.st_size < stream.start ? 0 : stream.start, kErrorTailBytes);
    if (tail.empty()) continue;
    files.push_back({status.st_mtime, find_last_error(tail)});
    latest = std::max(latest, status.st_mtime);
  }
  const std::time_t oldest = std::max(latest - kLongestOtherOutputSeconds, std::time(nullptr) - kOldestErrorSeconds);
  std::erase_if(files, [&](const Written& file) { return file.error.empty() || file.at < oldest; });
  return files.empty() ? "" : files.front().error;
}

}  // namespace gpuvane
