#include "launch/sweep/setup/job_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "base/text_decoder.h"
#include "launch/sweep/plan/plan.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLargestJobFile = std::size_t{1} << 30;

// Follows a file of commands as it is read, so that one without an end is refused early. It passes over zero bytes, and
// so counts nearly the same in UTF-16. parse_shell_lines() applies the exact limits.
class JobFileLimits {
 public:
  Result<> add(std::string_view bytes) {
    for (const char c : bytes) {
      if (c == '\n') {
        has_text_ = false;
        line_bytes_ = 0;
      } else if (++line_bytes_ > kLongestLine) {
        return bad_input("a line of the file is past the system's limit of 128 KiB");
      } else if (c != '\0' && !is_space(c) && !std::exchange(has_text_, true) && c != '#') {
        ++commands_;
      }
    }
    // A byte order mark makes a comment in the first line count.
    return commands_ > kMaxJobs + 1 ? too_many_jobs() : Result<>();
  }

 private:
  static constexpr std::size_t kLongestLine = std::size_t{16} << 20;

  std::size_t commands_ = 0;
  std::size_t line_bytes_ = 0;
  bool has_text_ = false;
};

// Unlike read_file(), this takes pipes too.
Result<std::string> read_job_file(const std::string& path) {
  const auto file = path == "-" ? Result<Fd>() : open_file(path, O_RDONLY);
  if (!file) return propagate(file);
  std::string text;
  std::array<char, 65'536> buffer;
  JobFileLimits limits;
  for (;;) {
    const auto count = read_some(*file ? file->get() : STDIN_FILENO, buffer);
    if (!count) return bad_input("cannot read {}: {}", printable(path), errno_text(count.error()));
    const std::string_view piece(buffer.data(), *count);
    text += piece;
    // No text, even in UTF-16, has four zero bytes in a row. It is refused later, and /dev/zero has no end.
    if (piece.empty() || piece.find(std::string_view("\0\0\0\0", 4)) != std::string_view::npos) return text;
    if (const auto within = limits.add(piece); !within) return propagate(within);
    if (text.size() > kLargestJobFile) return bad_input("{} is past the limit of 1 GiB", printable(path));
  }
}

}  // namespace

Result<std::vector<std::string>> read_shell_lines(const std::string& path) {
  const auto text = read_job_file(path);
  if (!text) return propagate(text);
  auto lines = decode_text(*text).and_then(parse_shell_lines);
  if (!lines) return bad_input("{}: {}", path == "-" ? "stdin" : printable(path), lines.error().message);
  return lines;
}

}  // namespace gpuvane
