#pragma once

#include <elf.h>

#include <array>
#include <bit>
#include <string>
#include <vector>

#include "support/saved_memory.h"

namespace gpuvane {

// The memory of a made-up Python, small enough to fuzz. Each of its functions has three lines of two bytes' code each.
// It takes its offsets from the reader, so it tests the reader's logic, and real_python_test.cc tests the offsets.
class MadePython {
 public:
  explicit MadePython(int minor_version) {
    bytes.resize(kHeadBytes);
    layout = *find_layout(std::clamp(minor_version, kOldestPython, 12), SavedMemory(""), 0);
    layout.minor_version = minor_version;
    const Address runtime = reserve(minor_version >= 13 ? 680 : 48);
    if (minor_version == 13 || minor_version == 14) publish_layout(runtime);
    code_type_ = reserve(8);
    std::vector<std::pair<std::string, Address>> symbols{{"_PyRuntime", runtime}, {"PyCode_Type", code_type_}};
    if (minor_version >= 9) symbols.emplace_back("PyCMethod_New", 8);
    if (minor_version >= 10) symbols.emplace_back("Py_NewRef", 8);
    if (minor_version >= 11) symbols.emplace_back("Py_Version", append(Address{0x0300'00f0} + (minor_version << 16)));
    write_program(symbols, minor_version % 2 == 0);

    const Address interpreter = reserve(80);
    const Address thread = reserve(64);
    other_thread = reserve(64);
    put(runtime + layout.runtime_interpreters, interpreter);
    put(interpreter + layout.interpreter_threads, other_thread);
    put(other_thread + layout.thread_next, thread);
    current_frame = thread + layout.thread_frame;
    if (minor_version == 11 || minor_version == 12) {
      const Address c_frame = reserve(16);
      put(current_frame, c_frame);
      current_frame = c_frame + layout.c_frame_current;
    }
  }

  Address add_code(std::u32string_view file, std::u32string_view name, int first_line) {
    using namespace std::string_view_literals;
    const std::string_view table = layout.minor_version == 9    ? "\2\1\2\1"sv
                                   : layout.minor_version == 10 ? "\2\0\2\1\2\1"sv
                                                                : "\x80\0\xd8\0\0\xe8\2"sv;
    const Address lines = reserve(layout.bytes_data + table.size());
    put(lines + layout.bytes_size, table.size());
    table.copy(&bytes[lines + layout.bytes_data], table.size());
    const Address code = reserve(144);
    put(code + layout.object_type, code_type_);
    put(code + layout.code_file, add_text(file));
    put(code + layout.code_name, add_text(name));
    put(code + layout.code_lines, lines);
    put(code + layout.code_first_line, first_line);
    return code;
  }

  // Makes a new innermost frame, which is so many lines into its code.
  Address call(Address code, int lines_down) {
    const Address frame = reserve(layout.frame_state + 1);
    put(frame + layout.frame_previous, *SavedMemory(bytes).value_at(current_frame));
    put(frame + layout.frame_code, code);
    bytes[frame + layout.frame_state] = layout.minor_version == 9 ? 1 : 0;
    move(frame, lines_down);
    put(current_frame, frame);
    return frame;
  }

  void move(Address frame, int lines_down) {
    const Address code = *SavedMemory(bytes).value_at(frame + layout.frame_code);
    if (layout.minor_version >= 11) {
      put(frame + layout.frame_instruction, code + layout.code_instructions + 2 * lines_down);
    } else {
      put(frame + layout.frame_instruction, layout.minor_version == 9 ? 2 * lines_down : lines_down);
    }
  }

  Address add_text(std::u32string_view text) {
    const char32_t highest = std::ranges::max(text);
    const std::uint32_t width = highest < 0x100 ? 1 : highest < 0x10000 ? 2 : 4;
    const Address data = highest < 0x80 ? layout.text_ascii_data : layout.text_wide_data;
    const Address object = reserve(data + text.size() * width);
    put(object + layout.text_length, text.size());
    put(object + layout.text_state, (width | 8U | (highest < 0x80 ? 16U : 0U)) << layout.text_kind_bit);
    for (std::size_t at = 0; at < text.size(); ++at) std::memcpy(&bytes[object + data + at * width], &text[at], width);
    return object;
  }

  template <typename T>
  void put(Address address, const T& value) {
    std::memcpy(&bytes.at(address), &value, sizeof value);
  }

  std::string bytes;
  PythonLayout layout;
  Address current_frame = 0;  // where the main thread's innermost frame is named
  Address other_thread = 0;

 private:
  static constexpr std::size_t kHeadBytes = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr);

  Address reserve(std::size_t size) {
    const Address start = bytes.size();
    bytes.resize(start + (size + 7) / 8 * 8);
    return start;
  }

  template <typename T>
  Address append(const T& value) {
    const Address start = reserve(sizeof value);
    put(start, value);
    return start;
  }

  // A table in which each entry is its own position makes the reader say where it looks for each offset.
  void publish_layout(Address runtime) {
    using Offsets = std::array<std::uint32_t, sizeof(PythonLayout) / 4>;
    bytes.replace(runtime, 8, "xdebugpy");
    for (Address position = 24; position < 680; position += 8) put(runtime + position, position);
    const auto positions = std::bit_cast<Offsets>(*find_layout(layout.minor_version, SavedMemory(bytes), runtime));
    layout.runtime_interpreters = 672;
    const auto offsets = std::bit_cast<Offsets>(layout);
    for (std::size_t member = 0; member < offsets.size(); ++member) {
      if (positions.at(member) >= 24) put(runtime + positions.at(member), Address{offsets.at(member)});
    }
  }

  // All symbols are in one bucket of the hash table.
  void write_program(const std::vector<std::pair<std::string, Address>>& symbols, bool has_gnu_hash) {
    const Address names = reserve(64);
    const Address table = reserve(sizeof(Elf64_Sym));
    std::vector<std::uint32_t> words =
        has_gnu_hash ? std::vector<std::uint32_t>{1, 1, 0, 0, 1} : std::vector<std::uint32_t>{1, 0, 1, 0};
    std::uint32_t name = 1;
    for (std::uint32_t index = 1; index <= symbols.size(); ++index) {
      const auto& [text, address] = symbols[index - 1];
      bytes.replace(names + name, text.size(), text);
      append(Elf64_Sym{.st_name = name, .st_shndx = 1, .st_value = address});
      name += static_cast<std::uint32_t>(text.size()) + 1;
      std::uint32_t hash = 5381;
      for (const char c : text) hash += (hash << 5) + static_cast<std::uint32_t>(c);
      const bool is_last = index == symbols.size();
      words.push_back(has_gnu_hash ? (hash & ~1U) | (is_last ? 1U : 0U) : is_last ? 0 : index + 1);
    }
    const Address hashes = reserve(4 * words.size());
    std::memcpy(&bytes[hashes], words.data(), 4 * words.size());
    const Address dynamic = append(std::array<Elf64_Dyn, 4>{
        {{DT_SYMTAB, {table}}, {DT_STRTAB, {names}}, {has_gnu_hash ? DT_GNU_HASH : DT_HASH, {hashes}}, {}}});
    put(0, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                      .e_phoff = sizeof(Elf64_Ehdr),
                      .e_phnum = 2});
    put(sizeof(Elf64_Ehdr),
        std::array<Elf64_Phdr, 2>{{{.p_type = PT_LOAD}, {.p_type = PT_DYNAMIC, .p_vaddr = dynamic}}});
  }

  Address code_type_ = 0;
};

}  // namespace gpuvane
