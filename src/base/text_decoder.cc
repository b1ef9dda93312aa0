#include "base/text_decoder.h"

#include <fcntl.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// UTF-16 writes a character above U+FFFF as a pair of units, of which this is the first.
constexpr bool is_lead_surrogate(char16_t unit) { return unit >= 0xD800 && unit <= 0xDBFF; }

}  // namespace

Result<> TextDecoder::append(std::string_view bytes, std::string& text) {
  constexpr auto kByteOrderMarks = std::to_array<std::pair<std::string_view, Encoding>>({
      {"\xEF\xBB\xBF", Encoding::utf8},
      {"\xFF\xFE", Encoding::utf16_little_endian},
      {"\xFE\xFF", Encoding::utf16_big_endian},
  });
  const bool is_first = !std::exchange(has_started_, true);
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!is_first || !bytes.starts_with(mark)) continue;
    encoding_ = encoding;
    bytes.remove_prefix(mark.size());
    break;
  }

  const std::size_t start = text.size();
  if (encoding_ == Encoding::utf8) {
    text += bytes;
  } else if (const auto converted = append_utf16(bytes, text); !converted) {
    return propagate(converted);
  }

  // Excel's "Macintosh" CSV ends its lines in CR alone. In a file that has LFs, a CR is no line end.
  if (is_first)
    lines_end_in_cr_ = text.find('\n', start) == std::string::npos && text.find('\r', start) != std::string::npos;
  if (lines_end_in_cr_) std::replace(text.begin() + start, text.end(), '\r', '\n');
  return {};
}

Result<> TextDecoder::append_utf16(std::string_view bytes, std::string& text) {
  pending_ += bytes;
  const std::size_t high_byte = encoding_ == Encoding::utf16_big_endian ? 0 : 1;
  const auto byte_at = [&](std::size_t i) { return static_cast<unsigned char>(pending_[i]); };
  std::u16string units(pending_.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(byte_at(2 * i + high_byte) << 8 | byte_at(2 * i + 1 - high_byte));
  }
  if (!units.empty() && is_lead_surrogate(units.back())) units.pop_back();
  pending_.erase(0, 2 * units.size());
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    return bad_input("it starts with the byte order mark of UTF-16, but is not valid UTF-16");
  }
  return {};
}

Result<std::string> decode_text(std::string_view bytes) {
  std::string text;
  if (const auto decoded = TextDecoder().append(bytes, text); !decoded) return propagate(decoded);
  if (text.find('\0') != std::string::npos) {
    return bad_input(
        "it holds a NUL, so it is compressed, binary, or UTF-16 without a byte order mark; save it as UTF-8");
  }
  return text;
}

Result<std::string> read_text_file(const std::string& path) {
  constexpr std::size_t kLargestFile = std::size_t{1} << 20;
  const auto file = open_file(path, O_RDONLY);
  if (!file) return propagate(file);
  // read_file() would stop at the first short read, and so lose the rest of a pipe such as <(command).
  std::string bytes;
  for (std::array<char, 4096> buffer; bytes.size() <= kLargestFile;) {
    const auto count = read_some(file->get(), buffer);
    if (!count) return bad_input("cannot read {}: {}", printable(path), errno_text(count.error()));
    if (*count == 0) break;
    bytes.append(buffer.data(), *count);
  }
  if (bytes.size() > kLargestFile) return bad_input("{} is larger than the limit of 1 MiB", printable(path));
  auto text = decode_text(bytes);
  if (!text) return bad_input("{}: {}", printable(path), text.error().message);
  return text;
}

bool is_valid_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

}  // namespace gpuvane
