#include "stacks/stack_decoder.h"

#include <utf8.h>

#include <algorithm>
#include <iterator>
#include <string>

#include "base/text.h"
#include "stacks/line_table.h"

namespace gpuvane {
namespace {

constexpr int kMostTries = 3;
constexpr std::size_t kLongestPythonName = 1024;  // in characters; the rest is cut off
constexpr std::size_t kMostTableBytes = 4 << 20;  // for one stack

std::optional<std::string> read_bytes(const Memory& memory, Address address, std::size_t size) {
  std::string bytes(size, '\0');
  if (memory.read(address, bytes) != size) return std::nullopt;
  return bytes;
}

// A `str` has one, two or four bytes for each character.
std::optional<std::string> read_python_text(const Memory& memory, const PythonLayout& layout, Address text) {
  MemoryCopy<128> header;
  header.fill(memory, text);
  const std::uint32_t state = header.value_at<std::uint32_t>(text + layout.text_state) >> layout.text_kind_bit;
  const std::size_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (width != 1 && width != 2 && width != 4) return std::nullopt;

  // The instances of a subclass keep their characters elsewhere.
  const Address data = is_compact ? text + (is_ascii ? layout.text_ascii_data : layout.text_wide_data)
                                  : header.value_at(text + layout.text_wide_data);
  const std::size_t length = std::min<Address>(header.value_at(text + layout.text_length), kLongestPythonName);
  const auto bytes = read_bytes(memory, data, length * width);
  if (!bytes) return std::nullopt;
  if (is_ascii) return printable(*bytes);

  std::string encoded;
  for (std::size_t at = 0; at < bytes->size(); at += width) {
    char32_t character = 0;
    std::memcpy(&character, bytes->data() + at, width);
    const bool is_valid = character < 0xd800 || (character > 0xdfff && character <= 0x10'ffff);
    utf8::unchecked::append(is_valid ? character : U'\ufffd', std::back_inserter(encoded));
  }
  return printable(encoded);
}

// Such code is freed when it has run, and the next of its kind may get all the same addresses.
bool is_short_lived(const StackFrame& frame) {
  return frame.function == "<module>" || (frame.file.starts_with('<') && !frame.file.starts_with("<frozen "));
}

// From 3.13 on, the interpreter puts a frame of its own under an `__init__` that it calls often.
bool is_init_shim(const StackFrame& frame) { return frame.file == "__init__" && frame.function == "__init__"; }

}  // namespace

Result<Stack> StackDecoder::main_thread(const Memory& memory) {
  for (int attempt = 1; attempt <= kMostTries; ++attempt) {
    if (auto stack = try_main_thread(memory, attempt == kMostTries)) return std::move(*stack);
  }
  return failure("its stack changed each time that it was read");
}

std::optional<Stack> StackDecoder::try_main_thread(const Memory& memory, bool may_shorten) {
  const auto thread = find_main_thread(memory, python_);
  if (!thread) return std::nullopt;
  if (*thread == 0) return Stack();
  const auto calls = find_steady_calls(memory, python_.layout, *thread);
  auto stack = calls ? decode_calls(memory, *calls) : std::nullopt;
  if (!stack) return std::nullopt;

  // If short-lived code is still running, then it was not freed while we read it.
  if (std::ranges::any_of(*stack, is_short_lived)) {
    const auto after = follow_calls(memory, python_.layout, *thread);
    const std::size_t returned = calls->size() - (after ? count_common_calls(*calls, *after) : 0);
    std::size_t doubtful = std::min(returned, stack->size());
    while (doubtful > 0 && !is_short_lived((*stack)[doubtful - 1])) --doubtful;
    if (doubtful > 0 && (!may_shorten || doubtful == stack->size())) return std::nullopt;
    stack->erase(stack->begin(), stack->begin() + static_cast<std::ptrdiff_t>(doubtful));
  }
  std::erase_if(*stack, is_init_shim);
  return stack;
}

std::optional<Stack> StackDecoder::decode_calls(const Memory& memory, const CallChain& calls) {
  Stack stack;
  std::map<Place, StackFrame> seen;
  std::size_t table_bytes_left = kMostTableBytes;
  std::size_t shims = 0;
  for (auto call = calls.rbegin(); call != calls.rend() && stack.size() < kMostStackFrames + shims; ++call) {
    const auto place = read_place(memory, *call);
    if (!place) return std::nullopt;
    if (!seen.contains(*place) && !seen.insert(known_.extract(*place)).inserted) {
      auto frame = decode(memory, *place, table_bytes_left);
      if (!frame) return std::nullopt;
      seen.emplace(*place, std::move(*frame));
    }
    stack.push_back(seen.at(*place));
    if (is_init_shim(stack.back())) ++shims;
  }
  std::erase_if(seen, [](const auto& entry) { return is_short_lived(entry.second); });
  known_ = std::move(seen);
  return stack;
}

std::optional<StackDecoder::Place> StackDecoder::read_place(const Memory& memory, const Call& call) const {
  const PythonLayout& layout = python_.layout;
  MemoryCopy<256> code;
  code.fill(memory, call.code);
  if (code.value_at(call.code + layout.object_type) != python_.code_type) return std::nullopt;
  return Place{call, code.value_at(call.code + layout.code_file), code.value_at(call.code + layout.code_name),
               code.value_at(call.code + layout.code_lines),
               code.value_at<std::int32_t>(call.code + layout.code_first_line)};
}

std::optional<StackFrame> StackDecoder::decode(const Memory& memory, const Place& place,
                                               std::size_t& table_bytes_left) const {
  const PythonLayout& layout = python_.layout;
  auto file = read_python_text(memory, layout, place.file);
  auto function = read_python_text(memory, layout, place.name);
  if (!file || !function) return std::nullopt;
  StackFrame frame{.file = std::move(*file), .function = std::move(*function)};
  if (is_init_shim(frame)) return frame;

  const auto size = memory.value_at(place.lines + layout.bytes_size);
  if (!size || *size > table_bytes_left) return std::nullopt;
  table_bytes_left -= *size;
  const auto table = read_bytes(memory, place.lines + layout.bytes_data, *size);
  const auto line = table ? find_line(layout.minor_version, *table, place.first_line, place.call.offset) : std::nullopt;
  if (!line) return std::nullopt;
  frame.line = *line;
  return frame;
}

}  // namespace gpuvane
