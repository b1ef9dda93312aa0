#include "stacks/python_layout.h"

#include <array>

namespace gpuvane {
namespace {

constexpr int kFirstPublishingPython = 13;

// clang-format off
constexpr std::array<PythonLayout, 4> kFixedLayouts{{
    {.minor_version = 9, .runtime_interpreters = 32, .interpreter_threads = 8, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_state = 116,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40},
    {.minor_version = 10, .runtime_interpreters = 32, .interpreter_threads = 8, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 96, .frame_state = 108,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40},
    {.minor_version = 11, .runtime_interpreters = 40, .interpreter_threads = 16, .thread_frame = 56,
     .c_frame_current = 8, .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_state = 69,
     .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 72, .code_instructions = 184},
    {.minor_version = 12, .runtime_interpreters = 40, .interpreter_threads = 72, .thread_frame = 56,
     .c_frame_current = 0, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_state = 70,
     .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 68, .code_instructions = 192,
     .text_ascii_data = 40, .text_wide_data = 56},
}};
// clang-format on

// Where `_Py_DebugOffsets` has a member of the layout, in 3.13 and in 3.14.
struct PublishedOffset {
  std::uint32_t PythonLayout::* member;
  std::array<Address, kNewestPython - kFirstPublishingPython + 1> positions;
};

constexpr std::array<PublishedOffset, 20> kPublishedOffsets{{
    {&PythonLayout::runtime_interpreters, {40, 40}}, {&PythonLayout::interpreter_next, {64, 64}},
    {&PythonLayout::interpreter_threads, {72, 72}},  {&PythonLayout::thread_next, {168, 192}},
    {&PythonLayout::thread_frame, {184, 208}},       {&PythonLayout::frame_previous, {232, 256}},
    {&PythonLayout::frame_code, {240, 264}},         {&PythonLayout::frame_instruction, {248, 272}},
    {&PythonLayout::frame_state, {264, 288}},        {&PythonLayout::code_file, {280, 320}},
    {&PythonLayout::code_name, {288, 328}},          {&PythonLayout::code_lines, {304, 344}},
    {&PythonLayout::code_first_line, {312, 352}},    {&PythonLayout::code_instructions, {344, 384}},
    {&PythonLayout::object_type, {360, 408}},        {&PythonLayout::bytes_size, {520, 600}},
    {&PythonLayout::bytes_data, {528, 608}},         {&PythonLayout::text_state, {544, 624}},
    {&PythonLayout::text_length, {552, 632}},        {&PythonLayout::text_ascii_data, {560, 640}},
}};

Result<PythonLayout> read_published_layout(int minor_version, const Memory& memory, Address runtime) {
  constexpr Address kCookie = 0x7970'6775'6265'6478;  // "xdebugpy"
  constexpr Address kFreeThreaded = 16;
  constexpr Address kFrameCopy = 304;
  constexpr Address kCodeCopies = 392;
  constexpr Address kLargestOffset = 1 << 20;
  const auto unknown = [&] { return failure("its Python 3.{} is laid out in an unknown way", minor_version); };

  MemoryCopy<1024> table;
  table.fill(memory, runtime);
  if (table.value_at(runtime) != kCookie) return unknown();
  PythonLayout layout{.minor_version = minor_version};
  for (const auto& [member, positions] : kPublishedOffsets) {
    const Address offset = table.value_at(runtime + positions.at(minor_version - kFirstPublishingPython));
    if (offset > kLargestOffset) return unknown();
    layout.*member = static_cast<std::uint32_t>(offset);
  }
  // Where wide text starts and where its kind is are not published.
  layout.text_wide_data = layout.text_ascii_data + 16;
  if (minor_version >= 14 && table.value_at(runtime + kFreeThreaded) != 0) {
    layout.text_kind_bit = 8;
    layout.frame_copy = table.value_at<std::uint32_t>(runtime + kFrameCopy);
    layout.code_copies = table.value_at<std::uint32_t>(runtime + kCodeCopies);
  }
  return layout;
}

}  // namespace

Result<PythonLayout> find_layout(int minor_version, const Memory& memory, Address runtime) {
  if (minor_version < kOldestPython || minor_version > kNewestPython) {
    return failure("it runs {}, and gpuvane reads only CPython 3.{} to 3.{}",
                   minor_version < kOldestPython ? "an old Python" : fmt::format("Python 3.{}", minor_version),
                   kOldestPython, kNewestPython);
  }
  if (minor_version < kFirstPublishingPython) return kFixedLayouts.at(minor_version - kOldestPython);
  return read_published_layout(minor_version, memory, runtime);
}

}  // namespace gpuvane
