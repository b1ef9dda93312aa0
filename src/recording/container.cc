#include "recording/container.h"

#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <utility>

#include <zstd.h>

namespace gpuvane::recording {
namespace {

constexpr int kCompressionLevel = 1;
constexpr std::size_t kLargestChunk = std::size_t{32} << 20;
constexpr std::size_t kReadSize = std::size_t{64} << 10;
constexpr char kHasChecksum = 0x04;  // in the byte after the magic number (RFC 8878)

}  // namespace

void FreeContext::operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }
void FreeContext::operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }

ChunkPacker::ChunkPacker() : context_(ZSTD_createCCtx()) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string ChunkPacker::pack(std::string_view payload) {
  std::string chunk(ZSTD_compressBound(payload.size()), '\0');
  const std::size_t size = ZSTD_compress2(context_.get(), chunk.data(), chunk.size(), payload.data(), payload.size());
  chunk.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return chunk;
}

ChunkScanner::ChunkScanner(const ByteSource& source) : source_(source), context_(ZSTD_createDCtx()) {
  if (!context_) throw std::bad_alloc();
}

Result<std::optional<std::string_view>> ChunkScanner::next() {
  for (;;) {
    if (unread().starts_with(kSignature)) position_ += kSignature.size();
    const Attempt attempt = unpack();
    if (attempt == Attempt::unpacked) {
      damaged_bytes_ += std::exchange(skipped_bytes_, 0);
      return payload_;
    }
    if (attempt == Attempt::incomplete && !at_end_) {
      if (const auto more = read_more(); !more) return propagate(more);
    } else if (unread().empty()) {
      return std::nullopt;
    } else {
      // A damaged length can make a chunk look incomplete when intact ones follow it.
      skip_to_next_magic();
    }
  }
}

ChunkScanner::Attempt ChunkScanner::unpack() {
  const std::string_view bytes = unread();
  if (bytes.size() < kSignature.size()) return Attempt::incomplete;
  if (!bytes.starts_with(kChunkMagic) || (bytes[kChunkMagic.size()] & kHasChecksum) == 0) return Attempt::damaged;

  const std::size_t packed_size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  if (ZSTD_isError(packed_size) != 0) {
    const bool needs_more = ZSTD_getErrorCode(packed_size) == ZSTD_error_srcSize_wrong && bytes.size() < kLargestChunk;
    return needs_more ? Attempt::incomplete : Attempt::damaged;
  }
  const auto size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > kLargestChunk) return Attempt::damaged;
  payload_.resize(size);
  if (ZSTD_decompressDCtx(context_.get(), payload_.data(), size, bytes.data(), packed_size) != size)
    return Attempt::damaged;
  position_ += packed_size;
  return Attempt::unpacked;
}

void ChunkScanner::skip_to_next_magic() {
  const std::string_view bytes = unread();
  // Unless the stream has ended, the last few bytes are kept, since they may be the start of a magic number.
  const std::size_t searched = at_end_ ? bytes.size() : bytes.size() - kChunkMagic.size();
  const std::size_t skipped = std::min(bytes.find(kChunkMagic, 1), searched);
  position_ += skipped;
  skipped_bytes_ += skipped;
}

Result<> ChunkScanner::read_more() {
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kReadSize);
  const auto count = source_(std::span(buffer_).subspan(held));
  if (!count) return propagate(count);
  buffer_.resize(held + *count);
  at_end_ = *count == 0;
  return {};
}

}  // namespace gpuvane::recording
