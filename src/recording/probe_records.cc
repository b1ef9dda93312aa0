#include "recording/probe_records.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "recording/rows.h"

namespace gpuvane::recording {
namespace {

constexpr std::array kProbeForms{NumberForm::whole, NumberForm::kib_of_mib, NumberForm::bytes_of_mib};
constexpr std::int64_t kMostProbeItems = 65'536;  // in each list
constexpr std::int64_t kNothing = -1;             // in place of a count or an index

// A few bytes can name a long path. Once the names of one record take this much, its further lines are left out.
constexpr std::size_t kMostNameBytes = std::size_t{16} << 20;

class ProbeWriter {
 public:
  explicit ProbeWriter(RecordWriter& out) : out_(out) {}

  // Each item is stored as bytes, so that a later release can add to it.
  template <typename Item>
  void put_list(std::string& body, const std::vector<Item>& items) {
    const auto count = std::min<std::int64_t>(std::ssize(items), kMostProbeItems);
    put_integer(body, count);
    for (const Item& item : std::span(items).first(count)) put_item(body, item);
  }

 private:
  void put_item(std::string& body, const auto& item) {
    std::string bytes;
    put(bytes, item);
    put_bytes(body, bytes);
  }

  static void put_mib(std::string& body, std::optional<double> mib) {
    Row row;
    push_value(row, mib ? Value::known(*mib) : Value(), kProbeForms);
    for (const std::int64_t entry : row) put_integer(body, entry);
  }

  static void put_count(std::string& body, std::uint64_t count) {
    put_integer(body, static_cast<std::int64_t>(std::min<std::uint64_t>(count, kLargestCount)));
  }

  void put_line(std::string& body, const StackFrame& frame) {
    put_integer(body, out_.text_id(frame.file));
    put_integer(body, frame.line);
    put_integer(body, out_.text_id(frame.function));
  }

  void put_line_if_any(std::string& body, const std::optional<StackFrame>& frame) {
    put_integer(body, frame ? 1 : 0);
    if (frame) put_line(body, *frame);
  }

  void put(std::string& body, const AllocatorReading& reading) {
    put_integer(body, reading.pid);
    put_integer(body, reading.gpu.value_or(kNothing));
    put_integer(body, static_cast<std::int64_t>(reading.framework));
    put_mib(body, reading.allocated_mib);
    put_mib(body, reading.reserved_mib);
    put_mib(body, reading.fragmented_mib);
    reading.retries ? put_count(body, *reading.retries) : put_integer(body, kNothing);
    if (!reading.lines) return put_integer(body, kNothing);
    const auto lines = std::span(*reading.lines).first(std::min(reading.lines->size(), kMostMemoryLines));
    put_count(body, lines.size());
    for (const LineMemory& line : lines) {
      put_line(body, line.where);
      put_mib(body, line.mib);
      put_count(body, line.blocks);
    }
  }

  void put(std::string& body, const FailedAllocation& failure) {
    put_item(body, failure.allocator);
    put_mib(body, failure.requested_mib);
    put_mib(body, failure.free_mib);
    put_line_if_any(body, failure.where);
  }

  void put(std::string& body, const UncaughtError& error) {
    put_integer(body, error.pid);
    put_bytes(body, error.text);
    put_line_if_any(body, error.where);
  }

  static void put(std::string& body, const std::string& problem) { put_bytes(body, problem); }

  RecordWriter& out_;
};

class ProbeReader {
 public:
  explicit ProbeReader(TextTable& texts) : texts_(texts) {}

  template <typename Item>
  void read_list(ByteReader& body, std::vector<Item>& items) {
    for (auto left = within(body.integer(), 0, kMostProbeItems); left > 0; --left) {
      Item item;
      if (read(ByteReader(body.bytes()), item)) items.push_back(std::move(item));
    }
  }

