#include "analysis/death/error_line.h"

#include <charconv>
#include <csignal>
#include <string>

#include "analysis/death/signals.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// Empty if the label is not there.
std::string_view text_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  return at == std::string_view::npos ? "" : line.substr(at + label.size());
}

const FatalSignal* signal_at_start(std::string_view text, std::string_view FatalSignal::* spelling) {
  const auto signals = fatal_signals();
  const auto found =
      std::ranges::find_if(signals, [&](const FatalSignal& each) { return text.starts_with(each.*spelling); });
  return found == signals.end() ? nullptr : &*found;
}

// Bash writes "run.sh: line 3:  4242 Killed      python train.py", and dash only "Killed" or "Aborted (core dumped)".
std::optional<ReportedSignal> find_shells_report(std::string_view line) {
  std::optional<int> pid;
  if (integer_after(line, ": line ")) {
    line = trim(text_after(text_after(line, ": line "), ":"));
    pid = integer_after(line, "");
    if (!pid) return std::nullopt;
    line = trim(text_after(line, " "));
  }
  const FatalSignal* const signal = signal_at_start(line, &FatalSignal::shell_words);
  if (signal == nullptr) return std::nullopt;
  const std::string_view rest = trim(line.substr(signal->shell_words.size()));
  if (!pid && !rest.empty() && rest != "(core dumped)") return std::nullopt;
  return ReportedSignal{signal->number, pid};
}

// XLA logs the free memory whenever cuDNN does not start, which a wrong version of it causes too.
bool shows_no_room_for_cudnn(std::string_view line) {
  constexpr int kTooFewBytes = 128 << 20;
  const auto free_bytes = integer_after(line, "] Memory usage: ");
  return free_bytes && *free_bytes < kTooFewBytes && contains_any(line, {"cuda_dnn.cc"});
}

}  // namespace

bool blames_gpu_memory(std::string_view line) {
  if (contains_any(line, {"by allocator cpu", "by allocator mklcpu", "/device:CPU:"})) return false;
  if (shows_no_room_for_cudnn(line)) return true;
  return contains_any(line, {"CUDA out of memory",
                             "CUDA error: out of memory",
                             "CUDA_ERROR_OUT_OF_MEMORY",
                             "cudaErrorMemoryAllocation",
                             "cudaMalloc failed: out of memory",
                             "CUBLAS_STATUS_ALLOC_FAILED",
                             "CUDNN_STATUS_ALLOC_FAILED",
                             "torch.OutOfMemoryError",
                             "cuda.OutOfMemoryError",
                             "cuda.memory.OutOfMemoryError",
                             "Cuda failure 2 'out of memory'",
                             "Cuda failure 'out of memory'",
                             "HIP out of memory",
                             "HIP error: out of memory",
                             "hipErrorOutOfMemory",
                             "XPU out of memory",
                             "OUT_OF_DEVICE_MEMORY",
                             "NPU out of memory",
                             "MPS backend out of memory",
                             "RESOURCE_EXHAUSTED: Out of memory",
                             "Resource exhausted: Out of memory",
                             "OOM when allocating tensor",
                             "RESOURCE_EXHAUSTED: Failed to allocate request for",
                             "is less than desired GPU memory utilization",
                             "No available memory for the cache blocks",
                             "is larger than the available KV cache memory",
                             "tokens that can be stored in KV cache"});
}

bool blames_gpu_fault(std::string_view line) {
  return contains_any(line, {"an illegal memory access was encountered", "an illegal instruction was encountered",
                             "CUDA error: misaligned address", "unspecified launch failure", "uncorrectable ECC error",
                             "uncorrectable NVLink error", "CUDA_ERROR_ILLEGAL_ADDRESS", "CUDA_ERROR_LAUNCH_FAILED",
                             "CUDA_ERROR_ECC_UNCORRECTABLE", "Memory access fault by GPU"});
}

bool concerns_gpu(std::string_view line) {
  return contains_any(lower_case(line), {"cuda", "gpu", "nccl", "cublas", "cudnn", "nvml", "hip error", "hiperror",
                                         "xpu", "xla", "resourceexhausted", "resource_exhausted"});
}

bool reports_lost_process(std::string_view line) {
  // The first is what multiprocessing raises when it reads from a worker that has just been killed.
  return line.ends_with("EOFError") ||
         contains_any(line, {"exited unexpectedly", "ConnectionRefusedError", "BrokenPipeError", "BrokenProcessPool",
                             "TerminatedWorkerError", "Connection closed by peer", "Connection reset by peer",
                             "remote process exited"});
}

bool reports_interruption(std::string_view line) {
  const auto signal = integer_after(line, "got signal: ");  // torchrun's SignalException
  return line.ends_with("KeyboardInterrupt") || (signal && is_request_to_stop(*signal));
}

std::optional<ReportedSignal> find_reported_signal(std::string_view line) {
  if (const auto number = integer_after(line, "Signal "); number && contains_any(line, {") received by PID "}))
    return ReportedSignal{*number, integer_after(line, "received by PID ")};
  if (const auto* signal = signal_at_start(text_after(line, "is killed by signal: "), &FatalSignal::shell_words))
    return ReportedSignal{signal->number, integer_after(line, "(pid ")};
  for (const std::string_view label : {"terminated with signal ", "died with <Signals."}) {
    if (const auto* signal = signal_at_start(text_after(line, label), &FatalSignal::name))
      return ReportedSignal{signal->number, std::nullopt};
  }
  return find_shells_report(line);
}

std::optional<int> find_marked_rank(std::string_view line) {
  return line.starts_with("[rank") ? integer_after(line, "[rank") : std::nullopt;
}

std::optional<int> integer_after(std::string_view line, std::string_view label) {
  const std::string_view rest = text_after(line, label);
  int number = 0;
  if (std::from_chars(rest.data(), rest.data() + rest.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace gpuvane
