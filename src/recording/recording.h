#pragma once

// Recordings (.gpv). docs/stored-formats.md specifies the bytes.
//
// Constraints: a killed writer loses at most a second; damage costs only the chunks that it touches; a reader needs no
// lock and no seek, so that a file can be read from NFS or a pipe while it grows. Hence an append-only run of small
// chunks, each a zstd frame with its own checksum that can be decoded alone. SQLite was rejected because its WAL does
// not work on NFS, and Parquet because a file is unreadable until its footer is written.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "model/frame.h"
#include "model/run.h"

namespace gpuvane {

class RecordingWriter final : public FrameSink {
 public:
  // Appends bytes to the file, and says whether all of them got there. After a failure the writer carries on, in case
  // there is room again later.
  using Append = std::function<bool(std::string_view bytes)>;

  // `period` is the time between frames, by which the writer knows when a chunk can wait no longer.
  RecordingWriter(Append append, const RunStart& start, Duration period);
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;
  ~RecordingWriter() override;

  void add(const Frame& frame) override;

  // Writes the frames that are waiting for their chunk to fill.
  void flush();

  void finish(const RunEnd& end);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// How many of a file's first bytes is_recording() wants, if the file has them.
inline constexpr std::size_t kRecordingSniffBytes = 8192;

// True even if the file is cut short or its first bytes are damaged.
bool is_recording(std::string_view first_bytes);

struct RecordedRun {
  RunStart start;
  RunEnd end;
  std::vector<std::string> warnings;
};

// Gives `sink` the frames of every intact chunk. Fails if there are none. Messages do not name the file.
Result<RecordedRun> read_recording(const ByteSource& source, FrameSink& sink);

}  // namespace gpuvane
