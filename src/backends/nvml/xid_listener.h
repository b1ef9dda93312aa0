#pragma once

#include <memory>
#include <vector>

#include "backends/nvml/api.h"
#include "model/value.h"

namespace gpuvane::nvml {

// Collects one GPU's Xid errors on a thread of its own, from now on. Each GPU has its own event set, because one lost
// GPU fails the wait of every GPU that shares its set.
class XidListener {
 public:
  XidListener(std::shared_ptr<const Api> api, Handle gpu);

  // `ok` while listening. Listening ends for good at the driver's first error. If the thread cannot start or throws,
  // the status is `error`.
  Status status() const;

  bool has_unread() const;

  // Returns the Xid errors that have arrived since the last call.
  std::vector<int> take();

 private:
  struct Inbox;

  static void listen(const std::shared_ptr<const Api>& api, EventSet events, const std::weak_ptr<Inbox>& destination);

  std::shared_ptr<Inbox> inbox_;
};

}  // namespace gpuvane::nvml
