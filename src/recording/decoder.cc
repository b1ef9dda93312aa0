#include "recording/decoder.h"

#include <bit>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "model/stored_limits.h"
#include "recording/probe_records.h"

namespace gpuvane::recording {
namespace {

constexpr std::int64_t kLongestRow = 16 * kMaxProcesses;
constexpr std::size_t kMostRowEntries = 2 * kLongestRow;  // of all GPUs together
constexpr std::int64_t kMostMarks = 65'536;

// Texts are cut to these lengths, because each of 65,536 processes can refer to the same text and get its own copy.
constexpr std::size_t kLongestName = 1024;
constexpr std::size_t kLongestInstanceId = 128;

Duration as_duration(std::int64_t microseconds) { return Duration(within(microseconds, 0, kLongestRun.count())); }

// Negative times are valid. A machine without a clock starts at midnight in 1970, local time, which east of Greenwich
// is before the epoch.
WallTime as_time(std::int64_t microseconds) {
  return WallTime(Duration(within(microseconds, -kLongestRun.count(), kLongestRun.count())));
}

std::vector<Mark> read_marks(ByteReader& body) {
  std::vector<Mark> marks;
  for (auto left = within(body.integer(), 0, kMostMarks); left > 0; --left) {
    marks.push_back({printable(body.bytes().substr(0, kLongestName)), as_duration(body.integer())});
  }
  return marks;
}

std::vector<EnergyReading> read_energy_readings(ByteReader& body) {
  std::vector<EnergyReading> readings;
  for (auto left = body.done() ? 0 : within(body.integer(), 0, kMostEnergyReadings); left > 0; --left) {
    readings.push_back({as_duration(body.integer()), static_cast<int>(within(body.integer(), 0, kMaxDevices - 1)),
                        std::bit_cast<double>(body.integer())});
    if (!(std::abs(readings.back().joules) <= 0x1p64)) throw Malformed();
  }
  return readings;
}

RunStart read_start(ByteReader& body) {
  RunStart start{.host = printable(body.bytes()), .command = printable(body.bytes())};
  for (auto left = within(body.integer(), 0, kMaxDevices); left > 0; --left) {
    start.expected_gpus.push_back(static_cast<int>(within(body.integer(), 0, kMaxDevices - 1)));
  }
  return start;
}

RunEnd read_end(ByteReader& body) {
  RunEnd end;
  const CommandExit exit{static_cast<int>(within(body.integer(), -1, 255)), as_duration(body.integer())};
  if (exit.status >= 0) end.exit = exit;
  end.missed_ticks = within(body.integer(), 0, kLargestCount);
  if (const std::int64_t elapsed = body.integer(); elapsed >= 0) end.elapsed = as_duration(elapsed);
  end.marks = read_marks(body);
  end.energy_readings = read_energy_readings(body);
  end.ends_with_command = !body.done() && body.integer() != 0;
  end.job = read_job_outcome(body);
  return end;
}

}  // namespace

Result<> Decoder::decode(std::string_view payload) {
  fields_.clear();
  rows_.clear();
  row_entries_ = 0;
  job_body_.reset();
  probe_.reset();
  job_.begin_chunk();
  try {
    ByteReader reader(payload);
    if (const std::int64_t version = within(reader.integer(), 1, 1000); version > kFormatVersion) {
      return bad_input("it is in recording format {}, and this gpuvane reads up to {}; use a newer one", version,
                       kFormatVersion);
    }
    const std::int64_t number = within(reader.integer(), 0, kLargestCount);
    if (number < next_chunk_) return bad_input("it holds more than one recording; give them as separate files");
    lost_chunks_ += number - next_chunk_;
    next_chunk_ = number + 1;
    while (!reader.done()) {
      const auto kind = static_cast<Record>(within(reader.integer(), 0, 255));
      read_record(kind, ByteReader(reader.bytes()));
    }
  } catch (const Malformed&) {
    ++lost_chunks_;
  }
  return {};
}

// Records of an unknown kind are skipped, and so are extra bytes at the end of a record. A newer gpuvane may write
// both.
void Decoder::read_record(Record kind, ByteReader body) {
  switch (kind) {
    case Record::forget_texts:
      texts_.forget();
      job_.forget_stacks();
      break;
    case Record::text:
      texts_.read(body);
      break;
    case Record::field_names:
      for (fields_.clear(); !body.done() && std::ssize(fields_) < kLongestRow;)
        fields_.push_back(find_field(body.bytes()));
      break;
    case Record::run_start:
      start_ = read_start(body);
      break;
    case Record::frame:
      end_.reset();  // the run was taken up again
      read_frame(body);
      break;
    case Record::run_end:
      end_ = read_end(body);
      end_->job.probe = std::exchange(probe_, nullptr);
      break;
    case Record::stack_frame:
      job_.read_stack_frame(body);
      break;
    case Record::job:
      job_body_ = body;
      break;
    case Record::probe:
      probe_ = read_probe_reports(body, texts_);
      break;
  }
}

void Decoder::read_frame(ByteReader& body) {
  RowReader row = read_row(0, body);
  row.time = as_time(row.integer());
  frame_.time = row.time;
  frame_.elapsed = std::max(as_duration(row.integer()), frame_.elapsed.value_or(0s));
  frame_.gpus.resize(within(row.integer(), 0, kMaxDevices));
  if (start_) frame_.host.name = start_->host;
  for (const Field field : kStoredHostFields) frame_.host.metrics.set(field, row.value());
  for (std::size_t i = 0; i < frame_.gpus.size(); ++i) {
    read_gpu(read_row(i + 1, body), frame_.gpus[i]);
    if (i > 0 && frame_.gpus[i].index() <= frame_.gpus[i - 1].index()) throw Malformed();
  }
  frame_.marks = read_marks(body);
  frame_.energy_readings = read_energy_readings(body);
  const auto job_body = std::exchange(job_body_, std::nullopt);
  frame_.job = job_body ? job_.read(*job_body, *frame_.time, texts_) : nullptr;
  frame_.probe = std::exchange(probe_, nullptr);
  ++frames_;
  sink_.add(frame_);
}

RowReader Decoder::read_row(std::size_t position, ByteReader& body) {
  if (position >= rows_.size()) rows_.resize(position + 1);
  Row& row = rows_[position];
  const std::size_t length = within(body.integer(), 0, kLongestRow);
  row_entries_ = row_entries_ - row.size() + length;
  if (row_entries_ > kMostRowEntries) throw Malformed();
  read_row_changes(body, length, row);
  return RowReader(row);
}

void Decoder::read_gpu(RowReader row, DeviceSample& gpu) {
  row.time = *frame_.time;
  const auto index = static_cast<int>(within(row.integer(), 0, kMaxDevices - 1));
  gpu.device = texts_.device(index, row.integer());
  gpu.state = row.code(DeviceState::lost);
  gpu.error = texts_.plain(row.integer(), kLongestName);
  gpu.process_status = row.code(Status::error);
  gpu.metrics.clear();
  for (const auto& field : fields_) {
    const auto value = row.value_if_present();
    if (field && value) gpu.metrics.set(*field, *value);
  }
  resize_and_shrink(gpu.instances, row.count(kMaxInstances));
  for (Instance& instance : gpu.instances) {
    instance.uuid = texts_.plain(row.integer(), kLongestInstanceId);
    instance.profile = texts_.plain(row.integer(), kLongestInstanceId);
    instance.gpu_instance = row.small();
    instance.compute_instance = row.small();
    for (const Field field : kStoredInstanceFields) instance.metrics.set(field, row.value());
  }
  resize_and_shrink(gpu.processes, row.count(kMaxProcesses));
  for (Process& process : gpu.processes) {
    process.pid = row.small();
    const std::int64_t identity_id = row.integer();
    process.identity = texts_.identity(identity_id, row.integer() != 0);
    process.instance = texts_.plain(row.integer(), kLongestInstanceId);
    for (const Field field : kStoredProcessFields) process.metrics.set(field, row.value());
  }
  resize_and_shrink(gpu.xids, row.count(kMaxProcesses));
  for (int& xid : gpu.xids) xid = row.small();
}

}  // namespace gpuvane::recording
