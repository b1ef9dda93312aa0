#pragma once

// What the encoder and the decoder must agree on. Released codes never change their meaning.
//
// CHUNKS
// The file starts with a 16-byte skippable frame, 57 2A 4D 18 08 00 00 00 and gpuvane\n. Each zstd frame after it is a
// chunk: up to a second of samples, with its content size (at most 32 MiB) and its checksum. A reader that meets
// anything else searches for the next magic number, 28 B5 2F FD, that starts a frame whose checksum holds.
//
// Inside a chunk, an integer is signed, in zigzag LEB128; bytes are an integer length and that many bytes; text is
// UTF-8; and times are microseconds. A chunk is:
//
// 1. the format's version, an integer;
// 2. its number, counting from 0, which shows whether chunks are missing;
// 3. records to its end, each an integer kind and then its body as bytes.
//
// A reader skips kinds that it does not know, and whatever follows the known part of a body or a row.
//
// These are the kinds of record, and their bodies:
//
//   1 Forget texts: Empty. No later record refers to an earlier text or stack frame.
//   2 Text: Its id, and the text as bytes.
//   3 Field names: Names from model/field_table.h, each as bytes, for the following frames of this chunk.
//   4 Run start: Host and command line as bytes; a count, and the indices of the GPUs that the command was probably
//       given (0 for all).
//   5 Frame: The frame's row, a row for each GPU, marks, and energy readings.
//   6 Run end: The command's exit status (-1 for none) and run time; missed ticks; the time since the first frame (-1
//       if unknown); marks; energy readings; 1 if sampling went on until the command ended; the job's outcome.
//   7 Stack frame: Its id; its caller's id (0 for none); file text; line; function text.
//   8 Job: The job's reading for the next frame. A frame without one has no job.
//   9 Probe: What the probes reported, for the next frame or the run end.
//
// Marks are a count, and for each its name as bytes and its time since the first frame. Energy readings are those of
// the counter between frames: a count, and for each its time since the first frame, its GPU's index, and the bits of
// its joules as a double. A body may end before them.
//
// A frame annuls any run end before it.
//
// A chunk needs only texts, stack frames and the job's last reading from earlier ones. They and the run start are
// written afresh in chunks 0 and 1, in every 60th, and after a failed write. Losing a chunk thus costs later ones at
// most a minute of names and of the job, and none of the GPUs' numbers.
//
// ROWS
// A row is a list of integers, stored as differences from the row at the same position in the chunk's previous frame.
// That row is first cut or filled with zeros to the new length, and is empty for the chunk's first frame. Differences
// wrap at 64 bits.
//
// A row starts with its length. Then, for each eight entries, comes one byte whose bits (lowest first) say which of
// them changed, and a difference for each that did.
//
// These are the rows, and their entries:
//
//   Frame: Time since 1970; time since the first frame, on a clock that never steps; the number of GPUs; the values of
//       the host's CPU %, I/O wait %, memory used and memory total (MiB).
//   GPU: Index; device text; state; error text; status of the process list; a value for each field name; then
//       instances, processes and Xid codes, each as a count and the items.
//   an instance: UUID text; profile text; GPU instance; compute instance; values of memory used, memory total and SM
//       activity.
//   a process: Pid; identity text; 1 if it belongs to the command; instance UUID text; values of memory used and
//       utilization.
//
// - A text is given by its id; 0 is none. A device's text is its UUID, name, vendor, driver, driver version and PCI
//   address, joined by tabs. An identity's is user, name, command line, container and Slurm job.
// - A state is 0 ok, 1 asleep, 2 unresponsive or 3 lost.
// - A status is 0 ok, 1 partial, 2 estimated, 3 shared, 4 not supported, 5 no permission, 6 no data, 7 stale or 8
//   error. Only 0 to 3 have a number.
// - A value is two entries, a tag and a number. The tag is -1 if the field is absent. Otherwise it is the status, plus
//   16 if the number is in thousandths, or 32 if it is the bits of an IEEE 754 double. A value takes its frame's time.
//
// JOBS
// A job record starts with the number of its reading, counting from 1. A number that is repeated means that the job was
// not read again, and the body may end there. Then come:
//
// 1. 1 for a whole reading, followed by two lists of fields, the job's and a process's. Each is bytes that hold names
//    as bytes. Or 0 for a reading that builds on the one numbered before it, in whichever chunk; without that one it is
//    skipped.
// 2. The job's row: the number of processes; 1 if more were left out; the text that says why there are no stacks;
//    --hang-after (-1 for none); a value for each field.
// 3. For each process, by rising pid: its pid less the one before, and its row. That holds its activity; its stack; its
//    parent's pid; identity text; 1 if it belongs to the command; its role; 1 if it has a rank; the rank; a value for
//    each field.
//
// These rows are differences from the job's row and from that of the same pid in the reading before, and from an empty
// row in a whole reading or for a new pid.
//
// - An activity is 0 unknown, 1 running, 2 sleep, 3 poll, 4 lock, 5 child, 6 disk, 7 stopped or 8 waiting. A role is 0
//   other, 1 rank, 2 loader worker or 3 launcher. Other codes read as 0.
// - A stack is the id of its innermost frame, 0 if it has no frames, or -1 if none was read.
// - A tag may also add 48, 64, 80, 96 or 112, for a number that is to be divided by 100, 10^6, 10^9, 2^10 or 2^20.
// - The job's outcome is 1 if it was ended as hung; its last error as bytes; a list of fields; and a row of their
//   values. A run end may lack it.
//
// PROBES
// A probe record is four lists, each a count of at most 65,536 and its items as bytes. Sizes are values in MiB, -1 is
// an unknown count or index, and a place is a file text, a line and a function text.
//
//   Readings: Pid; GPU; 0 for PyTorch or 1 for JAX; allocated, reserved and fragmented sizes; retries; a count of
//       lines, and for each its place, size and blocks.
//   Failed allocations: A reading as bytes; the sizes asked for and free; 0, or 1 and a place.
//   Uncaught exceptions: Pid; its message as bytes; 0, or 1 and a place.
//   Problems: A message as bytes.
//
// LIMITS
// A chunk counts as damaged from the first frame that has over 256 GPUs, over 65,536 processes or 256 instances on one
// GPU, over 2,097,152 entries in its rows, over 4,096 processes or a row of over 512 entries in its job, or a time
// beyond 250 years. The reader cuts a device's or an identity's text at 16 KiB, a mark or a GPU's error at 1 KiB, a
// job's other texts at 4 KiB, and an instance's UUID or profile at 128 bytes. It leaves out stacks past 64 MiB in a
// chunk.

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
