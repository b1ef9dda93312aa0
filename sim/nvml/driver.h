#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include <nvml.h>

#include "model/functions.h"
#include "model/scenario.h"
#include "model/shared_state.h"

namespace sim {

// The library's state in this process. It is never destroyed, nor is any scenario that it has loaded: a thread may
// still be inside a call when the scenario changes or the process exits.
class Driver {
 public:
  // Null if the scenario cannot be loaded. The reason has then been printed.
  static Driver* get();

  SharedState& state() { return state_; }
  // The latest revision.
  const Scenario& scenario() { return latest().scenario; }
  // The scenario's time.
  double age() const { return now() - start_; }

  void attach() {
    if (const auto& realism = scenario().realism; realism && attached_ == 0) sleep_for(realism->start_s);
    reloads_ = scenario().reloads;
    ++attached_;
  }
  void detach() { --attached_; }
  bool attached() { return attached_ > 0 && reloads_ == scenario().reloads; }
  // The reloads of the driver before our last start.
  unsigned reloads() const { return reloads_; }

  // Hangs and delays as the faults on this call say, then returns the error that it must give, if any.
  nvmlReturn_t suffer_faults(Function function, std::optional<unsigned> gpu);
  // Takes as long as a realistic driver does for a call about a card, under the driver's lock if the call needs it.
  void pay_for(Function function);
  // Sleeps until `seen` is revised or has something new to say after `time`, but not past `deadline`. May wake early.
  void wait_for_change(const Scenario& seen, double time, double deadline);

 private:
  struct Revision {
    std::uint32_t number;
    Scenario scenario;
  };

  explicit Driver(std::string path);
  const Revision& latest();

  const double start_ = now();
  const std::string path_;
  SharedState& state_;
  std::atomic<int> attached_ = 0;
  std::atomic<unsigned> reloads_ = 0;
  std::mutex reload_mutex_;
  std::list<Revision> revisions_;
  std::atomic<const Revision*> latest_ = nullptr;
};

}  // namespace sim
