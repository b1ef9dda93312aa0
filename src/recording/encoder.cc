#include "recording/encoder.h"

#include <bit>
#include <cmath>
#include <utility>

#include <fmt/ranges.h>

namespace gpuvane::recording {
namespace {

std::string join_parts(std::initializer_list<std::string_view> parts) {
  return fmt::to_string(fmt::join(parts.begin(), parts.end(), std::string_view(&kPartSeparator, 1)));
}

std::string as_text(const Device& device) {
  return join_parts({device.uuid, device.name, device.vendor, device.driver, device.driver_version, device.pci});
}

std::string as_text(const ProcessIdentity& who) {
  return join_parts({who.user, who.name, who.command, who.container, who.slurm_job});
}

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
  put_record(Record::run_start, body);
}

void Encoder::add(const Frame& frame) {
  // Fields are stored by name, so that the field table is free to change.
  FieldSet fields = fields_;
  for (const DeviceSample& gpu : frame.gpus) fields = fields | gpu.metrics.fields();
  if (std::exchange(fields_, fields) != fields) {
    std::string names;
    for (const Field field : fields) put_bytes(names, info(field).name);
    put_record(Record::field_names, names);
  }

  std::string body;
  row_ = {frame.time.value_or(WallTime()).time_since_epoch().count(), frame.elapsed.value_or(0s).count(),
          std::ssize(frame.gpus)};
  for (const Field field : kStoredHostFields) push(frame.host.metrics[field]);
  put_row(0, body);
  for (std::size_t i = 0; i < frame.gpus.size(); ++i) {
    flatten(frame.gpus[i]);
    put_row(i + 1, body);
  }
  put_marks(body, frame.marks);
  if (!frame.energy_readings.empty()) put_energy_readings(body, frame.energy_readings);
  put_record(Record::frame, body);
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
  put_record(Record::run_end, body);
}

void Encoder::forget_texts() {
  text_ids_.clear();
  object_ids_.clear();
  put_record(Record::forget_texts, "");
}

std::string Encoder::take_payload() {
  std::string payload;
  put_integer(payload, kFormatVersion);
  put_integer(payload, chunks_++);
  payload += records_;
  records_.clear();
  fields_ = {};
  previous_rows_.clear();
  return payload;
}

void Encoder::put_record(Record kind, std::string_view body) {
  put_integer(records_, static_cast<std::int64_t>(kind));
  put_bytes(records_, body);
}

// Writes a row as its difference from the same row of the previous frame, since most entries do not change. Each group
// of eight entries becomes one byte that marks the changed entries, followed by the amount of each change.
void Encoder::put_row(std::size_t position, std::string& body) {
  if (position >= previous_rows_.size()) previous_rows_.resize(position + 1);
  Row& previous = previous_rows_[position];
  previous.resize(row_.size());
  put_integer(body, std::ssize(row_));
  std::size_t mask_at = 0;
  for (std::size_t i = 0; i < row_.size(); ++i) {
    if (i % 8 == 0) {
      mask_at = body.size();
      body += '\0';
    }
    if (row_[i] == previous[i]) continue;
    body[mask_at] = static_cast<char>(body[mask_at] | 1 << i % 8);
    put_integer(body, wrapping_subtract(row_[i], previous[i]));
  }
  previous.swap(row_);
}

void Encoder::flatten(const DeviceSample& gpu) {
  row_ = {gpu.index(), object_id(gpu.device), static_cast<std::int64_t>(gpu.state), text_id(gpu.error),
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
    row_.insert(row_.end(),
                {text_id(instance.uuid), text_id(instance.profile), instance.gpu_instance, instance.compute_instance});
    for (const Field field : kStoredInstanceFields) push(instance.metrics[field]);
  }
  push_count(gpu.processes.size());
  for (const Process& process : gpu.processes) {
    row_.insert(row_.end(), {process.pid, object_id(process.identity),
                             process.identity && process.identity->of_command ? 1 : 0, text_id(process.instance)});
    for (const Field field : kStoredProcessFields) push(process.metrics[field]);
  }
  push_count(gpu.xids.size());
  row_.insert(row_.end(), gpu.xids.begin(), gpu.xids.end());
}

// Stores the value without any loss, so that a report made from the recording equals the live report.
void Encoder::push(Value value) {
  const double number = value.number().value_or(0);
  const auto status = static_cast<std::int64_t>(value.status());
  const bool is_small = std::abs(number) < 1e15;
  if (is_small && number == std::round(number)) {
    row_.insert(row_.end(), {status | NumberForm::whole, std::llround(number)});
  } else if (is_small && number == std::round(number * 1000) / 1000) {
    row_.insert(row_.end(), {status | NumberForm::thousandths, std::llround(number * 1000)});
  } else {
    row_.insert(row_.end(), {status | NumberForm::ieee754, std::bit_cast<std::int64_t>(number)});
  }
}

std::int64_t Encoder::text_id(const std::string& text) {
  if (text.empty()) return 0;
  const auto [entry, is_new] = text_ids_.try_emplace(text, last_text_id_ + 1);
  if (is_new) {
    std::string body;
    put_integer(body, ++last_text_id_);
    put_bytes(body, text);
    put_record(Record::text, body);
  }
  return entry->second;
}

template <typename Object>
std::int64_t Encoder::object_id(const std::shared_ptr<const Object>& object) {
  if (!object) return 0;
  const auto [entry, is_new] = object_ids_.try_emplace(object);
  if (is_new) entry->second = text_id(as_text(*object));
  return entry->second;
}

}  // namespace gpuvane::recording
