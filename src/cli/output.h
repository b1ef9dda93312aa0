#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file_creation.h"
#include "cli/command.h"

namespace gpuvane {

// Where a report goes: one of our streams, or a file. A file is tried early, so that a bad path costs no work, and
// keeps what it holds until there is something to replace it with.
class Output {
 public:
  explicit Output(int stream) : stream_(stream) {}

  // No path, or "-", is stdout. Refuses to overwrite a recording or one of `inputs`.
  static Result<Output> open(const std::optional<std::string>& path, Privacy privacy,
                             std::span<const std::string> inputs = {});

  // False if the reader has gone, which is no error.
  Result<bool> write(std::string_view text);

  bool is_file() const { return !path_.empty(); }
  bool shares_stdout() const;

 private:
  int descriptor() const { return is_file() ? file_.fd.get() : stream_; }
  std::string name() const;

  int stream_;
  CreatedFile file_;
  Privacy privacy_ = Privacy::personal;
  std::string path_;
  bool has_written_ = false;
};

inline constexpr Option kOutputOption{"output", "FILE", "Write there instead of stdout; its extension picks the format",
                                      'o'};

// Without its directory.
std::string file_name_of(const std::string& path);

// In lower case and without the dot; empty if there is none.
std::string extension_of(const std::optional<std::string>& path);

}  // namespace gpuvane
