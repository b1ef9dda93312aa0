// Reservations, through the launcher's own limits and ledger.

#include <unistd.h>

#include <algorithm>

#include "engine/threads/fork_guard.h"
#include "launch/limits/limit_options.h"
#include "launch/run/admission.h"
#include "launch/run/wait_limit.h"
#include "library/process_engine.h"
#include "options/config.h"
#include "task.h"

namespace gpuvane::python {
namespace {

// The keyword arguments of reserve() that were given, as text.
using Keywords = std::vector<std::tuple<std::string, std::string>>;

Result<LaunchSettings> read_keywords(const Keywords& keywords, const Task::Tell& tell) {
  Arguments arguments;
  for (const auto& [keyword, text] : keywords) {
    std::string option = keyword;
    std::ranges::replace(option, '_', '-');
    arguments.settings[option] = {text, keyword};
  }
  const auto warn = [&](std::string_view message) { tell(std::string(message)); };
  return apply_configuration({kLimitsSection}, with_limit_options({kNoMaskOption}), arguments, warn).and_then([&] {
    return read_launch_settings(arguments);
  });
}

// A reservation that only this process holds. A child that had a copy of the descriptor would keep it after we are
// killed.
struct OwnReservation {
  explicit OwnReservation(LedgerHandle opened)
      : ledger_handle(std::move(opened)), privacy(ledger_handle.descriptor()) {}
  OwnReservation(const OwnReservation&) = delete;
  OwnReservation& operator=(const OwnReservation&) = delete;
  ~OwnReservation() { ledger_handle.release(); }

  static Result<std::shared_ptr<OwnReservation>> open() {
    const DriverCall holds_off_forks;
    return open_ledger_handle().map(
        [](LedgerHandle ledger_handle) { return std::make_shared<OwnReservation>(std::move(ledger_handle)); });
  }

  LedgerHandle ledger_handle;
  ClosedInChildren privacy;
};

// What backs Python's Lease.
struct LeaseHandle {
  LeaseHandle(std::shared_ptr<OwnReservation> held, Assignment given)
      : own(std::move(held)), assignment(std::move(given)) {}
  LeaseHandle(LeaseHandle&&) = default;

  ProcessLocal<OwnReservation> own;
  Assignment assignment;
};

// The reservation, or else what it was still waiting for.
using Outcome = std::tuple<std::optional<LeaseHandle>, std::string>;

Result<Outcome> wait_for_turn(const Keywords& keywords, const std::stop_token& stop, const Task::Tell& tell) {
  const auto settings = read_keywords(keywords, tell);
  if (!settings) return propagate(settings);
  const LaunchRequest& request = settings->request;
  const WaitLimit limit(settings->timeout, live_context());
  const auto engine = process_engine(stop, [&] { return limit.ends_start_up(); });
  if (!engine && limit.ends_start_up()) return Outcome(std::nullopt, kDriverStartUp);
  if (!engine) return propagate(engine);
  const Patience patience{.timeout = limit.left(),
                          .on_waiting = [&](const std::string& reason) { tell("waiting for " + reason); },
                          .keep_waiting = [&] { return !stop.stop_requested(); }};
  auto admission = Admission::open(**engine, request, live_context());
  if (!admission) return propagate(admission);
  const auto own = OwnReservation::open();
  if (!own) return propagate(own);
  LedgerHandle& ledger_handle = (*own)->ledger_handle;
  const auto placement = wait_for_placement(*admission, request.need, ledger_handle, patience);
  if (!placement) return propagate(placement);
  if (!*placement) return Outcome(std::nullopt, stop.stop_requested() ? "" : admission->explain_wait());
  return ledger_handle.name_keeper(getpid()).map(
      [&] { return Outcome(LeaseHandle(*own, (*placement)->assignment), ""); });
}

Task reserve(const Keywords& keywords) {
  return Task(
      [keywords](const std::stop_token& stop, const Task::Tell& tell) { return wait_for_turn(keywords, stop, tell); });
}

void release(const LeaseHandle& handle) {
  if (const auto own = handle.own.get()) own->ledger_handle.release();
}

nb::list environment_of(const LeaseHandle& handle) {
  nb::list changes;
  for (const auto& [name, value] : handle.assignment.environment) changes.append(nb::make_tuple(name, value));
  return changes;
}

}  // namespace

void bind_reserve(nb::module_& module) {
  nb::class_<LeaseHandle>(module, "Lease")
      .def("is_inherited", [](const LeaseHandle& handle) { return handle.own.is_inherited(); })
      .def("release", release)
      .def("gpus", [](const LeaseHandle& handle) { return handle.assignment.gpus; })
      .def("devices", [](const LeaseHandle& handle) { return handle.assignment.devices; })
      .def("name", [](const LeaseHandle& handle) { return handle.assignment.name; })
      .def("environment", environment_of);
  module.def("reserve", reserve);
}

}  // namespace gpuvane::python
