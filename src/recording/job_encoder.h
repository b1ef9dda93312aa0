#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "model/job.h"
#include "recording/rows.h"
#include "recording/texts.h"

namespace gpuvane::recording {

// Writes the readings of a job. At 1 Hz a chunk holds one frame, and whole readings of 64 processes would take over a
// gigabyte a week. So unlike a frame, a reading is stored as its difference from the one before it even across chunks.
class JobEncoder {
 public:
  // Call just before the record of the frame that has this job.
  void add(const std::shared_ptr<const JobSample>& job, RecordWriter& out);

  // Makes the next reading a whole one, which needs no earlier record. Call whenever the texts are forgotten.
  void forget();

 private:
  bool add_fields_of(const JobSample& job);
  void put_reading(const JobSample& job, RecordWriter& out, std::string& body);
  void push_metrics(const Metrics& metrics, const FieldSet& fields, const Row& previous);
  std::int64_t stack_id(const Stack& stack, RecordWriter& out);

  std::shared_ptr<const JobSample> last_;
  std::int64_t number_ = 0;  // of `last_`
  bool needs_whole_ = true;
  FieldSet job_fields_;
  FieldSet process_fields_;
  Row job_row_;
  std::map<int, Row> process_rows_;  // by pid
  Row row_;
  // Stacks form a tree, so that they share their outer frames. The key is the caller, file, line and function.
  std::map<std::array<std::int64_t, 4>, std::int64_t> stack_ids_;
  std::int64_t last_stack_id_ = 0;
};

// Appends to the body of a run's end.
void put_job_outcome(std::string& body, const JobOutcome& outcome);

}  // namespace gpuvane::recording
