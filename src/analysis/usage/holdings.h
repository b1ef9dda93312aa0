#pragma once

// The one rule for who holds a card in a sample, how much of it, and whether they use it. docs/history.md gives it for
// users.

#include <optional>
#include <string>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// What one user has of one card.
struct Holding {
  std::string user;  // empty if unknown
  double share = 0;  // a card's shares add up to 1, less any instances that nobody holds
  std::optional<bool> is_idle;
  std::optional<double> memory_mib;
};

// Whether the sample says enough to tell if anyone holds the card.
bool is_observed(const DeviceSample& card);

// Whether the process counts. A display server has a few MiB on every card, and so does not.
bool holds_card(const Process& process);

const std::string& user_of(const Process& process);

// Keeps its memory from call to call, since it is asked about every sample of a month.
class HoldingFinder {
 public:
  // One entry for each user, by name. The result is valid until the next call.
  const std::vector<Holding>& find(const DeviceSample& card);

 private:
  // One user's processes in one part of the card.
  struct Use {
    const std::string* user;
    const Instance* part;  // null for the whole card
    std::optional<double> memory_mib;
    std::optional<double> load_percent;  // unknown if that of any of the processes is
  };

  void gather_uses(const DeviceSample& card);
  void add_unlisted_use(const DeviceSample& card);
  std::optional<bool> is_idle(const DeviceSample& card, const Use& use) const;

  std::vector<Use> uses_;
  std::vector<Holding> holdings_;
};

}  // namespace gpuvane
