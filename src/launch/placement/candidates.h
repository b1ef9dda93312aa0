#pragma once

// The cards that a job may be given, and how to tell it which it got.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/visible_devices.h"
#include "launch/placement/gpu_slot.h"
#include "process/placeholders.h"

namespace gpuvane {

struct Candidate : VisibleDevice {
  std::optional<int> gpu_instance;  // none for the card, or for any of its MIG instances
  std::string instance;             // the UUID of the compute instance, if one was named

  bool covers(const GpuSlot& slot) const;
};

// "2,3"
std::string join_numbers(std::span<const int> numbers);

// The GPUs that a job got, in the forms in which it and its user are told.
struct Assignment {
  std::vector<int> gpus;     // by gpuvane's indices
  std::vector<int> devices;  // the same cards by the numbers that the job sees
  std::string instance;      // the UUID, if it got a MIG instance
  std::string name;          // "GPUs 2, 3"
  EnvironmentChanges environment;
  std::string memory_fraction;  // the share of each card that the job may fill, as frameworks take it

  // The values of {gpu}, {device} and {mem_fraction}.
  Placeholders placeholders() const {
    return {{"gpu", join_numbers(gpus)}, {"device", join_numbers(devices)}, {"mem_fraction", memory_fraction}};
  }
};

class Candidates {
 public:
  // `hides_gpus` says that some cards are missing from the frame because we may not open them.
  static Result<Candidates> find(const LaunchRequest& request, const Frame& frame, bool hides_gpus,
                                 const Variables& inherited);

  // The keys of the slots that the job may be given, in order of preference.
  std::vector<SlotKey> keys(std::span<const GpuSlot> slots) const;

  // keys() leaves these slots out from now on, in place of any that it left out before.
  void leave_out(std::vector<SlotKey> keys) { left_out_ = std::move(keys); }

  Assignment assign(std::span<const GpuSlot* const> chosen) const;

 private:
  Vendor vendor_ = Vendor::other;
  bool masks_ = true;
  bool takes_instances_ = true;
  EnvironmentChanges numbering_;
  std::vector<Candidate> list_;
  std::vector<SlotKey> left_out_;
};

}  // namespace gpuvane
