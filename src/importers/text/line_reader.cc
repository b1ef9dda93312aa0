#include "importers/text/line_reader.h"

#include <algorithm>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{64} << 10;
constexpr std::size_t kBufferBytes = 4 * kMaxLineBytes;
constexpr std::string_view kByteOrderMark = "\uFEFF";

inline std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  while (line.ends_with('\r')) line.remove_suffix(1);
  // Files joined with `cat` have the mark in the middle too.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

}  // namespace

std::vector<std::string_view> preview(const Line& line, std::size_t count) {
  std::vector<std::string_view> lines;
  std::string_view text = line.onwards;
  while (!text.empty() && lines.size() < count) {
    const std::string_view next = take_line(text);
    const bool may_be_cut = text.empty() && !line.onwards.ends_with('\n') && lines.size() > 2;
    if (!trim(next).empty() && !may_be_cut) lines.push_back(next);
  }
  return lines;
}

Result<const Line*> LineReader::next() {
  if (!source_ended_ && unread_.size() <= kMaxLineBytes + kChunkBytes) {
    if (const auto filled = refill(); !filled) return propagate(filled);
  }
  if (unread_.empty()) return nullptr;

  ++line_.number;
  line_.onwards = unread_;
  line_.text = take_line(unread_);
  line_.has_line_end = !unread_.empty() || line_.onwards.ends_with('\n') || line_.onwards.ends_with('\r');
  if (line_.text.size() > kMaxLineBytes || (!line_.has_line_end && !source_ended_)) {
    return bad_input("line {} is longer than the limit of 1 MiB", line_.number);
  }
  return &line_;
}

Result<> LineReader::refill() {
  text_.erase(0, text_.size() - unread_.size());
  while (!source_ended_ && text_.size() < kBufferBytes) {
    const auto bytes = read_chunk();
    if (!bytes) return propagate(bytes);
    if (!decoder_) {
      const auto decoder = TextDecoder::for_file(*bytes);
      if (!decoder) return propagate(decoder);
      decoder_ = *decoder;
    }
    decoder_->append(*bytes, text_);
  }
  unread_ = text_;
  return {};
}

// Whole chunks, so that the encoding is not judged from the few bytes that a pipe may give first.
Result<std::string_view> LineReader::read_chunk() {
  chunk_.resize(kChunkBytes);
  std::size_t size = 0;
  while (!source_ended_ && size < chunk_.size()) {
    const auto count = source_(std::span(chunk_).subspan(size));
    if (!count) return propagate(count);
    source_ended_ = *count == 0;
    size += *count;
  }
  return std::string_view(chunk_.data(), size);
}

}  // namespace gpuvane::importers
