#include "recording/decoder.h"

#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "base/text.h"
#include "model/stored_limits.h"

namespace gpuvane::recording {
namespace {

constexpr std::int64_t kLargestCount = std::int64_t{1} << 52;  // leaves room for sums
constexpr std::int64_t kLongestRow = 16 * kMaxProcesses;
constexpr std::size_t kMostRowEntries = 2 * kLongestRow;  // of all GPUs together
constexpr std::int64_t kMostMarks = 65'536;
constexpr std::size_t kMostTextBytes = std::size_t{16} << 20;
constexpr std::int64_t kLargestInt = std::numeric_limits<int>::max();

// Texts are cut to these lengths, because each of 65,536 processes can refer to the same text and get its own copy.
constexpr std::size_t kLongestName = 1024;
constexpr std::size_t kLongestInstanceId = 128;
constexpr std::size_t kLongestParts = 16'384;  // a command line of 4 KiB triples if none of it is UTF-8

std::int64_t within(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) throw Malformed();
  return value;
}

Duration as_duration(std::int64_t microseconds) { return Duration(within(microseconds, 0, kLongestRun.count())); }

// Negative times are valid. A machine without a clock starts at midnight in 1970, local time, which east of Greenwich
// is before the epoch.
WallTime as_time(std::int64_t microseconds) {
  return WallTime(Duration(within(microseconds, -kLongestRun.count(), kLongestRun.count())));
}

// Resizes a list and frees its spare capacity if it has shrunk a lot. Otherwise every GPU's list could keep the memory
// of the longest list that it ever held.
template <typename Item>
void resize_and_shrink(std::vector<Item>& list, std::size_t size) {
  list.resize(size);
  if (list.capacity() > 4 * size + 64) list.shrink_to_fit();
}

// Splits a text into exactly `count` parts. Further parts, which a newer gpuvane may have added, are ignored.
std::vector<std::string> split_parts(std::string_view text, std::size_t count) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, kPartSeparator)) parts.push_back(printable(part));
  parts.resize(count);
  return parts;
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
  return end;
}

}  // namespace

class Decoder::RowReader {
 public:
  explicit RowReader(const Row& row) : rest_(row) {}

  std::int64_t integer() {
    if (rest_.empty()) throw Malformed();
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  int small(std::int64_t most = kLargestInt) { return static_cast<int>(within(integer(), -kLargestInt - 1, most)); }
  std::size_t count(std::size_t most) {
    return within(integer(), 0, static_cast<std::int64_t>(std::min(rest_.size(), most)));
  }

  template <typename Enum>
  Enum code(Enum last) {
    return static_cast<Enum>(within(integer(), 0, static_cast<std::int64_t>(last)));
  }

  std::optional<Value> value_if_present() {
    const std::int64_t tag = integer();
    const std::int64_t stored = integer();
    if (tag == kAbsentTag) return std::nullopt;
    const auto status = static_cast<Status>(within(tag & kStatusMask, 0, static_cast<std::int64_t>(Status::error)));
    if (!has_number(status)) return Value::unknown(status).at(time);
    auto number = static_cast<double>(stored);
    if ((tag & ~kStatusMask) == NumberForm::thousandths) number /= 1000;
    if ((tag & ~kStatusMask) == NumberForm::ieee754) number = std::bit_cast<double>(stored);
    if (!(std::abs(number) <= 0x1p64)) throw Malformed();
    return Value::known(number, status).at(time);
  }

  Value value() { return value_if_present().value_or(Value()); }

  WallTime time;  // the timestamp that each value gets

 private:
  std::span<const std::int64_t> rest_;
};

Result<> Decoder::decode(std::string_view payload) {
  fields_.clear();
  rows_.clear();
  row_entries_ = 0;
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
      texts_.clear();
      text_bytes_ = 0;
      break;
    case Record::text:
      read_text(body);
      break;
    case Record::field_names:
      for (fields_.clear(); !body.done() && std::ssize(fields_) < kLongestRow;)
        fields_.push_back(find_field(body.bytes()));
      break;
    case Record::run_start:
      start_ = read_start(body);
      break;
    case Record::frame:
      read_frame(body);
      break;
    case Record::run_end:
      end_ = read_end(body);
      break;
  }
}

