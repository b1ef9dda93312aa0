#include "recording/encoder.h"

#include <bit>
#include <utility>

#include "recording/probe_records.h"

namespace gpuvane::recording {
namespace {

constexpr std::array kFrameForms{NumberForm::whole, NumberForm::thousandths};

void put_marks(std::string& body, const std::vector<Mark>& marks) {
  put_integer(body, std::ssize(marks));
  for (const Mark& mark : marks) {
    put_bytes(body, mark.name);
    put_integer(body, mark.elapsed.count());
  }
}

void put_energy_readings(std::string& body, const std::vector<EnergyReading>& readings) {
  put_integer(body, std::ssize(readings));
  for (const EnergyReading& reading : readings) {
    put_integer(body, reading.elapsed.count());
    put_integer(body, reading.gpu);
    put_integer(body, std::bit_cast<std::int64_t>(reading.joules));
  }
}

}  // namespace

void Encoder::add(const RunStart& start) {
  std::string body;
  put_bytes(body, start.host);
  put_bytes(body, start.command);
  put_integer(body, std::ssize(start.expected_gpus));
  for (const int index : start.expected_gpus) put_integer(body, index);
  out_.put(Record::run_start, body);
}

void Encoder::add(const Frame& frame) {
  FieldSet fields = fields_;
  for (const DeviceSample& gpu : frame.gpus) fields = fields | gpu.metrics.fields();
  if (std::exchange(fields_, fields) != fields) out_.put(Record::field_names, stored_names(fields));

  std::string body;
  row_ = {frame.time.value_or(WallTime()).time_since_epoch().count(), frame.elapsed.value_or(0s).count(),
          std::ssize(frame.gpus)};
  for (const Field field : kStoredHostFields) push(frame.host.metrics[field]);
  put_row_at(0, body);
  for (std::size_t i = 0; i < frame.gpus.size(); ++i) {
    flatten(frame.gpus[i]);
    put_row_at(i + 1, body);
  }
  put_marks(body, frame.marks);
  if (!frame.energy_readings.empty()) put_energy_readings(body, frame.energy_readings);
  if (frame.job) job_.add(frame.job, out_);
  if (frame.probe) out_.put(Record::probe, encode_probe_reports(*frame.probe, out_));
  out_.put(Record::frame, body);
}

void Encoder::add(const RunEnd& end) {
  std::string body;
  put_integer(body, end.exit ? end.exit->status : -1);
  put_integer(body, end.exit ? end.exit->run_time.count() : 0);
  put_integer(body, static_cast<std::int64_t>(end.missed_ticks));
  put_integer(body, end.elapsed ? end.elapsed->count() : -1);
  put_marks(body, end.marks);
  put_energy_readings(body, end.energy_readings);
  put_integer(body, end.ends_with_command ? 1 : 0);
  put_job_outcome(body, end.job);
  if (end.job.probe) out_.put(Record::probe, encode_probe_reports(*end.job.probe, out_));
  out_.put(Record::run_end, body);
}

void Encoder::forget_texts() {
  out_.forget_texts();
  job_.forget();
}

void Encoder::continue_after(std::string_view payload) {
  try {
    ByteReader reader(payload);
    reader.integer();  // the version
    chunks_ = within(reader.integer(), 0, kLargestCount) + 1;
  } catch (const Malformed&) {
    return;  // a reader skips this chunk too
  }
}

std::string Encoder::take_payload() {
  std::string payload;
  put_integer(payload, kFormatVersion);
  put_integer(payload, chunks_++);
  payload += out_.records();
  out_.clear_records();
  fields_ = {};
  previous_rows_.clear();
  return payload;
}

void Encoder::put_row_at(std::size_t position, std::string& body) {
  if (position >= previous_rows_.size()) previous_rows_.resize(position + 1);
  put_row(body, row_, previous_rows_[position]);
}

void Encoder::flatten(const DeviceSample& gpu) {
  row_ = {gpu.index(), out_.device_id(gpu.device), static_cast<std::int64_t>(gpu.state), out_.text_id(gpu.error),
          static_cast<std::int64_t>(gpu.process_status)};
  for (const Field field : fields_) {
    if (gpu.metrics.fields().contains(field)) {
      push(gpu.metrics[field]);
    } else {
      row_.insert(row_.end(), {kAbsentTag, 0});
    }
  }
  push_count(gpu.instances.size());
  for (const Instance& instance : gpu.instances) {
    row_.insert(row_.end(), {out_.text_id(instance.uuid), out_.text_id(instance.profile), instance.gpu_instance,
                             instance.compute_instance});
    for (const Field field : kStoredInstanceFields) push(instance.metrics[field]);
  }
  push_count(gpu.processes.size());
  for (const Process& process : gpu.processes) {
    row_.insert(row_.end(), {process.pid, out_.identity_id(process.identity),
                             process.identity && process.identity->of_command ? 1 : 0, out_.text_id(process.instance)});
    for (const Field field : kStoredProcessFields) push(process.metrics[field]);
  }
  push_count(gpu.xids.size());
  row_.insert(row_.end(), gpu.xids.begin(), gpu.xids.end());
}

void Encoder::push(Value value) { push_value(row_, value, kFrameForms); }

}  // namespace gpuvane::recording
