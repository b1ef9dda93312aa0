#include "launch/exit_watch.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "host/os.h"

namespace gpuvane {
namespace {

// A launcher has two watches and needs descriptors for its jobs too, so each watch may use a third of the limit.
std::size_t most_watched() {
  constexpr long kSpared = 32;
  return std::clamp((sysconf(_SC_OPEN_MAX) - kSpared) / 3, 0L, 512L);
}

}  // namespace

void ExitWatch::watch(std::span<const int> pids) {
  std::vector<int> sorted(pids.begin(), pids.end());
  std::ranges::sort(sorted);
  std::erase_if(pidfds_, [&](const auto& entry) { return !std::ranges::binary_search(sorted, entry.first); });
  const std::size_t most = most_watched();
  for (const int pid : pids) {
    if (pid <= 0 || pidfds_.contains(pid) || pidfds_.size() >= most) continue;
    Fd pidfd = os::pin_process(pid);
    has_missed_one_ |= !pidfd && errno == ESRCH;
    pidfds_.emplace(pid, std::move(pidfd));
  }
}

bool ExitWatch::wait(Duration longest, std::span<const int> descriptors) {
  if (std::exchange(has_missed_one_, false)) return true;
  std::vector<pollfd> polled;
  polled.reserve(pidfds_.size() + descriptors.size());
  for (const auto& [pid, pidfd] : pidfds_) polled.push_back({pidfd.get(), POLLIN, 0});
  for (const int descriptor : descriptors) polled.push_back({descriptor, POLLIN, 0});
  longest = std::max(longest, Duration::zero());
  const timespec timeout{longest / 1s, (longest % 1s) / 1ns};
  if (ppoll(polled.data(), polled.size(), &timeout, nullptr) <= 0) return false;

  bool has_ended = false;
  auto result = polled.begin();
  for (auto& [pid, pidfd] : pidfds_) {
    if ((result++)->revents == 0) continue;
    pidfd.close();
    has_ended = true;
  }
  return has_ended;
}

}  // namespace gpuvane
