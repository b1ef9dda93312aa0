#pragma once

#include <string>
#include <vector>

#include "model/frame.h"
#include "model/run.h"
#include "recording/job_encoder.h"
#include "recording/rows.h"
#include "recording/texts.h"

namespace gpuvane::recording {

// Turns frames into the payloads of chunks.
class Encoder {
 public:
  void add(const RunStart& start);
  void add(const Frame& frame);
  void add(const RunEnd& end);

  // Texts, stacks and a job's readings normally build on earlier chunks. After this call, no later record does.
  void forget_texts();

  // Numbers the next chunk so that it follows this one, of another encoder.
  void continue_after(std::string_view payload);

  std::size_t size() const { return out_.records().size(); }

  // Returns the records added since the last call, as the payload of one chunk.
  std::string take_payload();

 private:
  void put_row_at(std::size_t position, std::string& body);
  void flatten(const DeviceSample& gpu);
  void push(Value value);
  void push_count(std::size_t count) { row_.push_back(static_cast<std::int64_t>(count)); }

  std::int64_t chunks_ = 0;
  RecordWriter out_;
  JobEncoder job_;

  // The members below belong to the chunk that is being built.
  FieldSet fields_;
  std::vector<Row> previous_rows_;
  Row row_;
};

}  // namespace gpuvane::recording
