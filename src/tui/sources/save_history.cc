#include "tui/sources/save_history.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file_creation.h"
#include "base/text.h"
#include "recording/recording.h"

namespace gpuvane::tui {
namespace {

// "gpuvane-20260301-100312"
std::string history_stem(WallTime now) {
  std::string time = format_local(now, LocalTimeStyle::date_and_second);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  std::ranges::replace(time, ' ', '-');
  return "gpuvane-" + time;
}

}  // namespace

Result<std::string> save_history(CompressedFrameBuffer& history, const std::string& host, Duration period,
                                 WallTime now) {
  const std::string stem = history_stem(now);
  std::string path = stem + ".gpv";
  for (int copy = 2; access(path.c_str(), F_OK) == 0; ++copy) path = fmt::format("{}-{}.gpv", stem, copy);
  const auto file = create_file(path, Privacy::personal, O_WRONLY | O_EXCL);
  if (!file) return propagate(file);

  tl::expected<void, int> written;
  const auto append = [&](std::string_view bytes) { return written && (written = write_all(file->fd.get(), bytes)); };
  RecordingWriter writer(append, {.host = host}, period);
  history.play(writer);
  writer.finish({});
  if (written && fsync(file->fd.get()) != 0) written = tl::unexpected(errno);
  if (written) return fmt::format("saved {} as {}", count_of(history.end() - history.begin(), "sample"), path);
  unlink(path.c_str());
  return failure("cannot write {}: {}", path, errno_text(written.error()));
}

}  // namespace gpuvane::tui
