#include "monitor/mark_client.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "host/procfs.h"
#include "process/message.h"

namespace gpuvane {
namespace {

// A launcher may set its variables in a process that is already running, so those are looked up anew for each mark.
std::optional<int> rank_of_this_process() {
  if (const auto rank = parse_integer<int>(environment("RANK").value_or(environment("LOCAL_RANK").value_or(""))))
    return rank;
  static const std::optional<ProcessRank> task = ProcFs("").rank(getpid());
  return task && task->is_of_task ? std::optional(task->number) : std::nullopt;
}

}  // namespace

Result<std::string> parse_phase_name(std::string_view text) {
  std::string name = printable(trim(text));
  if (name.empty() || name.size() > kLongestMark)
    return bad_input("a phase needs a name of 1 to {} bytes", kLongestMark);
  return name;
}

std::string mark_message(std::string_view printable_name, SteadyTime time) {
  const auto rank = rank_of_this_process();
  const std::string sender = rank ? encode_message({"rank", std::to_string(*rank)}) : "";
  return fmt::format("{}mark {} {}\n", sender, time.time_since_epoch().count(), printable_name);
}

bool post_to(const Fd& mailbox, std::string_view message) {
  pollfd writable{mailbox.get(), POLLOUT, 0};
  while (write(mailbox.get(), message.data(), message.size()) < 0) {
    if (errno != EAGAIN || poll(&writable, 1, 1000) == 0) return false;
  }
  return true;
}

Fd connect_to_mailbox(const std::string& path) {
  Fd fifo(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY));
  struct stat file{};
  // Once a monitor has ended, another user could make a FIFO at its path and read our marks.
  const auto is_ours = [&] { return file.st_uid == geteuid() || geteuid() == 0; };
  if (fifo && (fstat(fifo.get(), &file) != 0 || !S_ISFIFO(file.st_mode) || !is_ours())) fifo.close();
  return fifo;
}

}  // namespace gpuvane
