#pragma once

// The extension module gpuvane._native. It is private: gpuvane/_native.pyi declares it, and the package's Python files
// wrap it to make the public API.
//
// Nothing here releases the GIL or runs Python code. At exit, Python ends a daemon thread where it next takes the GIL,
// by unwinding its stack, and that aborts the process if C++ frames are on it. So whatever can block is a Task.

#include <fcntl.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane::python {

namespace nb = nanobind;

void bind_task(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_monitors(nb::module_& module);
void bind_runs(nb::module_& module);
void bind_reserve(nb::module_& module);
void bind_dcgm(nb::module_& module);

// Raises gpuvane.Error or gpuvane.InputError.
[[noreturn]] void raise(const Error& error);

template <typename T>
T or_raise(Result<T> result) {
  if (!result) raise(result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Paths and names come as bytes, since a str may not be valid UTF-8.
inline std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A descriptor of our own, which stays valid after Python has closed `fd`.
inline Fd duplicate(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

}  // namespace gpuvane::python
