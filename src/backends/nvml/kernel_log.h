#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/time.h"

namespace gpuvane::nvml {

// Finds one card's Xid errors 79, 119 and 120 in the kernel log, from now on. They mean that the driver cannot reach
// the card, so NVML's events may never bring them. Most systems let only root read the log, and then this finds none.
class KernelLogXids {
 public:
  // `pci` is the card's address, as in "0000:18:00.0".
  KernelLogXids(const std::string& root, std::string_view pci);

  bool has_unread();

  // Adds the new errors to those that NVML has just reported, so that one which comes both ways counts once.
  void merge_into(std::vector<int>& xids, SteadyTime now);

 private:
  Fd log_;
  std::string prefix_;  // what comes before the code in a line about this card
  std::vector<int> unread_;
  std::map<int, SteadyTime> last_reported_;  // by code
};

}  // namespace gpuvane::nvml
