#pragma once

// The usual sources for the readers of recordings and logs.

#include <span>
#include <string_view>

#include "base/file.h"

namespace gpuvane {

// The text must outlive the source.
inline ByteSource bytes_of(std::string_view text) {
  return [text](std::span<char> buffer) mutable -> Result<std::size_t> {
    const std::size_t count = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(count);
    return count;
  };
}

// The file must stay open meanwhile. Errors do not name it.
inline ByteSource bytes_of(const Fd& file) {
  return [&file](std::span<char> buffer) -> Result<std::size_t> {
    const auto count = read_some(file.get(), buffer);
    if (!count) return failure("{}", errno_text(count.error()));
    return *count;
  };
}

}  // namespace gpuvane
