#include "launch/run/admission_process.h"

#include <unistd.h>

#include <csignal>

#include "base/thread.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/message.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// The admission process sends these, and the parent answers each "ping":
//   ping
//   gpus <index>...   devices <number>...   set <name> <value>   unset <name>     the parts of the assignment
//   placed <entry id> <instance> <name> <memory fraction>                         its last part
//   timed_out <what it waited for>   or an error_message()

void send_assignment(const MessageChannel& parent, EntryId id, const Assignment& assignment) {
  parent.send(list_message("gpus", assignment.gpus));
  parent.send(list_message("devices", assignment.devices));
  for (const auto& [name, value] : assignment.environment)
    parent.send(value ? Message{"set", name, *value} : Message{"unset", name});
  parent.send({"placed", std::to_string(id), assignment.instance, assignment.name, assignment.memory_fraction});
}

Result<AdmissionOutcome> receive_outcome(MessageChannel& child, LedgerHandle& handle) {
  Assignment assignment;
  while (const auto message = child.receive()) {
    const MessageFields fields(*message);
    const std::string_view kind = fields.kind();
    const std::string first(fields.text(1));
    if (kind == "ping") child.send(*message);
    if (kind == "gpus") assignment.gpus = fields.integers();
    if (kind == "devices") assignment.devices = fields.integers();
    if (kind == "set") assignment.environment[first] = std::string(fields.text(2));
    if (kind == "unset") assignment.environment[first].reset();
    if (kind == "timed_out") return AdmissionOutcome(WaitTimedOut{first});
    if (const auto error = error_in(*message)) return tl::unexpected(*error);
    if (kind != "placed") continue;
    handle.adopt(fields.integer<EntryId>(1).value_or(0));
    assignment.instance = fields.text(2);
    assignment.name = fields.text(3);
    assignment.memory_fraction = fields.text(4);
    return AdmissionOutcome(std::move(assignment));
  }
  return failure("the process that reads the GPUs died, so nothing was started");
}

Result<> wait_on_behalf(const LaunchSettings& settings, LedgerHandle& handle, const AdmissionHooks& hooks,
                        const LaunchContext& context, MessageChannel& parent) {
  const WaitLimit limit(settings.timeout, context);
  const auto engine = hooks.start_engine(limit);
  if (!engine && limit.ends_start_up()) {
    parent.send({"timed_out", kDriverStartUp});
    return {};
  }
  if (!engine) return propagate(engine);
  auto admission = Admission::open(**engine, settings.request, context);
  if (!admission) return propagate(admission);

  // Each try waits for an answer from the parent. So while the parent is stopped and could not use a card, we reserve
  // nothing and let its queue entry expire.
  const auto parent_answers = [&] { return parent.send({"ping"}) && parent.receive().has_value(); };
  const auto placement =
      wait_for_placement(*admission, settings.request.need, handle,
                         {.timeout = limit.left(), .on_waiting = hooks.on_waiting, .keep_waiting = parent_answers});
  if (!placement) return propagate(placement);
  if (*placement) {
    hooks.after_placement(*admission, **placement,
                          [&] { send_assignment(parent, handle.id(), (*placement)->assignment); });
  } else {
    parent.send({"timed_out", admission->explain_wait()});
  }
  return {};
}

}  // namespace

Result<AdmissionOutcome> wait_in_admission_process(const LaunchSettings& settings, LedgerHandle& handle,
                                                   const AdmissionHooks& hooks, const LaunchContext& context) {
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  const auto child = fork_child([&] {
    signal_when_orphaned(SIGKILL);
    ends->first.close();
    close_inherited_descriptors();
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) discard_stream(stream);
    const Result<> waited =
        catch_exceptions([&] { return wait_on_behalf(settings, handle, hooks, context, ends->second); });
    if (waited) return 0;
    // The error goes in a message because the parent does not wait for our exit, which a driver can delay for ever.
    ends->second.send(error_message(waited.error()));
    return 1;
  });
  if (!child) return propagate(child);
  ends->second.close();
  return receive_outcome(ends->first, handle);
}

}  // namespace gpuvane
