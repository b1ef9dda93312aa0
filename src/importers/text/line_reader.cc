#include "importers/text/line_reader.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{512} << 10;
constexpr std::size_t kBufferBytes = 4 * kMaxLineBytes;
constexpr std::string_view kByteOrderMark = "\uFEFF";

struct PackedFormat {
  std::string_view signature;  // the first bytes of every such file
  std::string_view advice;
};

// Logs are often kept in these formats, and a message that names the format helps more than one about unreadable lines.
constexpr auto kPackedFormats = std::to_array<PackedFormat>({
    {"\x1F\x8B", "compressed with gzip; use `zcat FILE | gpuvane report -`"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; use `zstdcat FILE | gpuvane report -`"},
    {"\xFD\x37zXZ", "compressed with xz; use `xzcat FILE | gpuvane report -`"},
    {"BZh9", "compressed with bzip2; use `bzcat FILE | gpuvane report -`"},
    {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "a spreadsheet; save it as CSV"},
});

Result<> refuse_packed_file(std::string_view start) {
  for (const auto& [signature, advice] : kPackedFormats) {
    if (start.starts_with(signature)) return bad_input("this is {}", advice);
  }
  return {};
}

// A crash, or logrotate's copytruncate, leaves a hole of NULs that may be longer than any line.
void drop_nuls(std::string& text, std::size_t start) {
  const std::size_t nul = text.find('\0', start);
  if (nul != std::string::npos) text.erase(std::remove(text.begin() + nul, text.end(), '\0'), text.end());
}

// Spreadsheets and web pages set digits, units and "PM" apart with no-break spaces. This replaces those that end at or
// after `start`; the first of them may have begun in the chunk before.
void make_spaces_plain(std::string& text, std::size_t start) {
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    // Nearly every chunk has none, and a search for one byte is much quicker than one for several.
    if (text.find(space.back(), start) == std::string::npos) continue;
    start -= std::min(start, space.size() - 1);
    const std::string added = text.substr(start);
    text.resize(start);
    std::string_view rest = added;
    for (auto found = rest.find(space); found != std::string_view::npos; found = rest.find(space)) {
      text.append(rest.substr(0, found)).append(" ");
      rest.remove_prefix(found + space.size());
    }
    text += rest;
  }
}

inline std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  while (line.ends_with('\r')) line.remove_suffix(1);
  // Files that were joined with `cat` have byte order marks in the middle too.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

}  // namespace

std::vector<std::string_view> preview(const Line& line, std::size_t count) {
  std::vector<std::string_view> lines;
  std::string_view text = line.onwards;
  while (!text.empty() && lines.size() < count) {
    const std::string_view next = take_line(text);
    // The preview may end within a line. That line is left out, unless there are too few others to go by.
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
    const bool is_first = chunk_.empty();
    const auto bytes = read_chunk();
    if (!bytes) return propagate(bytes);
    if (const auto plain = is_first ? refuse_packed_file(*bytes) : Result<>(); !plain) return propagate(plain);
    const std::size_t start = text_.size();
    if (const auto decoded = decoder_.append(*bytes, text_); !decoded) return propagate(decoded);
    drop_nuls(text_, start);
    make_spaces_plain(text_, start);
  }
  unread_ = text_;
  return {};
}

// Fills a whole chunk, since a pipe may give too few bytes at first to hold the byte order mark or the first line.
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
