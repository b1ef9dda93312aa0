#pragma once

// The cards that a job may be given, and how to tell it which it got.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/placement/gpu_slot.h"
#include "process/command.h"

namespace gpuvane {

struct Candidate {
  int gpu = 0;
  std::optional<int> gpu_instance;  // none for the card, or for any of its MIG instances
  std::string instance;             // the UUID of the compute instance, if one was named
  std::string token;                // what the visible-devices variable calls the card
  int ordinal = 0;                  // its device number in a job that keeps our own mask

  bool covers(const GpuSlot& slot) const;
};

// The GPUs that a job got, in the forms in which it and its user are told.
struct Assignment {
  std::string gpus;     // for {gpu}: "2,3"
  std::string devices;  // for {device}: "0,1"
  std::string picked;   // what `pick` prints: as `gpus`, but a MIG instance's UUID
  std::string name;     // "GPUs 2, 3"
  EnvironmentChanges environment;
};

class Candidates {
 public:
  // Looks up an inherited environment variable. Unlike environment(), it tells an empty variable, which hides every
  // card, from one that is not set.
  using Variables = std::function<std::optional<std::string>(const char* name)>;

  // `hides_gpus` says that some cards are missing from the frame because we may not open them.
  static Result<Candidates> find(const LaunchRequest& request, const Frame& frame, bool hides_gpus,
                                 const Variables& inherited);

  const std::string& vendor() const { return vendor_; }

  // The keys of the slots that the job may be given, in order of preference.
  std::vector<SlotKey> keys(std::span<const GpuSlot> slots) const;

  Assignment assign(std::span<const GpuSlot* const> chosen) const;

 private:
  std::string vendor_;
  bool masks_ = true;
  bool takes_instances_ = true;
  std::vector<Candidate> list_;
};

}  // namespace gpuvane
