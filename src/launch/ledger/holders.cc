#include "launch/ledger/holders.h"

#include "base/command_text.h"
#include "base/text.h"
#include "host/host.h"
#include "host/procfs.h"

namespace gpuvane {
namespace {

constexpr std::size_t kShownCommandWidth = 40;

Holder holder_with_pid(const LedgerEntry& entry, int pid, const ProcFs& processes) {
  Holder holder{.pid = pid, .user = entry.uid ? user_name(*entry.uid) : "someone"};
  if (pid == 0) return holder;
  const std::string line = processes.command_line(pid);
  constexpr std::string_view kDashes = " -- ";
  const std::size_t dashes = line.find(kDashes);
  holder.command = without_program_directory(dashes == std::string::npos ? line : line.substr(dashes + kDashes.size()));
  return holder;
}

}  // namespace

Holder holder_of(const ReservationEntry& reservation, const ProcFs& processes) {
  return holder_with_pid(reservation, reservation.keeper != 0 ? reservation.keeper : reservation.launcher, processes);
}

Holder holder_of(const QueueEntry& queued, const ProcFs& processes) {
  return holder_with_pid(queued, queued.launcher, processes);
}

Holder holder_of(const Process& process) {
  if (!process.identity) return {.pid = process.pid, .user = "someone"};
  return {process.pid, process.identity->user, std::string(without_program_directory(process.identity->command))};
}

std::string describe(const Holder& holder) {
  if (holder.pid == 0) return holder.user + " (in another pid namespace)";
  if (holder.command.empty()) return fmt::format("{} (pid {})", holder.user, holder.pid);
  return fmt::format("{} (pid {}: {})", holder.user, holder.pid, shorten_command(holder.command, kShownCommandWidth));
}

}  // namespace gpuvane
