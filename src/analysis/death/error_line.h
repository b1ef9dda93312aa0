#pragma once

// What one line of a job's output says about its failure.

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace gpuvane {

// Whether it says that GPU memory ran out. No driver reports that, so this looks for the messages of PyTorch,
// TensorFlow, JAX, CuPy, vLLM and the vendors' runtimes. Running out of host memory does not count.
bool blames_gpu_memory(std::string_view line);

// Whether it is a runtime's report of a fault on the card.
bool blames_gpu_fault(std::string_view line);

// Whether it could have to do with a GPU at all, as a KeyError could not.
bool concerns_gpu(std::string_view line);

// Whether it says that another process of the job is gone, but not why.
bool reports_lost_process(std::string_view line);

// Whether it says that the program was interrupted or told to stop.
bool reports_interruption(std::string_view line);

// The end of a process by a signal, as torchrun, a DataLoader, Python's subprocess or a shell reports it.
struct ReportedSignal {
  int number = 0;
  std::optional<int> pid;
};

std::optional<ReportedSignal> find_reported_signal(std::string_view line);

// The N of a line that starts with "[rankN]:", as PyTorch marks a rank's traceback.
std::optional<int> find_marked_rank(std::string_view line);

// The integer that directly follows the first `label`.
std::optional<int> integer_after(std::string_view line, std::string_view label);

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view each) { return text.find(each) != std::string_view::npos; });
}

}  // namespace gpuvane
