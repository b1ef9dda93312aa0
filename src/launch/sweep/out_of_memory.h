#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpuvane {

// Whether the end of a failed job's output says that GPU memory ran out. No driver reports that, so this looks for the
// messages of PyTorch, TensorFlow, JAX, CuPy, vLLM and the vendors' runtimes. Running out of host memory does not
// count.
inline bool blames_gpu_memory(std::string_view output) {
  constexpr auto kPhrases = std::to_array<std::string_view>(
      {"CUDA out of memory", "CUDA error: out of memory", "CUDA_ERROR_OUT_OF_MEMORY", "cudaErrorMemoryAllocation",
       "cudaMalloc failed: out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED",
       "torch.OutOfMemoryError", "cuda.OutOfMemoryError", "cuda.memory.OutOfMemoryError", "HIP out of memory",
       "HIP error: out of memory", "hipErrorOutOfMemory", "XPU out of memory", "OUT_OF_DEVICE_MEMORY",
       "NPU out of memory", "RESOURCE_EXHAUSTED: Out of memory", "OOM when allocating tensor",
       "is less than desired GPU memory utilization"});
  return std::ranges::any_of(kPhrases,
                             [&](std::string_view phrase) { return output.find(phrase) != std::string_view::npos; });
}

}  // namespace gpuvane
