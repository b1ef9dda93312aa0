#pragma once

// What the encoder and the decoder must agree on. Released codes never change their meaning.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "model/field.h"

namespace gpuvane::recording {

inline constexpr std::int64_t kFormatVersion = 1;

enum class Record : std::uint8_t {
  forget_texts = 1,
  text,
  field_names,
  run_start,
  frame,
  run_end,
  stack_frame,
  job,
  probe
};

// A value is stored as two integers: a tag and a number. The tag is the value's Status plus one of these forms, which
// says how to read the number.
enum NumberForm : std::int64_t {
  whole = 0x00,
  thousandths = 0x10,
  ieee754 = 0x20,
  // Only a job's values may have these, as the first release would misread them in a frame.
  hundredths = 0x30,
  millionths = 0x40,
  billionths = 0x50,
  kib_of_mib = 0x60,
  bytes_of_mib = 0x70,
};
inline constexpr std::int64_t kStatusMask = 0x0F;
inline constexpr std::int64_t kAbsentTag = -1;  // marks a field that is stored for others but that this one lacks
inline constexpr std::int64_t kNoStack = -1;

inline constexpr std::int64_t kLargestCount = std::int64_t{1} << 52;  // leaves room for sums

// The fields that are stored for a host, a MIG instance and a process, in this order. A GPU's are stored by name.
inline constexpr std::array kStoredHostFields{Field::utilization_percent, Field::io_wait_percent,
                                              Field::memory_used_mib, Field::memory_total_mib};
inline constexpr std::array kStoredInstanceFields{Field::memory_used_mib, Field::memory_total_mib,
                                                  Field::sm_active_percent};
inline constexpr std::array kStoredProcessFields{Field::memory_used_mib, Field::utilization_percent};

// Separates the parts of a device or an identity within one text. It is safe because printable() removes tabs.
inline constexpr char kPartSeparator = '\t';

// Appends a variable-length integer. Zigzag encoding moves the sign to the lowest bit, so that small negative numbers
// stay short, and LEB128 then writes seven bits to a byte.
inline void put_integer(std::string& out, std::int64_t value) {
  auto bits = static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) out += static_cast<char>(bits | 0x80);
  out += static_cast<char>(bits);
}

inline void put_bytes(std::string& out, std::string_view bytes) {
  put_integer(out, static_cast<std::int64_t>(bytes.size()));
  out += bytes;
}

// Fields are stored by name, so that the field table is free to change.
inline std::string stored_names(const FieldSet& fields) {
  std::string names;
  for (const Field field : fields) put_bytes(names, info(field).name);
  return names;
}

// This is thrown for a chunk that has a correct checksum but invalid content. The decoder always catches it.
struct Malformed {};

inline std::int64_t within(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) throw Malformed();
  return value;
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  unsigned byte() {
    if (done()) throw Malformed();
    return static_cast<unsigned char>(std::exchange(rest_, rest_.substr(1)).front());
  }

  std::int64_t integer() {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const unsigned next = byte();
      bits |= std::uint64_t{next & 0x7FU} << shift;
      if (next < 0x80) return static_cast<std::int64_t>(bits >> 1 ^ (0 - (bits & 1)));
    }
    throw Malformed();
  }

  std::string_view bytes() {
    const auto size = static_cast<std::size_t>(integer());
    if (size > rest_.size()) throw Malformed();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

 private:
  std::string_view rest_;
};

// This arithmetic wraps around instead of overflowing, so that the difference of any two integers can be stored.
constexpr std::int64_t wrapping_add(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
}

constexpr std::int64_t wrapping_subtract(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) - static_cast<std::uint64_t>(right));
}

}  // namespace gpuvane::recording
