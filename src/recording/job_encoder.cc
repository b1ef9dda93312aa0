#include "recording/job_encoder.h"

#include <algorithm>
#include <utility>

namespace gpuvane::recording {
namespace {

// The units in which the kernel counts, coarsest first.
constexpr std::array kJobForms{NumberForm::whole,      NumberForm::hundredths, NumberForm::thousandths,
                               NumberForm::kib_of_mib, NumberForm::millionths, NumberForm::bytes_of_mib,
                               NumberForm::billionths};

}  // namespace

void JobEncoder::add(const std::shared_ptr<const JobSample>& job, RecordWriter& out) {
  const bool is_new = std::exchange(last_, job) != job;
  if (is_new) ++number_;
  std::string body;
  put_integer(body, number_);
  if (is_new || needs_whole_) {
    const bool is_whole = add_fields_of(*job) || needs_whole_;
    needs_whole_ = false;
    put_integer(body, is_whole ? 1 : 0);
    if (is_whole) {
      put_bytes(body, stored_names(job_fields_));
      put_bytes(body, stored_names(process_fields_));
      job_row_.clear();
      process_rows_.clear();
    }
    put_reading(*job, out, body);
  }
  out.put(Record::job, body);
}

void JobEncoder::forget() {
  needs_whole_ = true;
  stack_ids_.clear();
}

// Returns whether any field is new.
bool JobEncoder::add_fields_of(const JobSample& job) {
  const std::pair before(job_fields_, process_fields_);
  job_fields_ = job_fields_ | job.metrics.fields();
  for (const JobProcess& process : job.processes) process_fields_ = process_fields_ | process.metrics.fields();
  return before != std::pair(job_fields_, process_fields_);
}

void JobEncoder::put_reading(const JobSample& job, RecordWriter& out, std::string& body) {
  row_ = {std::ssize(job.processes), job.is_truncated ? 1 : 0, out.text_id(job.why_no_stacks),
          job.hang_after ? job.hang_after->count() : -1};
  push_metrics(job.metrics, job_fields_, job_row_);
  put_row(body, row_, job_row_);

  std::map<int, Row> rows;
  std::int64_t last_pid = 0;
  for (const JobProcess& process : job.processes) {
    Row& previous = rows[process.pid] = std::move(process_rows_[process.pid]);
    row_ = {static_cast<std::int64_t>(process.activity),
            process.stack ? stack_id(*process.stack, out) : kNoStack,
            process.parent,
            out.identity_id(process.identity),
            process.identity && process.identity->of_command ? 1 : 0,
            static_cast<std::int64_t>(process.role),
            process.rank ? 1 : 0,
            process.rank.value_or(0)};
    push_metrics(process.metrics, process_fields_, previous);
    put_integer(body, process.pid - std::exchange(last_pid, process.pid));
    put_row(body, row_, previous);
  }
  process_rows_ = std::move(rows);
}

void JobEncoder::push_metrics(const Metrics& metrics, const FieldSet& fields, const Row& previous) {
  for (const Field field : fields) {
    if (!metrics.fields().contains(field)) {
      row_.insert(row_.end(), {kAbsentTag, 0});
      continue;
    }
    // A counter keeps its form when it happens to reach a round number, or its difference would be as long as itself.
    const Value value = metrics[field];
    const std::int64_t last_tag = row_.size() < previous.size() ? previous[row_.size()] : 0;
    const std::array last_form{static_cast<NumberForm>(last_tag & ~kStatusMask)};
    if (is_exact_in(last_form[0], value.number().value_or(0))) {
      push_value(row_, value, last_form);
    } else {
      push_value(row_, value, kJobForms);
    }
  }
}

// Returns the id of the innermost frame, or 0 for a stack without frames.
std::int64_t JobEncoder::stack_id(const Stack& stack, RecordWriter& out) {
  std::int64_t caller = 0;
  for (std::size_t left = std::min(stack.size(), kMostStackFrames); left > 0; --left) {
    const StackFrame& frame = stack[left - 1];
    const std::array<std::int64_t, 4> key{caller, out.text_id(frame.file), frame.line, out.text_id(frame.function)};
    const auto [entry, is_new] = stack_ids_.try_emplace(key, last_stack_id_ + 1);
    if (is_new) {
      std::string body;
      put_integer(body, ++last_stack_id_);
      for (const std::int64_t part : key) put_integer(body, part);
      out.put(Record::stack_frame, body);
    }
    caller = entry->second;
  }
  return caller;
}

void put_job_outcome(std::string& body, const JobOutcome& outcome) {
  put_integer(body, outcome.was_ended_as_hung ? 1 : 0);
  put_bytes(body, outcome.last_error);
  put_bytes(body, stored_names(outcome.metrics.fields()));
  Row row;
  Row previous;
  for (const Field field : outcome.metrics.fields()) push_value(row, outcome.metrics[field], kJobForms);
  put_row(body, row, previous);
}

}  // namespace gpuvane::recording
