#pragma once

#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct VisibleGpus {
  std::vector<int> indices;
  // CUDA puts the fastest card first unless told to go by PCI address, so among unlike cards a number can mislead.
  bool certain = true;
};

// The GPUs that CUDA shows to a process with this CUDA_VISIBLE_DEVICES. A MIG instance stands for its GPU, and is only
// found if `gpus` lists instances.
VisibleGpus visible_gpus(std::string_view mask, bool in_pci_order, const std::vector<DeviceSample>& gpus);

}  // namespace gpuvane
