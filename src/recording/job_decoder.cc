#include "recording/job_decoder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "model/stored_limits.h"

namespace gpuvane::recording {
namespace {

constexpr std::int64_t kLongestJobRow = 512;
constexpr std::size_t kMostStoredFrames = std::size_t{1} << 18;

// A few bytes can name a stack of 256 long paths. No more stacks are built once they take the larger of these sizes,
// and a chunk that finds the smaller one exceeded starts afresh.
constexpr std::size_t kMostStackBytes = std::size_t{64} << 20;
constexpr std::size_t kKeptStackBytes = std::size_t{4} << 20;

std::vector<std::optional<Field>> read_field_names(ByteReader& body) {
  std::vector<std::optional<Field>> fields;
  for (ByteReader names(body.bytes()); !names.done();) {
    if (std::ssize(fields) == kLongestJobRow) throw Malformed();
    const auto found = std::ranges::find(kFieldTable, names.bytes(), &FieldInfo::name);
    fields.emplace_back();
    if (found != kFieldTable.end()) fields.back() = static_cast<Field>(found - kFieldTable.begin());
  }
  return fields;
}

RowReader read_job_row(ByteReader& body, Row& row, WallTime time) {
  read_row_changes(body, within(body.integer(), 0, kLongestJobRow), row);
  RowReader reader(row);
  reader.time = time;
  return reader;
}

Metrics read_metrics(RowReader& row, const std::vector<std::optional<Field>>& fields) {
  Metrics metrics;
  for (const auto& field : fields) {
    const auto value = row.value_if_present();
    if (field && value) metrics.set(*field, *value);
  }
  return metrics;
}

// A code that only a newer gpuvane knows reads as the first one, which says nothing.
template <typename Enum>
Enum code_if_known(std::int64_t code, Enum last) {
  return static_cast<Enum>(code >= 0 && code <= static_cast<std::int64_t>(last) ? code : 0);
}

}  // namespace

void JobDecoder::begin_chunk() {
  if (stack_bytes_ <= kKeptStackBytes) return;
  stacks_.clear();
  stack_bytes_ = 0;
}

void JobDecoder::read_stack_frame(ByteReader& body) {
  const std::int64_t id = body.integer();
  const StoredFrame frame{
      body.integer(), body.integer(),
      static_cast<int>(within(body.integer(), std::numeric_limits<int>::min(), std::numeric_limits<int>::max())),
      body.integer()};
  if (stack_frames_.size() < kMostStoredFrames) stack_frames_[id] = frame;
}

void JobDecoder::forget_stacks() {
  stack_frames_.clear();
  stacks_.clear();
  stack_bytes_ = 0;
}

std::shared_ptr<const JobSample> JobDecoder::read(ByteReader body, WallTime time, TextTable& texts) {
  const std::int64_t number = within(body.integer(), 1, kLargestCount);
  if (body.done()) return number == number_ ? last_ : nullptr;

  // If the body turns out to be malformed, this leaves nothing to build on.
  const auto before = std::exchange(last_, nullptr);
  const std::int64_t number_before = std::exchange(number_, number);
  if (body.integer() != 0) {
    job_fields_ = read_field_names(body);
    process_fields_ = read_field_names(body);
    job_row_.clear();
    process_rows_.clear();
  } else if (!before || number != number_before + 1) {
    return nullptr;
  }
  JobSample job = read_sample(body, time, texts);
  last_ = before && number == number_before ? before : std::make_shared<const JobSample>(job);
  return last_;
}

JobSample JobDecoder::read_sample(ByteReader& body, WallTime time, TextTable& texts) {
  JobSample job;
  RowReader row = read_job_row(body, job_row_, time);
  const std::size_t count = within(row.integer(), 0, kMaxJobProcesses);
  job.is_truncated = row.integer() != 0;
  job.why_no_stacks = texts.plain(row.integer(), kLongestJobText);
  if (const std::int64_t wait = row.integer(); wait >= 0) job.hang_after = std::min(Duration(wait), kLongestRun);
  job.metrics = read_metrics(row, job_fields_);

  std::map<int, Row> rows;
  job.processes.reserve(count);
  for (int pid = 0; job.processes.size() < count;) {
    pid += static_cast<int>(within(body.integer(), rows.empty() ? 0 : 1, std::numeric_limits<int>::max() - pid));
    Row& previous = rows[pid];
    if (const auto known = process_rows_.find(pid); known != process_rows_.end()) previous.swap(known->second);
    job.processes.push_back(read_process(read_job_row(body, previous, time), texts));
    job.processes.back().pid = pid;
  }
  process_rows_ = std::move(rows);
  return job;
}

JobProcess JobDecoder::read_process(RowReader row, TextTable& texts) {
  JobProcess process;
  process.activity = code_if_known(row.integer(), Activity::waiting);
  process.stack = stack(row.integer(), texts);
  process.parent = row.small();
  const std::int64_t identity_id = row.integer();
  process.identity = texts.identity(identity_id, row.integer() != 0);
  if (!process.identity) process.identity = std::make_shared<const ProcessIdentity>();
  process.role = code_if_known(row.integer(), ProcessRole::launcher);
  const bool has_rank = row.integer() != 0;
  if (const int rank = row.small(); has_rank) process.rank = rank;
  process.metrics = read_metrics(row, process_fields_);
  return process;
}

std::shared_ptr<const Stack> JobDecoder::stack(std::int64_t id, TextTable& texts) {
  if (id == kNoStack) return nullptr;
  if (const auto built = stacks_.find(id); built != stacks_.end()) return built->second;
  if (stack_bytes_ > kMostStackBytes) return nullptr;

  std::shared_ptr<const Stack>& built = stacks_[id];
  stack_bytes_ += sizeof(StackFrame);
  Stack frames;
  for (std::int64_t next = id; next != 0 && frames.size() < kMostStackFrames;) {
    const auto found = stack_frames_.find(next);
    if (found == stack_frames_.end()) return nullptr;
    const StoredFrame& frame = found->second;
    auto file = texts.code_name(frame.file);
    auto function = texts.code_name(frame.function);
    if (!file || !function) return nullptr;
    frames.push_back({std::move(*file), frame.line, std::move(*function)});
    stack_bytes_ += sizeof(StackFrame) + frames.back().file.size() + frames.back().function.size();
    next = frame.caller;
  }
  built = std::make_shared<const Stack>(std::move(frames));
  return built;
}

JobOutcome read_job_outcome(ByteReader& body) {
  JobOutcome outcome;
  if (body.done()) return outcome;
  outcome.was_ended_as_hung = body.integer() != 0;
  outcome.last_error = printable(body.bytes().substr(0, kLongestJobText));
  const auto fields = read_field_names(body);
  Row entries;
  RowReader row = read_job_row(body, entries, WallTime());
  outcome.metrics = read_metrics(row, fields);
  return outcome;
}

}  // namespace gpuvane::recording
