#pragma once

// The one way to start a thread, and gpuvane's policy on exceptions.
//
// Our own code returns errors. But the standard library throws when memory or threads run out, and an exception that
// leaves a thread aborts the process, which may be the user's job. So:
//
//  - Every thread is started by start_thread(), never by std::thread, std::jthread or std::async.
//  - A thread that cannot start, as under `ulimit -u` or a container's limit on pids, is an ordinary error.
//  - An exception that ends a thread goes to its `on_exception`. That must make the failure visible, as an `error`
//    status or a failed result, and must wake whoever waits for the thread.
//  - On a thread that is not ours, the entry point catches: conclude() in the program, catch_exceptions() in the C++
//    API, and nanobind in Python.

#include <exception>
#include <functional>
#include <new>
#include <system_error>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace gpuvane {

// Describes the exception that is being handled. Call it only within a `catch` block.
inline Error current_exception_as_error() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& exception) {
      return failure("unexpected error: {}", exception.what()).value();
    } catch (...) {
      return failure("unexpected error of an unknown kind").value();
    }
  } catch (...) {
    return {.message = "out of memory"};  // short enough for std::string to hold without allocating
  }
}

// Runs `body`, which returns a Result or nothing, and turns any exception into a failed Result.
template <typename Body>
auto catch_exceptions(Body&& body) noexcept {
  using Returned = std::invoke_result_t<Body>;
  using Outcome = std::conditional_t<std::is_void_v<Returned>, Result<>, Returned>;
  try {
    if constexpr (std::is_void_v<Returned>) {
      body();
      return Outcome();
    } else {
      return body();
    }
  } catch (...) {
    return Outcome(tl::unexpected(current_exception_as_error()));
  }
}

// Runs `body` on a new thread, which the caller must join or detach. If `body` throws, `on_exception` runs on that
// thread.
inline Result<std::thread> start_thread(std::function<void()> body, std::function<void(const Error&)> on_exception) {
  auto run = [body = std::move(body), on_exception = std::move(on_exception)] {
    // In a library that was loaded with dlopen, glibc allocates a thread's exception state at its first use, and aborts
    // if it cannot. So use it now, rather than when the first std::bad_alloc is thrown.
    std::ignore = std::current_exception();
    const Result<> outcome = catch_exceptions(body);
    if (!outcome) std::ignore = catch_exceptions([&] { on_exception(outcome.error()); });
  };
  return catch_exceptions([&]() -> Result<std::thread> {
    try {
      return std::thread(std::move(run));
    } catch (const std::system_error& error) {
      return failure("cannot start a thread: {}; see the limits on processes and memory (`ulimit -u`, `ulimit -v`)",
                     error.code().message());
    }
  });
}

}  // namespace gpuvane