void Decoder::read_text(ByteReader& body) {
  const std::int64_t id = body.integer();
  const std::string_view parts = body.bytes().substr(0, kLongestParts);
  text_bytes_ += sizeof(StoredText) + parts.size();
  if (text_bytes_ <= kMostTextBytes) texts_[id] = {.parts = std::string(parts)};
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
  ++frames_;
  sink_.add(frame_);
}

Decoder::RowReader Decoder::read_row(std::size_t position, ByteReader& body) {
  if (position >= rows_.size()) rows_.resize(position + 1);
  Row& row = rows_[position];
  const std::size_t length = within(body.integer(), 0, kLongestRow);
  row_entries_ = row_entries_ - row.size() + length;
  if (row_entries_ > kMostRowEntries) throw Malformed();
  unsigned changed = 0;
  for (std::size_t i = 0; i < length; ++i, changed >>= 1) {
    if (i % 8 == 0) changed = body.byte();
    if (i == row.size()) row.push_back(0);
    if ((changed & 1) != 0) row[i] = wrapping_add(row[i], body.integer());
  }
  resize_and_shrink(row, length);
  return RowReader(row);
}

void Decoder::read_gpu(RowReader row, DeviceSample& gpu) {
  row.time = *frame_.time;
  const auto index = static_cast<int>(within(row.integer(), 0, kMaxDevices - 1));
  gpu.device = device(index, row.integer());
  gpu.state = row.code(DeviceState::lost);
  gpu.error = plain_text(row.integer(), kLongestName);
  gpu.process_status = row.code(Status::error);
  gpu.metrics.clear();
  for (const auto& field : fields_) {
    const auto value = row.value_if_present();
    if (field && value) gpu.metrics.set(*field, *value);
  }
  resize_and_shrink(gpu.instances, row.count(kMaxInstances));
  for (Instance& instance : gpu.instances) {
    instance.uuid = plain_text(row.integer(), kLongestInstanceId);
    instance.profile = plain_text(row.integer(), kLongestInstanceId);
    instance.gpu_instance = row.small();
    instance.compute_instance = row.small();
    for (const Field field : kStoredInstanceFields) instance.metrics.set(field, row.value());
  }
  resize_and_shrink(gpu.processes, row.count(kMaxProcesses));
  for (Process& process : gpu.processes) {
    process.pid = row.small();
    const std::int64_t identity_id = row.integer();
    process.identity = identity(identity_id, row.integer() != 0);
    process.instance = plain_text(row.integer(), kLongestInstanceId);
    for (const Field field : kStoredProcessFields) process.metrics.set(field, row.value());
  }
  resize_and_shrink(gpu.xids, row.count(kMaxProcesses));
  for (int& xid : gpu.xids) xid = row.small();
}

std::string Decoder::plain_text(std::int64_t id, std::size_t longest) const {
  const auto text = texts_.find(id);
  return text == texts_.end() ? "" : printable(std::string_view(text->second.parts).substr(0, longest));
}

// If the chunk that held the device's text was lost, this returns the last known device of that index.
std::shared_ptr<const Device> Decoder::device(int index, std::int64_t id) {
  std::shared_ptr<const Device>& known = known_devices_[index];
  if (const auto text = texts_.find(id); text != texts_.end()) {
    auto& made = text->second.device;
    if (!made || made->index != index) {
      const auto parts = split_parts(text->second.parts, 6);
      made = std::make_shared<const Device>(Device{index, parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]});
    }
    known = made;
  }
  if (!known) known = std::make_shared<const Device>(Device{.index = index});
  return known;
}

// If the chunk that held the process's text was lost, the identity has empty names but still has `of_command`.
std::shared_ptr<const ProcessIdentity> Decoder::identity(std::int64_t id, bool of_command) {
  if (id == 0) return nullptr;
  const auto text = texts_.find(id);
  StoredText nameless;
  StoredText& source = text != texts_.end() ? text->second : nameless;
  auto& made = source.identities[of_command ? 1 : 0];
  if (!made) {
    const auto parts = split_parts(source.parts, 5);
    made = std::make_shared<const ProcessIdentity>(
        ProcessIdentity{parts[0], parts[1], parts[2], parts[3], parts[4], of_command});
  }
  return made;
}

}  // namespace gpuvane::recording
