#pragma once

#include <span>
#include <string_view>

namespace gpuvane {

// A signal that ends a program against its will.
struct FatalSignal {
  int number;
  std::string_view name;         // "SIGSEGV"
  std::string_view shell_words;  // as strsignal() has it, and so a shell and PyTorch: "Segmentation fault"
  std::string_view words;        // "a segmentation fault"
  std::string_view cause;
  std::string_view advice;
};

std::span<const FatalSignal> fatal_signals();

// Returns null for any other number.
const FatalSignal* find_fatal_signal(int number);

// Whether the signal is a way to tell a program to stop, such as Ctrl-C, and so no death.
bool is_request_to_stop(int number);

}  // namespace gpuvane
