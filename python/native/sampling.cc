// Snapshots, watches and marks.

#include "arguments.h"
#include "engine/threads/fork_guard.h"
#include "frames.h"
#include "launch/ledger/reservations.h"
#include "library/process_engine.h"
#include "monitor/mark_client.h"
#include "task.h"

namespace gpuvane::python {
namespace {

class WatchHandle {
 public:
  explicit WatchHandle(std::unique_ptr<Watch> watch) : watch_(std::move(watch)) {}

  FrameView latest() const { return {history().latest()}; }

  // With the number of frames that have left the history unseen.
  std::tuple<std::vector<FrameView>, History::Cursor> since_last_call() {
    const History::Cursor before = cursor_;
    std::vector<FrameView> frames = since(cursor_);
    const History::Cursor lost = cursor_ - before - frames.size();
    return {std::move(frames), lost};
  }

  std::vector<FrameView> kept() const {
    History::Cursor start = 0;
    return since(start);
  }

  // Prompt whatever the GPUs do, so that it needs no task.
  void stop() const {
    if (const auto watch = watch_.get()) watch->stop();
  }

 private:
  const History& history() const {
    if (watch_.is_inherited()) raise(failure("cannot read this watch: {}", kInheritedMessage).value());
    return watch_.get()->history();
  }

  std::vector<FrameView> since(History::Cursor& cursor) const {
    std::vector<FrameView> views;
    for (auto& frame : history().since(cursor)) views.push_back({std::move(frame)});
    return views;
  }

  ProcessLocal<Watch> watch_;
  History::Cursor cursor_ = 0;
};

Task snapshot(std::string_view gpus, const std::optional<std::string>& fields, bool processes) {
  const Query query{.fields = fields_argument(fields), .processes = processes};
  return Task([selection = gpus_argument(gpus), query](const std::stop_token& stop) {
    return take_snapshot(selection, query, stop).map([&](Frame frame) {
      // What is left of a claim depends on the processes under it.
      auto ledger_view = query.processes ? std::make_shared<const LedgerView>(read_ledger_view(frame)) : nullptr;
      return FrameView{std::make_shared<const Frame>(std::move(frame)), std::move(ledger_view)};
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

// None if no monitor is around this process. The task says whether the monitor, if it is still there, took the mark.
std::optional<Task> post_mark(std::string_view name) {
  const auto path = environment(kMailboxVariable);
  if (!path) return std::nullopt;
  return Task([path, message = mark_message(name, system_clock().steady())](const std::stop_token& /*stop*/) {
    const Fd mailbox = connect_to_mailbox(*path);
    return Result<bool>(!mailbox || post_to(mailbox, message));
  });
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