 private:
  static int read_int(ByteReader& body) {
    return static_cast<int>(within(body.integer(), std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
  }

  static std::optional<double> read_mib(ByteReader& body) {
    const std::int64_t tag = body.integer();
    const auto mib = stored_value(tag, body.integer()).value_or(Value()).number();
    if (mib.value_or(0) < 0) throw Malformed();
    return mib;
  }

  static std::string read_text(ByteReader& body) { return printable(body.bytes().substr(0, kLongestJobText)); }

  std::optional<StackFrame> read_line(ByteReader& body) {
    const std::int64_t file_id = body.integer();
    const int line = read_int(body);
    const std::int64_t function_id = body.integer();
    if (name_bytes_ > kMostNameBytes) return std::nullopt;
    auto file = texts_.code_name(file_id);
    auto function = texts_.code_name(function_id);
    if (!file || !function) return std::nullopt;
    name_bytes_ += sizeof(LineMemory) + file->size() + function->size();
    return StackFrame{std::move(*file), line, std::move(*function)};
  }

  std::optional<StackFrame> read_line_if_any(ByteReader& body) {
    return body.integer() != 0 ? read_line(body) : std::nullopt;
  }

  std::shared_ptr<const std::vector<LineMemory>> read_lines(ByteReader& body) {
    const std::int64_t count = within(body.integer(), kNothing, kMostMemoryLines);
    std::vector<LineMemory> lines;
    for (std::int64_t i = 0; i < count; ++i) {
      auto where = read_line(body);
      const auto mib = read_mib(body);
      const auto blocks = static_cast<std::uint64_t>(within(body.integer(), 0, kLargestCount));
      if (where && mib) lines.push_back({std::move(*where), *mib, blocks});
    }
    return std::ssize(lines) == count ? std::make_shared<const std::vector<LineMemory>>(std::move(lines)) : nullptr;
  }

  // These return false for an item that only a newer gpuvane understands.
  bool read(ByteReader body, AllocatorReading& reading) {
    reading.pid = read_int(body);
    if (const auto gpu = within(body.integer(), kNothing, kMaxDevices - 1); gpu >= 0) reading.gpu = gpu;
    const std::int64_t framework = within(body.integer(), 0, 255);
    reading.framework = static_cast<Framework>(framework);
    const auto allocated = read_mib(body);
    reading.allocated_mib = allocated.value_or(0);
    reading.reserved_mib = read_mib(body);
    reading.fragmented_mib = read_mib(body);
    if (const auto retries = within(body.integer(), kNothing, kLargestCount); retries >= 0) reading.retries = retries;
    reading.lines = read_lines(body);
    return allocated && reading.framework <= Framework::jax;
  }

  bool read(ByteReader body, FailedAllocation& failure) {
    const bool is_understood = read(ByteReader(body.bytes()), failure.allocator);
    const auto requested = read_mib(body);
    failure.requested_mib = requested.value_or(0);
    failure.free_mib = read_mib(body);
    failure.where = read_line_if_any(body);
    return is_understood && requested;
  }

  bool read(ByteReader body, UncaughtError& error) {
    error.pid = read_int(body);
    error.text = read_text(body);
    error.where = read_line_if_any(body);
    return true;
  }

  static bool read(ByteReader body, std::string& problem) {
    problem = read_text(body);
    return true;
  }

  TextTable& texts_;
  std::size_t name_bytes_ = 0;
};

}  // namespace

std::string encode_probe_reports(const ProbeReports& reports, RecordWriter& out) {
  std::string body;
  ProbeWriter writer(out);
  writer.put_list(body, reports.allocators);
  writer.put_list(body, reports.failures);
  writer.put_list(body, reports.errors);
  writer.put_list(body, reports.problems);
  return body;
}

std::shared_ptr<const ProbeReports> read_probe_reports(ByteReader body, TextTable& texts) {
  auto reports = std::make_shared<ProbeReports>();
  ProbeReader reader(texts);
  reader.read_list(body, reports->allocators);
  reader.read_list(body, reports->failures);
  reader.read_list(body, reports->errors);
  reader.read_list(body, reports->problems);
  return reports;
}

}  // namespace gpuvane::recording
