#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file_creation.h"
#include "cli/command.h"
#include "report/formats.h"

namespace gpuvane {

// Where a report goes: stdout, stderr or a file. A file is opened before the work starts, so that a bad path is noticed
// at once, but it keeps its old content until there is something to replace that with.
class Output {
 public:
  explicit Output(int stream) : stream_(stream) {}

  // Without a path, or with "-", the output is stdout. Refuses to overwrite a recording or one of `inputs`.
  static Result<Output> open(const std::optional<std::string>& path, Privacy privacy,
                             std::span<const std::string> inputs = {});

  // Returns false if the reader has closed the pipe, which is not an error.
  Result<bool> write(std::string_view text);

  bool is_file() const { return !path_.empty(); }
  bool replaces_file() const { return is_file() && file_.fd && !file_.is_new; }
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

inline constexpr Option kOutputOption{"output", "FILE",
                                      "Write to this file instead of stdout; its extension picks the format", 'o'};

// The --format option of a command that writes these formats.
template <const auto& Formats>
Option format_option() {
  // An Option only points to its texts.
  static const std::string choices = join_format_names(Formats, "|");
  static const std::string help = fmt::format("The format to write (default: {})", format_name(Formats.front()));
  return {"format", choices, help};
}

// The format that --format names, or else the one that the extension of --output asks for, or else the default.
Result<OutputFormat> choose_format(const Arguments& arguments, FormatList allowed);

// The last part of a path, without its directory.
std::string file_name_of(const std::string& path);

}  // namespace gpuvane
