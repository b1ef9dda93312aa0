#pragma once

// A target feeds one kind of input to its parser, and checks what must hold of the result whatever the input was.

#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpuvane::fuzz {

struct Target {
  std::string_view name;  // also the folder of its seeds
  void (*run)(std::string_view input);
};

std::span<const Target> run_targets();       // logs, recordings and Prometheus's replies
std::span<const Target> machine_targets();   // what the kernel and the drivers say
std::span<const Target> stack_targets();     // the memory of a Python process, and what its probe sends
std::span<const Target> launch_targets();    // what launchers leave for each other
std::span<const Target> argument_targets();  // command lines, the names in them, and masks
std::span<const Target> text_targets();      // options, keys and requests

// These abort, which is how a fuzzer learns of a fault.
void require(bool holds, std::source_location where = std::source_location::current());
void require_printable(std::string_view text, std::source_location where = std::source_location::current());
void require_lines(std::string_view text, std::source_location where = std::source_location::current());
void require_json(std::string_view text, std::source_location where = std::source_location::current());

// Whether it succeeded. If not, its message must be fit to show.
template <typename T>
bool succeeded(const Result<T>& result, std::source_location where = std::source_location::current()) {
  if (result) return true;
  require(!result.error().message.empty(), where);
  require_lines(result.error().message, where);
  return false;
}

// Several files or replies in one input have a line of "%%" between them.
std::vector<std::string_view> parts_of(std::string_view input);

// Takes the first line off the input.
std::string_view take_line(std::string_view& input);

}  // namespace gpuvane::fuzz
