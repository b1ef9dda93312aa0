#pragma once

// A detached monitor keeps a recording among its files, so that `gpuvane report` can give its figures while it runs.

#include <cstdint>
#include <optional>
#include <string>

#include "monitor/registry.h"
#include "monitor/settings.h"
#include "recording/recording.h"

namespace gpuvane {

// If the user asked for a recording, this is only a link to that one. Otherwise nobody asked for it, so it must cost
// them nothing: when it grows too large or the disk fills, it is removed without a word.
class OwnRecording {
 public:
  OwnRecording(const MonitorEntry& entry, const MonitorSettings& settings);

  void add(const Frame& frame);
  void finish(const RunEnd& end);

 private:
  bool append(std::string_view bytes);

  std::string path_;
  Fd file_;
  std::uint64_t size_ = 0;
  std::optional<RecordingWriter> writer_;
};

// The path of a detached monitor's recording. The monitor is found as by find_monitor().
Result<std::string> find_recording_of_monitor(const std::optional<std::string>& name);

}  // namespace gpuvane
