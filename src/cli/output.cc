#include "cli/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"
#include "recording/recording.h"

namespace gpuvane {
namespace {

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> id_of(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 ? std::optional(FileId(file.st_dev, file.st_ino)) : std::nullopt;
}

std::optional<FileId> id_of_regular_file(const std::string& path) {
  struct stat file{};
  const bool found = (path == "-" ? fstat(STDIN_FILENO, &file) : stat(path.c_str(), &file)) == 0;
  return found && S_ISREG(file.st_mode) ? std::optional(FileId(file.st_dev, file.st_ino)) : std::nullopt;
}

Result<> check_replaceable(const std::string& path, std::span<const std::string> inputs) {
  const auto id = id_of_regular_file(path);
  if (!id) return {};
  if (std::ranges::any_of(inputs, [&](const std::string& input) { return id_of_regular_file(input) == id; })) {
    return bad_input("{} is also an input; write to another file", printable(path));
  }
  if (is_recording(read_file(path, kRecordingSniffBytes).value_or(""))) {
    return bad_input("{} is a recording, which a report would destroy; write to another file", printable(path));
  }
  return {};
}

// The part that extends the file is written first. If the disk has no room for it, the old content is still whole.
Result<bool> overwrite(int file, std::string_view text, std::string_view name) {
  const off_t old_size = lseek(file, 0, SEEK_END);
  if (old_size < 0 || ftruncate(file, old_size) != 0) return write_output(file, text, name);  // a pipe or a device
  const std::string_view head = text.substr(0, old_size);
  auto written = deliver_output(file, text.substr(head.size()), name);
  std::ignore = ftruncate(file, written ? std::ssize(text) : old_size);
  if (!written || head.empty()) return written;
  lseek(file, 0, SEEK_SET);
  written = deliver_output(file, head, name);
  lseek(file, 0, SEEK_END);
  return written;
}

}  // namespace

Result<Output> Output::open(const std::optional<std::string>& path, Privacy privacy,
                            std::span<const std::string> inputs) {
  if (!path || path == "-") return Output(STDOUT_FILENO);
  if (const auto allowed = check_replaceable(*path, inputs); !allowed) return propagate(allowed);
  auto file = create_file(*path, privacy);
  if (!file) return propagate(file);
  // If the path is /dev/stdout, or the file that it is redirected to, the report must be added to what is there.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (id_of(file->fd.get()) == id_of(stream)) return Output(stream);
  }
  Output output(-1);
  output.path_ = *path;
  output.privacy_ = privacy;
  if (file->is_new) {
    remove_new_file(*path);  // so that a failure leaves no empty file
  } else {
    output.file_ = std::move(*file);
  }
  return output;
}

Result<bool> Output::write(std::string_view text) {
  if (std::exchange(has_written_, true)) return write_output(descriptor(), text, name());
  if (!is_file()) return deliver_output(stream_, text);
  if (!file_.fd) {
    auto created = create_file(path_, privacy_);
    if (!created) return propagate(created);
    file_ = std::move(*created);
  }
  auto written = overwrite(file_.fd.get(), text, name());
  if (!written && file_.is_new) remove_new_file(path_);
  return written;
}

std::string Output::name() const { return is_file() ? printable(path_) : "the output"; }

bool Output::shares_stdout() const { return id_of(descriptor()) == id_of(STDOUT_FILENO); }

Result<OutputFormat> choose_format(const Arguments& arguments, FormatList allowed) {
  std::optional<OutputFormat> named;
  OptionReader options(arguments);
  options.read("format", named, [&](std::string_view name) { return parse_format(name, allowed); });
  if (!options.result()) return propagate(options.result());
  const std::string path = arguments.text("output").value_or("");
  auto by_name = format_for_path(path, allowed);
  // The name of a file on the command line says more than a format in the configuration.
  const bool name_decides =
      by_name && names_a_report(path) && arguments.was_given("output") && !arguments.was_given("format");
  return named && !name_decides ? *named : by_name;
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace gpuvane
