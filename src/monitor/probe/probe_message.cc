#include "monitor/probe/probe_message.h"

#include <algorithm>
#include <array>

#include "analysis/death/last_error.h"
#include "base/text.h"
#include "process/message.h"

namespace gpuvane {
namespace {

constexpr std::size_t kWidestProbeText = 400;
constexpr std::array kProbedMasks{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES",
                                  "ROCR_VISIBLE_DEVICES"};

std::string short_text(std::string_view untrusted) {
  return ellipsize(printable(untrusted.substr(0, 8 * kWidestProbeText)), kWidestProbeText);
}

std::string_view first_line(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

// Reads the fields one after another.
class ProbeFields {
 public:
  explicit ProbeFields(const Message& message) : fields_(message) {}

  std::string_view text() { return fields_.text(next_++); }

  template <typename Integer>
  std::optional<Integer> natural() {
    const auto number = fields_.integer<Integer>(next_++);
    return number >= 0 ? number : std::nullopt;
  }

  std::optional<double> mib() {
    const auto bytes = natural<std::int64_t>();
    return bytes ? std::optional(static_cast<double>(*bytes) / kBytesPerMib) : std::nullopt;
  }

  std::optional<StackFrame> place() {
    std::string file = short_text(text());
    const auto line = natural<int>();
    std::string function = short_text(text());
    if (file.empty() || !line) return std::nullopt;
    return StackFrame{std::move(file), *line, std::move(function)};
  }

 private:
  MessageFields fields_;
  std::size_t next_ = 0;
};

std::shared_ptr<const std::vector<LineMemory>> read_probed_lines(ProbeFields& fields) {
  const auto count = fields.natural<int>();
  if (!count) return nullptr;
  std::vector<LineMemory> lines;
  while (lines.size() < std::min<std::size_t>(*count, kMostMemoryLines)) {
    auto where = fields.place();
    const auto mib = fields.mib();
    const auto blocks = fields.natural<std::int64_t>();
    if (!where || !mib || !blocks) return nullptr;
    lines.push_back({std::move(*where), *mib, static_cast<std::uint64_t>(*blocks)});
  }
  std::ranges::stable_sort(lines, std::greater(), &LineMemory::mib);
  return std::make_shared<const std::vector<LineMemory>>(std::move(lines));
}

std::optional<AllocatorReading> read_probed_allocator(ProbeFields& fields, ProbeMessage& message) {
  const std::string_view framework = fields.text();
  const auto number = fields.natural<int>();
  message.device = {.number = number.value_or(0), .uuid = lower_case(fields.text())};
  for (const char* const name : kProbedMasks) {
    if (const auto value = fields.text(); value.starts_with('=')) message.device.variables[name] = value.substr(1);
  }
  const auto allocated = fields.mib();
  if ((framework != "pytorch" && framework != "jax") || !number || !allocated) return std::nullopt;
  return AllocatorReading{.pid = message.pid,
                          .framework = framework == "jax" ? Framework::jax : Framework::pytorch,
                          .allocated_mib = *allocated,
                          .reserved_mib = fields.mib(),
                          .fragmented_mib = fields.mib(),
                          .retries = fields.natural<std::int64_t>(),
                          .lines = read_probed_lines(fields)};
}

// A message can have many lines, and can quote the traceback of a worker, whose error is then the one that matters.
std::string line_of_exception(std::string_view text) {
  const std::string found = find_last_error(fmt::format("Traceback (most recent call last):\n  File\n{}\n", text));
  return found.empty() ? short_text(first_line(text)) : found;
}

}  // namespace

std::optional<ProbeMessage> parse_probe_message(std::string_view datagram) {
  const auto decoded = decode_message(datagram);
  if (!decoded) return std::nullopt;
  ProbeFields fields(*decoded);
  const std::string_view kind = fields.text();
  ProbeMessage message{.pid = fields.natural<int>().value_or(0)};
  if (message.pid == 0) return std::nullopt;

  if (kind == "reading") {
    message.reading = read_probed_allocator(fields, message);
    if (!message.reading) return std::nullopt;
  } else if (kind == "failure") {
    const auto asked = fields.mib();
    const auto free = fields.mib();
    auto where = fields.place();
    auto allocator = read_probed_allocator(fields, message);
    if (!asked || !allocator) return std::nullopt;
    message.failure = {std::move(*allocator), *asked, free, std::move(where)};
  } else if (kind == "error") {
    auto where = fields.place();
    message.error = {message.pid, line_of_exception(fields.text()), std::move(where)};
    if (message.error->text.empty()) return std::nullopt;
  } else if (kind == "problem") {
    message.problem = short_text(first_line(fields.text()));
  }
  return message;
}

}  // namespace gpuvane
