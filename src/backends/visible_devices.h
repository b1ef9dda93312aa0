#pragma once

// A mask is an environment variable, such as CUDA_VISIBLE_DEVICES, that limits a program to some of the cards. Each
// vendor's runtime numbers the cards in its own way, and seldom as gpuvane does. This translates in both directions.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/vendor.h"
#include "process/command.h"

namespace gpuvane {

// Looks up an environment variable. An empty variable, which can hide every card, differs from one that is not set.
using Variables = std::function<std::optional<std::string>(const char* name)>;

// Looks in this process's own environment.
std::optional<std::string> inherited_variable(const char* name);

// A card as a program sees it, or the part of a card that a mask names.
struct VisibleDevice {
  int gpu = 0;        // gpuvane's index
  std::string token;  // what a mask calls it, under the settings of VisibleDevices::numbering
  int number = 0;     // its device number in the program, or the first of them
  int count = 1;      // how many devices the program sees in it, since partitions and tiles can each be one
};

struct VisibleDevices {
  std::vector<VisibleDevice> devices;
  EnvironmentChanges numbering;  // makes the runtime number the cards as `devices` says
  bool is_masked = false;
  // This is false if CUDA's mask has numbers and the cards are of different models. CUDA numbers the fastest card first
  // unless it is told to go by PCI address, so its numbers may then differ from ours.
  bool is_certain = true;
};

// Returns what a program with these variables can use. `gpus` are all the cards of one vendor, and at least one. A MIG
// instance in the mask is recognised only if `gpus` lists the instances.
VisibleDevices visible_devices(std::span<const DeviceSample> gpus, const Variables& variables);

// Returns the changes that limit a program to `chosen`, given that the numbering is applied too.
EnvironmentChanges mask_for(const VendorInfo& vendor, std::span<const VisibleDevice> chosen);

}  // namespace gpuvane
