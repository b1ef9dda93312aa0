#pragma once

// Turns the bytes of a file that a user saved into UTF-8. The byte order mark alone chooses the encoding: a file that
// starts with one of UTF-16's, as Windows PowerShell writes it, is converted by utfcpp, and any other file is UTF-8.
//
// UTF-8 is passed on without validation, because a stray byte must not cost a whole log, and a shell command may name
// a file in any bytes. printable() in base/text.h makes the text valid before it is shown.

#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

// Decodes a stream that arrives in pieces. The text has no byte order mark at its start, and its lines end in LF or
// CRLF.
class TextDecoder {
 public:
  // Adds the next piece to `text`. The first piece must be the whole file, or long enough to hold its first line. A
  // later one may end in the middle of a character. The only error is UTF-16 that is not valid.
  Result<> append(std::string_view bytes, std::string& text);

 private:
  enum class Encoding { utf8, utf16_little_endian, utf16_big_endian };

  Result<> append_utf16(std::string_view bytes, std::string& text);

  bool has_started_ = false;
  Encoding encoding_ = Encoding::utf8;
  bool lines_end_in_cr_ = false;
  std::string pending_;  // UTF-16 bytes of a character whose rest is in the next piece
};

// Decodes a whole file. One that holds a NUL is refused, since no text does.
Result<std::string> decode_text(std::string_view bytes);

// Reads and decodes a file or a pipe of settings, which may have up to 1 MiB. Errors name the file.
Result<std::string> read_text_file(const std::string& path);

bool is_valid_utf8(std::string_view text);

}  // namespace gpuvane
