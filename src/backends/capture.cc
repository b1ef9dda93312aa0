#include "backends/capture.h"

#include <filesystem>

#include "base/file_creation.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// Removes KFD's unique and hive ids, which are serial numbers, and the DRM client's name, which a program can set
// freely.
std::string without_private_lines(const std::string& path, const std::string& content) {
  if (!path.ends_with("/properties") && path.find("/fdinfo/") == std::string::npos) return content;
  std::string kept;
  for (const std::string_view line : split(trim(content), '\n')) {
    const bool is_private =
        line.starts_with("unique_id") || line.starts_with("hive_id") || line.starts_with("drm-client-name");
    if (!is_private) kept += fmt::format("{}\n", line);
  }
  return kept;
}

// Gives each process a made-up status file. A replay needs such a file to look the process up, but must not reveal its
// real owner, name or arguments.
void add_anonymous_processes(ReadLog::Entries& entries, const Frame& frame) {
  for (const DeviceSample& gpu : frame.gpus) {
    for (const Process& process : gpu.processes) {
      if (!process.identity || gpu.device->driver == "nvidia") continue;
      entries[fmt::format("/proc/{}/status", process.pid)] = {ReadLog::Entry::Kind::file,
                                                              "Name:\tprocess\nPPid:\t1\nUid:\t65534\n"};
    }
  }
}

Result<> save_entry(const std::filesystem::path& destination, const ReadLog::Entry& entry) {
  using Kind = ReadLog::Entry::Kind;
  auto made = make_directories(entry.kind == Kind::folder ? destination : destination.parent_path(), Privacy::open);
  if (!made || entry.kind == Kind::folder) return made;
  if (entry.kind != Kind::link)
    return append_to_file(destination, Privacy::open, without_private_lines(destination, entry.content));
  std::error_code error;
  std::filesystem::create_symlink(entry.content, destination, error);
  if (error) return failure("cannot make {}: {}", printable(destination.string()), error.message());
  return {};
}

}  // namespace

Result<> prepare_capture(const std::string& folder) {
  if (const auto made = make_directories(folder, Privacy::open); !made)
    return bad_input("cannot save a capture: {}", made.error().message);
  std::error_code error;
  const bool is_empty = std::filesystem::is_empty(folder, error);
  if (error) return bad_input("cannot save a capture in '{}': {}", printable(folder), error.message());
  if (!is_empty) return bad_input("{} is not empty; name a new folder for the capture", printable(folder));
  return {};
}

Result<> save_capture(const std::string& folder, ReadLog::Entries entries, const Frame& frame) {
  add_anonymous_processes(entries, frame);
  for (const auto& [path, entry] : entries) {
    if (const auto saved = save_entry(folder + path, entry); !saved) return propagate(saved);
  }
  return {};
}

}  // namespace gpuvane
