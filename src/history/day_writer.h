#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/stats/energy.h"
#include "history/store.h"
#include "recording/recording.h"

namespace gpuvane::history {

struct DayWriterOptions {
  std::string host;
  std::string user;  // whose command lines are kept
  Duration interval{};
  std::uint64_t most_file_bytes = 0;
  std::function<void(const std::string& name)> on_new_file;
  std::function<void(std::string_view)> warn;  // once for each spell in which nothing can be written
};

// Writes live frames to the store. It starts a new file at each midnight in UTC, when a file is full, and after any
// break in observation: a pause, a sleep of the machine, a change of the date or a failed write. Where there was no
// break, one sample both ends the old file and begins the new one, so that no time falls between them.
class DayWriter final : public FrameSink {
 public:
  DayWriter(Store store, DayWriterOptions options);
  DayWriter(const DayWriter&) = delete;
  DayWriter& operator=(const DayWriter&) = delete;
  ~DayWriter() override { close(); }

  // The frame must have both of its times.
  void add(const Frame& live) override;

  void close();

 private:
  struct OpenFile {
    Fd fd;
    std::string path;
    WallTime first_time;
    Duration first_elapsed{};
    Duration length{};
    std::uint64_t bytes = 0;
    bool has_failed = false;
  };

  void hide_commands_of_others(DeviceSample& gpu) const;
  void estimate_missing_energy(DeviceSample& gpu);
  void open(const SamplePosition& now);
  void write(Frame& frame);
  bool append(std::string_view bytes);
  void complain(std::string_view problem);

  Store store_;
  DayWriterOptions options_;
  Timeline timeline_;
  std::map<int, EnergyMeter> meters_;  // by index, for the cards that have no counter
  OpenFile file_;
  std::optional<RecordingWriter> writer_;  // while a file is open
  bool has_complained_ = false;
};

}  // namespace gpuvane::history
