#pragma once

// How gpuvane handles errors.
//
// A function that can fail returns a Result<T>, which holds either a value or an Error with a message for the user. The
// lower layers never print and never exit. They pass the Error up with propagate(), and the command line prints it and
// picks the exit status from its kind. Code that carries on after a problem reports it through a callback.
//
// Three cases use something else:
// - A reading that is merely unavailable is not an error. It is a Value whose Status says why (model/value.h).
// - A thin wrapper of a system call returns the errno, so that its caller can tell the causes apart.
// - A device that cannot be read at all is described by an Outage (backends/backend.h).
//
// Exceptions are not used to report errors between layers. The standard library still throws when memory or threads run
// out, and gpuvane may be running inside the user's own program, so no exception may escape from a thread.

#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <tl/expected.hpp>

namespace gpuvane {

// The message says what failed, on which input, and what to do about it, in one or two lines that a user can read.
struct Error {
  enum class Kind { failure, bad_input };

  Kind kind = Kind::failure;
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

// Makes an error that the machine caused, such as a missing GPU, a driver error or a full disk.
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> failure(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{Error::Kind::failure, fmt::format(format, std::forward<Args>(args)...)});
}

// Makes an error that the user can fix by changing the arguments or the input.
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
