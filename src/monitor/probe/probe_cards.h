#pragma once

#include <optional>
#include <vector>

#include "model/frame.h"
#include "monitor/probe/probe_message.h"

namespace gpuvane {

// Tells which of gpuvane's cards a device of the job is.
class ProbeCards {
 public:
  ProbeCards() = default;

  // `devices` and `forbidden` are the engine's. `frame` has the cards that are watched.
  ProbeCards(const std::vector<Device>& devices, const std::vector<int>& forbidden, const Frame& frame);

  // Goes by the device's UUID, then by the process's masks, and then by the one card that lists the process, if this is
  // the only device that it uses. Gives nothing rather than a guess.
  std::optional<int> find(int pid, const ProbedDevice& device, bool is_only_device) const;

 private:
  std::optional<int> by_uuid(std::string_view uuid) const;
  std::optional<int> by_masks(const ProbedDevice& device) const;
  std::optional<int> by_process(int pid) const;

  std::vector<DeviceSample> cards_;  // of the vendor whose runtime the job can be using
  bool has_gaps_ = false;            // cards before the last were not opened, so their positions are unknown
};

}  // namespace gpuvane
