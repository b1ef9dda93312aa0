#include "cli/launch/admission_process.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/duration_text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// A message is one of these letters, and its fields after NULs.
constexpr std::string_view kPing = "?";
constexpr std::string_view kGranted = "g";  // the entry's id, the four texts of the assignment, its variables
constexpr std::string_view kEnded = "x";    // the exit status

bool send_message(const Fd& socket, const std::vector<std::string>& fields) {
  const std::string message = fmt::to_string(fmt::join(fields, std::string_view("\0", 1)));
  return send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) > 0;
}

// Empty if the other end has gone.
std::string receive_message(const Fd& socket) {
  std::string message(std::size_t{1} << 15, '\0');
  message.resize(read_some(socket.get(), message).value_or(0));
  return message;
}

std::vector<std::string> encode_grant(EntryId id, const Assignment& assignment) {
  std::vector<std::string> fields{std::string(kGranted), std::to_string(id), assignment.gpus,
                                  assignment.devices,    assignment.picked,  assignment.name};
  for (const auto& [name, value] : assignment.environment) fields.push_back(value ? name + '=' + *value : name);
  return fields;
}

Assignment decode_grant(std::span<const std::string_view> fields) {
  Assignment assignment{std::string(fields[2]), std::string(fields[3]), std::string(fields[4]), std::string(fields[5])};
  for (const std::string_view variable : fields.subspan(6)) {
    const std::size_t equals = variable.find('=');
    auto& value = assignment.environment[std::string(variable.substr(0, equals))];
    if (equals != std::string_view::npos) value = variable.substr(equals + 1);
  }
  return assignment;
}

Result<int> scout(const LaunchSettings& settings, LedgerHandle& handle, const AfterGrant& after_grant,
                  const Fd& parent) {
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  auto admission = Admission::open(**engine, settings.request);
  if (!admission) return propagate(admission);

  // While the parent is stopped, so are we: it could not use a card, and must lose its place.
  const auto parent_answers = [&] {
    return send_message(parent, {std::string(kPing)}) && !receive_message(parent).empty();
  };
  const auto placement =
      wait_for_placement(*admission, settings.request.need, handle,
                         {.timeout = settings.timeout,
                          .on_message = [](const std::string& message) { say("waiting for " + message); },
                          .keep_waiting = parent_answers});
  if (!placement) return propagate(placement);
  if (!*placement) {
    say(fmt::format("gave up after {} of waiting for {}", format_duration(settings.timeout.value_or(0s)),
                    admission->decision().explain_wait()));
    return kTimedOut;
  }
  const auto message = encode_grant(handle.id(), (*placement)->assignment);
  after_grant(*admission, **placement, [&] { send_message(parent, message); });
  return kSuccess;
}

}  // namespace

tl::expected<Assignment, int> wait_through_scout(const LaunchSettings& settings, LedgerHandle& handle,
                                                 const AfterGrant& after_grant) {
  const auto fail = [](std::string_view message) {
    say(message);
    return tl::unexpected(kFailure);
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a socket pair: " + errno_text(errno));
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const auto child = fork_child([&] {
    signal_when_orphaned(SIGKILL);
    ours.close();
    close_inherited_descriptors();
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) discard_stream(stream);
    const int status = conclude([&] { return scout(settings, handle, after_grant, theirs); });
    // The parent does not wait for our end, which a driver can put off for good.
    send_message(theirs, {std::string(kEnded), std::to_string(status)});
    return status;
  });
  if (!child) return fail(child.error().message);
  theirs.close();

  for (;;) {
    const std::string message = receive_message(ours);
    const auto fields = split(message, '\0');
    if (fields.front() == kEnded) return tl::unexpected(parse_integer<int>(fields.back()).value_or(kFailure));
    if (fields.front() == kGranted) {
      handle.adopt(parse_integer<EntryId>(fields[1]).value_or(0));
      return decode_grant(fields);
    }
    if (message.empty() || !send_message(ours, {std::string(kPing)})) {
      return fail("the process that reads the GPUs died, so nothing was started");
    }
  }
}

}  // namespace gpuvane
