#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/job.h"
#include "recording/rows.h"
#include "recording/texts.h"

namespace gpuvane::recording {

// Reads what JobEncoder wrote. After a lost reading there are none until the next whole one, and a stack that lacks any
// of its parts is left out, so that nothing is ever wrong.
class JobDecoder {
 public:
  void begin_chunk();
  void read_stack_frame(ByteReader& body);
  void forget_stacks();

  // Returns the reading, with its values stamped with `time`, or null. A repeated reading gives the same pointer.
  std::shared_ptr<const JobSample> read(ByteReader body, WallTime time, TextTable& texts);

 private:
  struct StoredFrame {
    std::int64_t caller;
    std::int64_t file;
    int line;
    std::int64_t function;
  };

  JobSample read_sample(ByteReader& body, WallTime time, TextTable& texts);
  JobProcess read_process(RowReader row, TextTable& texts);
  std::shared_ptr<const Stack> stack(std::int64_t id, TextTable& texts);

  std::shared_ptr<const JobSample> last_;  // null if the rows cannot be built on
  std::int64_t number_ = 0;                // of `last_`
  // A field that only a newer gpuvane knows is empty.
  std::vector<std::optional<Field>> job_fields_;
  std::vector<std::optional<Field>> process_fields_;
  Row job_row_;
  std::map<int, Row> process_rows_;  // by pid
  std::unordered_map<std::int64_t, StoredFrame> stack_frames_;
  std::unordered_map<std::int64_t, std::shared_ptr<const Stack>> stacks_;  // those that have been built
  std::size_t stack_bytes_ = 0;                                            // of `stacks_`
};

// Reads the rest of the body of a run's end.
JobOutcome read_job_outcome(ByteReader& body);

}  // namespace gpuvane::recording
