#pragma once

// The cards that a job may be given, and how to tell it which it got.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/placement/gpu_slot.h"
#include "model/vendor.h"
#include "process/command.h"
#include "process/placeholders.h"

namespace gpuvane {

struct Candidate {
  int gpu = 0;
  std::optional<int> gpu_instance;  // none for the card, or for any of its MIG instances
  std::string instance;             // the UUID of the compute instance, if one was named
  std::string token;                // what the visible-devices variable calls the card
  int ordinal = 0;                  // its device number in a job that keeps our own mask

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

  // The values of {gpu} and {device}.
  Placeholders placeholders() const { return {{"gpu", join_numbers(gpus)}, {"device", join_numbers(devices)}}; }
};

class Candidates {
 public:
  // Looks up an inherited environment variable. Unlike environment(), it tells an empty variable, which hides every
  // card, from one that is not set.
  using Variables = std::function<std::optional<std::string>(const char* name)>;

  // `hides_gpus` says that some cards are missing from the frame because we may not open them.
  static Result<Candidates> find(const LaunchRequest& request, const Frame& frame, bool hides_gpus,
                                 const Variables& inherited);

  // The keys of the slots that the job may be given, in order of preference.
  std::vector<SlotKey> keys(std::span<const GpuSlot> slots) const;

  Assignment assign(std::span<const GpuSlot* const> chosen) const;

 private:
  Vendor vendor_ = Vendor::other;
  bool masks_ = true;
  bool takes_instances_ = true;
  std::vector<Candidate> list_;
};

}  // namespace gpuvane
