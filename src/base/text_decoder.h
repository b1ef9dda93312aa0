#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane::importers {

// Turns the bytes of a text file, in pieces of any size, into UTF-8 with no NULs, plain spaces and LF or CRLF.
class TextDecoder {
 public:
  // Goes by the start of the file, and refuses one that is not text.
  static Result<TextDecoder> for_file(std::string_view start);

  void append(std::string_view bytes, std::string& text);

 private:
  enum class Encoding { utf8, utf16_little, utf16_big };

  void append_utf16(std::string_view bytes, std::string& text);

  Encoding encoding_ = Encoding::utf8;
  bool lines_end_in_cr_ = false;
  std::optional<unsigned char> first_byte_;
  char32_t high_surrogate_ = 0;
};

}  // namespace gpuvane::importers
