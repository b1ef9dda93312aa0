#include "cli/monitor/detached.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/file_creation.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "monitor/registry.h"
#include "process/detach.h"

namespace gpuvane {
namespace {

constexpr int kLongestStopMs = 10'000;
constexpr std::size_t kLargestFile = std::size_t{64} << 20;

// Taken at the start and given back at the end, so that a disk that has filled meanwhile has room for the summary.
constexpr std::size_t kReservedBytes = std::size_t{256} << 10;

// The background process. Until its first sample it shares the caller's stderr and Ctrl-C; then it calls `ready`.
int serve(const MonitorSettings& settings, ClaimedEntry claimed, const std::function<void()>& ready) {
  const MonitorEntry& entry = claimed.entry;
  close_inherited_descriptors();
  stop_on_usual_signals(claimed.mailbox);
  bool has_begun = false;
  const int status = conclude([&]() -> Result<int> {
    const auto messages = create_file(entry.messages_path(), Privacy::internal, O_WRONLY | O_APPEND);
    if (!messages) return propagate(messages);
    const auto reserved = append_to_file(entry.reserve_path(), Privacy::internal, std::string(kReservedBytes, '\0'));
    if (!reserved) return propagate(reserved);
    const auto keep_summary = [&](std::string_view markdown) {
      unlink(entry.reserve_path().c_str());
      return append_to_file(entry.summary_path(), Privacy::internal, markdown);
    };
    const auto on_first_sample = [&] {
      leave_the_terminal(messages->fd.get());
      has_begun = true;
      ready();
    };
    return run_monitor(settings,
                       {.mailbox = claimed.mailbox, .keep_summary = keep_summary, .on_first_sample = on_first_sample});
  });

  if (!has_begun) {
    entry.remove();
    return status == kSuccess ? kFailure : status;
  }
  std::ignore = append_to_file(entry.status_path(), Privacy::internal, std::to_string(status));
  return status;
}

// The monitor closes its mailbox when its files are complete.
Result<> ask_to_stop(const MonitorEntry& entry) {
  const Fd mailbox = connect_to_mailbox(entry.mailbox_path());
  if (!mailbox && (errno == EMFILE || errno == ENFILE))
    return failure("cannot reach the monitor '{}': {}", entry.name, errno_text(errno));
  if (!mailbox) return {};
  pollfd closed{mailbox.get(), 0, 0};
  // A mailbox that takes nothing has just been closed, or else is full because its monitor is stopped.
  if (poll(&closed, 1, post_to(mailbox, kStopMessage) ? kLongestStopMs : 0) == 1) return {};
  return failure("the monitor '{0}' has not stopped yet; is it suspended? Try `gpuvane stop {0}` again", entry.name);
}

}  // namespace

Result<int> monitor_detached(MonitorSettings settings, const std::optional<std::string>& name) {
  settings.prints_samples = false;
  // Only in the child, because the mailbox must have no reader but the monitor.
  const auto status = fork_until_ready([&](const std::function<void()>& ready) {
    return conclude([&] {
      return claim_monitor(name).map([&](ClaimedEntry claimed) { return serve(settings, std::move(claimed), ready); });
    });
  });
  if (status.value_or(kFailure) == kSuccess) {
    say(fmt::format("monitoring in the background; `gpuvane stop{}` prints the summary", name ? ' ' + *name : ""));
  }
  return status;
}

Result<int> stop_detached(const std::optional<std::string>& name) {
  const auto entry = find_monitor(name);
  if (!entry) return propagate(entry);
  if (const auto stopped = ask_to_stop(*entry); !stopped) return propagate(stopped);

  const auto status = parse_integer<int>(read_file(entry->status_path(), kLargestFile).value_or(""));
  // If the summary cannot be printed, it stays for another try.
  if (const auto printed = print(read_file(entry->summary_path(), kLargestFile).value_or("")); !printed)
    return propagate(printed);
  std::ignore = write_all(STDERR_FILENO, read_file(entry->messages_path(), kLargestFile).value_or(""));
  entry->remove();
  if (!status) return failure("the monitor '{}' was killed, or its disk was full, before it could finish", entry->name);
  return *status;
}

}  // namespace gpuvane
