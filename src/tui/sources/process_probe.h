#pragma once

// Reads the CPU use and the age of the listed processes, and sends them signals.

#include <map>
#include <memory>
#include <string>

#include "host/procfs.h"
#include "tui/scene.h"
#include "tui/view.h"

namespace gpuvane::tui {

// CPU use is a mean over about three seconds, as in top(1). The window is a little shorter, so that jitter
// cannot make it wait for one more sample.
inline constexpr Duration kCpuWindow = 2900ms;

class ProcessProbe {
 public:
  // `root` is the directory that holds /proc, and is empty for the real one.
  explicit ProcessProbe(std::string root);

  // Call this whenever the model has changed.
  void update(const Model& model, SteadyTime now);

  // The vitals of the model's processes that are known to be running. Null if /proc is not that of our pid namespace.
  const VitalsByPid* vitals() const { return sees_own_pids_ ? &vitals_ : nullptr; }

  // Sends the signal only if the pid certainly still belongs to the process that was shown.
  Result<> send(const Target& target, int signal) const;

 private:
  struct Followed {
    std::shared_ptr<const ProcessIdentity> identity;
    std::uint64_t round = 0;
    SteadyTime read_at;
    std::optional<Duration> cpu_time;
  };

  void start_following(int pid, const Model& model);
  void measure(int pid, Followed& followed, SteadyTime now);

  std::string root_;
  ProcFs proc_;
  bool sees_own_pids_;
  std::uint64_t round_ = 0;
  std::map<int, Followed> followed_;
  VitalsByPid vitals_;
};

}  // namespace gpuvane::tui
