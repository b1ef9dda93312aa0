#pragma once

// Writes and reads recordings (.gpv files). format.h specifies the bytes.
//
// The format has three requirements:
// - A writer that is killed loses at most one second of frames.
// - Damage to the file loses only the frames in the damaged part.
// - A reader needs no lock and no seek, so that a file can be read from NFS or a pipe while it grows.
//
// A recording is therefore an append-only sequence of small chunks. Each chunk is a zstd frame with its own checksum,
// and its GPUs' numbers can be decoded without any other chunk. Names and a job's readings build on earlier chunks, and
// start afresh regularly in case a chunk is lost. container.h packs and finds the chunks, encoder.h and decoder.h
// convert between their payloads and frames, and format.h holds what those two must agree on.
//
// SQLite was rejected because its write-ahead log does not work on NFS, and Parquet because a file is unreadable until
// its footer is written.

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

  // `period` is the time between frames. The writer closes a chunk when waiting for the next frame would leave it
  // unwritten for too long. With `most_bytes`, it leaves out frames as size_cap.h describes.
  RecordingWriter(Append append, const RunStart& start, Duration period,
                  std::optional<std::uint64_t> most_bytes = std::nullopt);
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;
  ~RecordingWriter() override;

  // Makes what follows a part of the recording in `earlier`, whose writer was killed. Call it before the first frame.
  void continue_after(const ByteSource& earlier);

  // For a copy of a finished run, which nobody waits for: chunks are closed only when full, so they pack far better.
  void fill_chunks();

  void add(const Frame& frame) override;

  // Writes the frames that are waiting for their chunk to fill.
  void flush();

  void finish(const RunEnd& end);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// Give is_recording() this many bytes from the start of a file, or the whole file if it is shorter.
inline constexpr std::size_t kRecordingSniffBytes = 8192;

// Recognises a recording even if it is cut short or its first bytes are damaged.
bool is_recording(std::string_view first_bytes);

// Whether read_recording() would find anything. It reads no further than the first intact chunk.
bool has_intact_chunk(const ByteSource& source);

struct RecordedRun {
  RunStart start;
  RunEnd end;
  std::vector<std::string> warnings;
  bool is_damaged = false;
  bool lacks_end = false;  // the last warning then says so
};

// Gives `sink` the frames of every intact chunk, and fails if there are none. Errors and warnings do not name the file,
// so the caller must.
Result<RecordedRun> read_recording(const ByteSource& source, FrameSink& sink);

}  // namespace gpuvane
