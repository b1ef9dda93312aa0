// Snapshots, watches and marks.

#include "arguments.h"
#include "engine/threads/fork_guard.h"
#include "frames.h"
#include "launch/ledger/reservations.h"
#include "library/process_engine.h"
#include "model/health.h"
#include "monitor/mark_client.h"
#include "task.h"

namespace gpuvane::python {
namespace {

class WatchHandle {
 public:
  explicit WatchHandle(std::unique_ptr<Watch> watch) : watch_(std::move(watch)) {}

  FrameView latest() const { return {current_history().latest()}; }

  // Also returns the number of frames that left the history before they were read.
  std::tuple<std::vector<FrameView>, History::Cursor> since_last_call() {
    const History::Cursor before = cursor_;
    std::vector<FrameView> frames = since(current_history(), cursor_);
    const History::Cursor lost = cursor_ - before - frames.size();
    return {std::move(frames), lost};
  }

  std::vector<FrameView> kept() const {
    History::Cursor start = 0;
    return since(history(), start);
  }

  // This returns promptly even while a GPU hangs, so it needs no task.
  void stop() const {
    if (const auto watch = watch_.get()) watch->stop();
  }

 private:
  const History& history() const {
    if (watch_.is_inherited()) raise(failure("cannot read this watch: {}", kInheritedMessage).value());
    return watch_.get()->history();
  }

  // Raises if sampling has failed, because the newest frame would otherwise pass for a current one.
  const History& current_history() const {
    const History& kept = history();
    or_raise(watch_.get()->result());
    return kept;
  }

  static std::vector<FrameView> since(const History& frames, History::Cursor& cursor) {
    std::vector<FrameView> views;
    for (auto& frame : frames.since(cursor)) views.push_back({std::move(frame)});
    return views;
  }

  ProcessLocal<Watch> watch_;
  History::Cursor cursor_ = 0;
};

Task snapshot(std::string_view gpus, const std::optional<std::string>& fields, bool processes) {
  const FieldSet shown = fields_argument(fields);
  // With processes, a snapshot is all that `status` gives, health included.
  const Query query{.fields = processes ? shown | kHealthFields : shown, .processes = processes};
  return Task([selection = gpus_argument(gpus), query, shown](const std::stop_token& stop) {
    return take_snapshot(selection, query, stop).map([&](Frame frame) {
      // The unallocated part of a reservation can be worked out only from the job's processes.
      auto ledger_view = query.processes ? std::make_shared<const LedgerView>(read_ledger_view(frame)) : nullptr;
      return FrameView{std::make_shared<const Frame>(std::move(frame)), std::move(ledger_view), shown};
    });
  });
}

Task watch(std::string_view gpus, const std::optional<std::string>& fields, bool processes, std::string_view period,
           std::string_view keep) {
  const WatchOptions options{.query = {.fields = fields_argument(fields), .processes = processes},
                             .period = argument("period", parse_interval(period)),
                             .keep = argument("keep", parse_duration(keep))};
  return Task([selection = gpus_argument(gpus), options](const std::stop_token& stop) {
    return start_watch(selection, options, stop).map([](auto started) { return WatchHandle(std::move(started)); });
  });
}

// Returns nothing if no `gpuvane monitor` is around this process. The task's result is false only if that monitor is
// still running and did not take the mark.
std::optional<Task> post_mark(std::string_view name) {
  const auto path = environment(kMailboxVariable);
  if (!path) return std::nullopt;
  const auto post = [path, message = mark_message(name, system_clock().steady())](const std::stop_token& /*stop*/) {
    const Fd mailbox = connect_to_mailbox(*path);
    return Result<bool>(!mailbox || post_to(mailbox, message));
  };
  return Task(post, Task::IfNoThread::run_here);
}

}  // namespace

void bind_sampling(nb::module_& module) {
  nb::class_<WatchHandle>(module, "Watch")
      .def("latest", &WatchHandle::latest)
      .def("since_last_call", &WatchHandle::since_last_call)
      .def("kept", &WatchHandle::kept)
      .def("stop", &WatchHandle::stop);
  module.def("snapshot", snapshot, nb::arg("gpus"), nb::arg("fields").none(), nb::arg("processes"))
      .def("watch", watch, nb::arg("gpus"), nb::arg("fields").none(), nb::arg("processes"), nb::arg("period"),
           nb::arg("keep"))
      .def("phase_name", [](const nb::bytes& text) { return or_raise(parse_phase_name(to_string(text))); })
      .def("post_mark", post_mark);
  module.attr("BETWEEN_PHASES") = kBetweenPhases;
}

}  // namespace gpuvane::python
