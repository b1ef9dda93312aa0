#pragma once

#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <tl/expected.hpp>

namespace gpuvane {

// What failed, on which input, and what to do about it, in one or two lines fit for the user.
struct Error {
  enum class Kind { failure, bad_input };

  Kind kind = Kind::failure;
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

// The machine let us down: no GPU, a driver error, a full disk.
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> failure(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{Error::Kind::failure, fmt::format(format, std::forward<Args>(args)...)});
}

// The user can mend it by asking differently.
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{Error::Kind::bad_input, fmt::format(format, std::forward<Args>(args)...)});
}

// Hands the error of a failed result to the caller: `if (!file) return propagate(file);`
template <typename T>
[[nodiscard]] tl::unexpected<Error> propagate(const Result<T>& failed) {
  return tl::unexpected(failed.error());
}

inline std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace gpuvane
