#include "base/text_decoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

struct BinaryFormat {
  std::string_view magic;
  std::string_view advice;
};

constexpr auto kBinaryFormats = std::to_array<BinaryFormat>({
    {"\x1F\x8B", "compressed with gzip; use `zcat FILE | gpuvane report -`"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; use `zstdcat FILE | gpuvane report -`"},
    {"\xFD\x37zXZ", "compressed with xz; use `xzcat FILE | gpuvane report -`"},
    {"BZh9", "compressed with bzip2; use `bzcat FILE | gpuvane report -`"},
    {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "a spreadsheet; save it as CSV"},
});

// UTF-16 without a byte order mark shows by the NUL in each ASCII character.
bool has_alternate_nuls(std::string_view start, std::size_t first_nul) {
  return start.size() >= 4 && start[first_nul] == 0 && start[first_nul + 2] == 0 && start[1 - first_nul] != 0 &&
         start[3 - first_nul] != 0;
}

// Text has few of the control bytes that make up a tenth of random data. NULs are mended later.
bool looks_binary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](unsigned char c) { return c != 0 && c < ' ' && c != '\x1B' && !is_space(static_cast<char>(c)); });
  return controls > 8 && 20 * controls > std::ssize(start);
}

void append_utf8(char32_t code, std::string& text) {
  constexpr std::array<char32_t, 4> kLeadBits{0, 0xC0, 0xE0, 0xF0};
  int following = static_cast<int>(code >= 0x80) + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text += static_cast<char>(kLeadBits[following] | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> 6 * following & 0x3F));
}

// Spreadsheets and web pages set digits and units apart with no-break spaces.
void make_spaces_plain(std::string& text, std::size_t start) {
  if (text.find('\xA0', start) == std::string::npos && text.find('\xAF', start) == std::string::npos) return;
  const std::string added = text.substr(start);
  text.resize(start);
  for (const char c : added) {
    text += c;
    // After ASCII, the byte is no part of UTF-8 but a Windows code page's own.
    if (c == '\xA0' && text.size() > 1 && (text.end()[-2] & 0x80) == 0) text.back() = ' ';
    for (const std::string_view space : {"\u00A0", "\u202F"}) {
      if (!text.ends_with(space)) continue;
      text.resize(text.size() - space.size());
      text += ' ';
    }
  }
}

}  // namespace

Result<TextDecoder> TextDecoder::for_file(std::string_view start) {
  for (const auto& [magic, advice] : kBinaryFormats) {
    if (start.starts_with(magic)) return bad_input("this is {}", advice);
  }
  TextDecoder decoder;
  if (start.starts_with("\xFF\xFE") || has_alternate_nuls(start, 1)) decoder.encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF") || has_alternate_nuls(start, 0)) decoder.encoding_ = Encoding::utf16_big;
  if (decoder.encoding_ == Encoding::utf8 && looks_binary(start)) return bad_input("this is a binary file, not a log");
  decoder.lines_end_in_cr_ = start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos;
  return decoder;
}

void TextDecoder::append(std::string_view bytes, std::string& text) {
  const std::size_t start = text.size();
  if (encoding_ == Encoding::utf8) {
    text += bytes;
  } else {
    append_utf16(bytes, text);
  }
  // A crash, or logrotate's copytruncate, leaves a hole of NULs that may be longer than any line.
  if (const auto nul = text.find('\0', start); nul != std::string::npos) {
    text.erase(std::remove(text.begin() + nul, text.end(), '\0'), text.end());
  }
  if (lines_end_in_cr_) std::replace(text.begin() + start, text.end(), '\r', '\n');
  make_spaces_plain(text, start);
}

void TextDecoder::append_utf16(std::string_view bytes, std::string& text) {
  for (const unsigned char byte : bytes) {
    if (!first_byte_) {
      first_byte_ = byte;
      continue;
    }
    const unsigned char first = *std::exchange(first_byte_, std::nullopt);
    const char32_t unit = encoding_ == Encoding::utf16_little ? byte << 8 | first : first << 8 | byte;
    const char32_t high = std::exchange(high_surrogate_, 0);
    if ((unit & 0xFC00) == 0xD800) {
      high_surrogate_ = unit;
    } else if ((unit & 0xFC00) == 0xDC00 && high != 0) {
      append_utf8(0x10000 + ((high & 0x3FF) << 10 | (unit & 0x3FF)), text);
    } else {
      append_utf8(unit, text);
    }
  }
}

}  // namespace gpuvane::importers
