#include "monitor/detached.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <tuple>

#include "base/file_creation.h"
#include "base/thread.h"
#include "base/units.h"
#include "process/detach.h"

namespace gpuvane {
namespace {

constexpr int kLongestStopMs = 10'000;
constexpr std::size_t kLargestFile = std::size_t{64} << 20;

// A file of this size is written at the start and removed at the end, so that the summary has room even if the disk has
// filled meanwhile.
constexpr std::size_t kSpareRoomBytes = std::size_t{256} << 10;

// Returns the file that will take the monitor's messages.
Result<CreatedFile> prepare_files(const MonitorEntry& entry) {
  auto messages = create_file(entry.messages_path(), Privacy::internal, O_WRONLY | O_APPEND);
  if (!messages) return messages;
  const auto spared = append_to_file(entry.spare_room_path(), Privacy::internal, std::string(kSpareRoomBytes, '\0'));
  if (!spared) return propagate(spared);
  return messages;
}

// The background process. It calls `ready` at its first sample, which lets the process that started it return.
int serve(RegisteredMonitor& registered, const DetachedCallbacks& callbacks, const std::function<void()>& ready) {
  const MonitorEntry& entry = registered.entry;
  close_inherited_descriptors();
  stop_on_usual_signals(registered.mailbox);
  const auto messages = catch_exceptions([&] { return prepare_files(entry); });
  bool has_begun = false;
  const auto on_first_sample = [&] {
    leave_the_terminal(messages->fd.get());
    has_begun = true;
    ready();
  };
  const auto keep_summary = [&](std::string_view markdown) {
    unlink(entry.spare_room_path().c_str());
    return append_to_file(entry.summary_path(), Privacy::internal, markdown);
  };
  const int status =
      messages ? callbacks.monitor({.mailbox = registered.mailbox, .on_first_sample = on_first_sample}, keep_summary)
               : callbacks.report_failure(messages.error());

  if (!has_begun) {
    entry.remove();
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
  }
  std::ignore = append_to_file(entry.status_path(), Privacy::internal, std::to_string(status));
  return status;
}

// Waits for the monitor to close its mailbox, which it does when its files are complete.
Result<> ask_to_stop(const MonitorEntry& entry) {
  const auto has_stopped = stop_owner_of(entry.mailbox_path());
  if (!has_stopped) return failure("cannot reach the monitor '{}': {}", entry.name, errno_text(has_stopped.error()));
  if (*has_stopped) return {};
  return failure("the monitor '{0}' has not stopped yet; is it suspended? Try `gpuvane stop {0}` again", entry.name);
}

Result<int> read_exit_status(const MonitorEntry& entry) {
  const auto status = parse_integer<int>(read_file(entry.status_path(), kLargestFile).value_or(""));
  if (!status) return failure("the monitor '{}' was killed, or its disk was full, before it could finish", entry.name);
  return *status;
}

}  // namespace

Result<int> start_detached(const std::optional<std::string>& name, const DetachedCallbacks& callbacks) {
  return fork_until_ready([&](const std::function<void()>& ready) {
    // The child registers, not the parent, because the mailbox must have no reader but the monitor.
    auto registered = catch_exceptions([&] { return register_monitor(name); });
    return registered ? serve(*registered, callbacks, ready) : callbacks.report_failure(registered.error());
  });
}

tl::expected<bool, int> stop_owner_of(const std::string& mailbox_path) {
  const Fd mailbox = connect_to_mailbox(mailbox_path);
  if (!mailbox && (errno == EMFILE || errno == ENFILE)) return tl::unexpected(errno);
  if (!mailbox) return true;
  pollfd closed{mailbox.get(), 0, 0};
  // If the message cannot be posted, the mailbox has either just been closed, or is full because its owner is
  // suspended. Waiting would help in neither case.
  return poll(&closed, 1, post_to(mailbox, kStopMessage) ? kLongestStopMs : 0) == 1;
}

Result<StoppedMonitor> stop_detached(const std::optional<std::string>& name) {
  const auto entry = find_monitor(name);
  if (!entry) return propagate(entry);
  if (const auto stopped = ask_to_stop(*entry); !stopped) return propagate(stopped);
  return StoppedMonitor{.entry = *entry,
                        .summary = read_file(entry->summary_path(), kLargestFile).value_or(""),
                        .messages = read_file(entry->messages_path(), kLargestFile).value_or(""),
                        .exit_status = read_exit_status(*entry)};
}

}  // namespace gpuvane
