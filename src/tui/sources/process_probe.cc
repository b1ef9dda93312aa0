#include "tui/sources/process_probe.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "host/directory.h"
#include "host/os.h"
#include "host/process_identifier.h"

namespace gpuvane::tui {
namespace {

// A process's first CPU figure comes after this shorter window. It cannot be much shorter, as the kernel counts CPU
// time in steps of up to 10 ms.
constexpr Duration kShortestCpuWindow = 450ms;

std::optional<Duration> cpu_time_of(int pid) {
  const auto ns = os::cpu_time_ns(pid);
  return ns ? std::optional(Duration(*ns / 1000)) : std::nullopt;
}

// Whether the pids under `root` are those of our namespace. They are not in a captured tree, or where the host's /proc
// is mounted in a container.
bool is_our_own_proc(const std::string& root) {
  return read_link((root + "/proc/self").c_str()) == std::to_string(getpid());
}

}  // namespace

ProcessProbe::ProcessProbe(std::string root)
    : root_(std::move(root)), proc_(root_), sees_own_pids_(is_our_own_proc(root_)) {}

void ProcessProbe::update(const Model& model, SteadyTime now) {
  if (!sees_own_pids_) return;
  ++round_;
  for (const auto& [key, track] : model.processes()) {
    const Process& process = track.latest();
    if (!process.identity || process.pid <= 0) continue;
    Followed& followed = followed_[process.pid];
    if (std::exchange(followed.round, round_) == round_) continue;
    if (followed.identity != process.identity) {
      followed = {.identity = process.identity, .round = round_};
      start_following(process.pid, model);
    }
    measure(process.pid, followed, now);
  }
  std::erase_if(followed_, [&](const auto& entry) { return entry.second.round != round_; });
  std::erase_if(vitals_, [&](const auto& entry) { return !followed_.contains(entry.first); });
}

void ProcessProbe::start_following(int pid, const Model& model) {
  vitals_.erase(pid);
  const auto start_ticks = proc_.start_ticks(pid);
  const auto status = proc_.status(pid);
  if (!start_ticks || !status) return;

  // Ranks are the children of one launcher, which may itself be the first rank. But a shell's children, each at the
  // head of a process group, are separate jobs, and so are orphans.
  const auto is_parent = [&](const auto& entry) { return entry.second.latest().pid == status->parent; };
  const bool stands_alone = status->parent <= 1 || (getpgid(pid) == pid && getsid(pid) != pid);
  int family = stands_alone ? pid : status->parent;
  if (const auto parent = vitals_.find(status->parent); parent != vitals_.end()) {
    family = parent->second.family;
  } else if (std::ranges::any_of(model.processes(), is_parent)) {
    family = status->parent;
  }
  vitals_[pid] = {.start_ticks = *start_ticks, .family = family};
}

void ProcessProbe::measure(int pid, Followed& followed, SteadyTime now) {
  const auto entry = vitals_.find(pid);
  if (entry == vitals_.end()) return;
  Vitals& vitals = entry->second;
  vitals.age = process_age(vitals.start_ticks);

  if (followed.cpu_time && now - followed.read_at < (vitals.cpu_percent ? kCpuWindow : kShortestCpuWindow)) return;
  const auto cpu_time = cpu_time_of(pid);
  // It has ended, or its pid has gone to a younger process.
  if (cpu_time < followed.cpu_time) {
    vitals_.erase(entry);
    return;
  }
  if (followed.cpu_time)
    vitals.cpu_percent = 100 * to_seconds(*cpu_time - *followed.cpu_time) / to_seconds(now - followed.read_at);
  followed.cpu_time = cpu_time;
  followed.read_at = now;
}

Result<> ProcessProbe::send(const Target& target, int signal) const {
  const int pid = target.pid;
  if (pid <= 0 || !sees_own_pids_) return failure("pid {} is not one of this system's", pid);
  // The process is pinned with a pidfd before it is checked, so that the one that was checked is the one that is
  // signalled.
  const Fd pin = os::pin_process(pid);
  const auto status = proc_.status(pid);
  if (!status) return failure("pid {} has ended", pid);
  if (proc_.start_ticks(pid) != target.start_ticks || !target.name.starts_with(printable(status->name)))
    return failure("pid {} is no longer the process that was shown", pid);
  if (!ProcessIdentifier(root_, std::nullopt).is_surely_local(pid))
    return failure("the driver's pid {} may be another namespace's", pid);

  if (pin ? os::signal_pinned(pin, signal) : kill(pid, signal) == 0) return {};
  return failure("cannot signal pid {}: {}", pid, errno_text(errno));
}

}  // namespace gpuvane::tui
