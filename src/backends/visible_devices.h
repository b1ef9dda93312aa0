#pragma once

#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct VisibleGpus {
  std::vector<int> indices;
  // This is false if the mask has numbers and the cards are of different models. CUDA numbers the fastest card first
  // unless it is told to go by PCI address, so its numbers may then differ from ours.
  bool certain = true;
};

// Returns the GPUs that CUDA shows to a process whose CUDA_VISIBLE_DEVICES is `mask`. A MIG instance in the mask
// selects its GPU, but is recognised only if `gpus` lists the instances.
VisibleGpus visible_gpus(std::string_view mask, bool in_pci_order, const std::vector<DeviceSample>& gpus);

}  // namespace gpuvane
