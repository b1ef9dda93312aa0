#include "monitor/own_recording.h"

#include <unistd.h>

#include <filesystem>

#include "base/file_creation.h"
#include "monitor/slurm_step.h"
#include "recording/writer_lock.h"

namespace gpuvane {
namespace {

constexpr std::uint64_t kLargestOwnRecordingMib = 256;

// The file has the monitor's name, because reports are titled after it.
std::string recording_path_of(const MonitorEntry& entry) {
  return fmt::format("{}/{}.gpv", entry.directory, entry.name);
}

}  // namespace

OwnRecording::OwnRecording(const MonitorEntry& entry, const MonitorSettings& settings)
    : path_(recording_path_of(entry)) {
  if (settings.recording_path) {
    std::error_code ignored;
    std::filesystem::create_symlink(std::filesystem::absolute(*settings.recording_path, ignored), path_, ignored);
    return;
  }
  auto file = create_file(path_, Privacy::internal);
  if (!file) return;
  file_ = std::move(file->fd);
  mark_as_being_written(file_.get());
  writer_.emplace([this](std::string_view bytes) { return append(bytes); }, RunStart{.host = node_name()},
                  settings.interval);
}

void OwnRecording::add(const Frame& frame) {
  if (file_) writer_->add(frame);
}

void OwnRecording::finish(const RunEnd& end) {
  if (file_) writer_->finish(end);
}

bool OwnRecording::append(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ <= kLargestOwnRecordingMib << 20 && write_all(file_.get(), bytes)) return true;
  file_.close();
  unlink(path_.c_str());
  return false;
}

Result<std::string> find_recording_of_monitor(const std::optional<std::string>& name) {
  const auto entry = find_monitor(name);
  if (!entry) return propagate(entry);
  std::string path = recording_path_of(*entry);
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return path;
  if (std::filesystem::is_symlink(path, ignored)) {
    return failure(
        "the monitor '{0}' records to {1}, which is gone or is no regular file; `gpuvane stop {0}` prints its summary",
        entry->name, printable(std::filesystem::read_symlink(path, ignored).string()));
  }
  return failure(
      "the monitor '{0}' has no recording: its disk was full, the run outgrew the {1} MiB that are kept without -o, or "
      "an older gpuvane started it; `gpuvane stop {0}` prints its summary",
      entry->name, kLargestOwnRecordingMib);
}

}  // namespace gpuvane
