#include "recording/recording_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file_creation.h"
#include "base/system.h"
#include "base/text.h"
#include "recording/writer_lock.h"

namespace gpuvane {

Result<> RecordingFile::check_is_free(const std::string& path, bool force) {
  struct stat file{};
  // Writing to a device or a pipe destroys nothing.
  if (force || stat(path.c_str(), &file) != 0 || S_ISCHR(file.st_mode) || S_ISFIFO(file.st_mode)) return {};
  return bad_input("{} exists; choose another name, or pass --force to overwrite it", printable(path));
}

Result<RecordingFile> RecordingFile::open(const std::string& path, bool force, Warn warn) {
  if (const auto free = check_is_free(path, force); !free) return propagate(free);
  auto file = create_file(path, Privacy::personal);
  if (!file) return propagate(file);
  // Check again, since another monitor may have created the file after the first check.
  if (const auto free = file->is_new ? Result<>() : check_is_free(path, force); !free) return propagate(free);
  mark_as_being_written(file->fd.get());
  return RecordingFile(std::move(file->fd), path, file->is_new, std::move(warn));
}

RecordingFile::~RecordingFile() {
  if (file_ && is_new_ && !has_content_) remove_new_file(path_);
}

bool RecordingFile::append(std::string_view bytes) {
  // ftruncate() succeeds only on a regular file, so this never changes the permissions of a device.
  if (!std::exchange(has_begun_, true) && !is_new_ && ftruncate(file_.get(), 0) == 0) fchmod(file_.get(), 0600);
  const auto written = write_all(file_.get(), bytes);
  if (!written) fail(written.error());
  has_content_ |= written.has_value();
  return written.has_value();
}

bool RecordingFile::finish() {
  if (!sync_data(file_.get()) && errno != EINVAL) fail(errno);
  return !has_failed_;
}

void RecordingFile::fail(int error) {
  if (std::exchange(has_failed_, true)) return;
  warn_(fmt::format("cannot write {}: {}. The recording will be incomplete; monitoring goes on", printable(path_),
                    errno_text(error)));
}

}  // namespace gpuvane
