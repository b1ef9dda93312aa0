#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/frame.h"
#include "model/run.h"
#include "recording/job_decoder.h"
#include "recording/rows.h"
#include "recording/texts.h"

namespace gpuvane::recording {

// Turns the payloads of chunks back into frames, and copes with any chunk being missing. It validates everything that
// it reads, because a crafted file can have correct checksums.
class Decoder {
 public:
  explicit Decoder(FrameSink& sink) : sink_(sink) {}

  // Fails only if the chunk is in a newer format or belongs to a second recording. A malformed chunk counts as lost.
  Result<> decode(std::string_view payload);

  const std::optional<RunStart>& start() const { return start_; }
  const std::optional<RunEnd>& end() const { return end_; }
  std::uint64_t frames() const { return frames_; }
  std::uint64_t lost_chunks() const { return lost_chunks_; }

 private:
  void read_record(Record kind, ByteReader body);
  void read_frame(ByteReader& body);
  RowReader read_row(std::size_t position, ByteReader& body);
  void read_gpu(RowReader row, DeviceSample& gpu);

  FrameSink& sink_;
  std::optional<RunStart> start_;
  std::optional<RunEnd> end_;
  std::uint64_t frames_ = 0;
  std::uint64_t lost_chunks_ = 0;
  std::int64_t next_chunk_ = 0;
  TextTable texts_;
  JobDecoder job_;
  Frame frame_;

  // The members below are reset for each chunk.
  std::vector<std::optional<Field>> fields_;  // empty for a field that only a newer gpuvane knows
  std::vector<Row> rows_;
  std::size_t row_entries_ = 0;
  std::optional<ByteReader> job_body_;         // waits for its frame, which has the time
  std::shared_ptr<const ProbeReports> probe_;  // waits for its frame, or for the run's end
};

}  // namespace gpuvane::recording
