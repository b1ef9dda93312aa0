#pragma once

// The outer layer of a recording: a signature, then chunks that are zstd frames with checksums.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace gpuvane::recording {

// The signature is a zstd "skippable frame", so that the zstd program can test and unpack a recording.
inline constexpr std::string_view kSignature{"\x57\x2A\x4D\x18\x08\0\0\0gpuvane\n", 16};
inline constexpr std::string_view kChunkMagic = "\x28\xB5\x2F\xFD";

struct FreeContext {
  void operator()(ZSTD_CCtx_s* context) const;
  void operator()(ZSTD_DCtx_s* context) const;
};

class ChunkPacker {
 public:
  ChunkPacker();

  // Compresses a payload into a chunk. The result is empty if memory runs out.
  std::string pack(std::string_view payload);

 private:
  std::unique_ptr<ZSTD_CCtx_s, FreeContext> context_;
};

// Finds the intact chunks of a stream, and counts the bytes that belong to none.
class ChunkScanner {
 public:
  explicit ChunkScanner(const ByteSource& source);

  // Returns the next payload, which is valid until the next call, or nothing at the end of the stream.
  Result<std::optional<std::string_view>> next();

  std::uint64_t damaged_bytes() const { return damaged_bytes_; }   // before the last intact chunk
  std::uint64_t trailing_bytes() const { return skipped_bytes_; }  // after it

 private:
  enum class Attempt { unpacked, incomplete, damaged };

  std::string_view unread() const { return std::string_view(buffer_).substr(position_); }
  Attempt unpack();
  void skip_to_next_magic();
  Result<> read_more();

  const ByteSource& source_;
  std::unique_ptr<ZSTD_DCtx_s, FreeContext> context_;
  std::string buffer_;
  std::size_t position_ = 0;
  bool at_end_ = false;
  std::string payload_;
  std::uint64_t damaged_bytes_ = 0;
  std::uint64_t skipped_bytes_ = 0;
};

}  // namespace gpuvane::recording
