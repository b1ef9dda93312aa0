#include <unistd.h>

#include "analysis/summarizer.h"
#include "cli/console.h"
#include "cli/fleet_access.h"
#include "cli/gpu_access.h"
#include "cli/history_access.h"
#include "cli/host_options.h"
#include "cli/read_options.h"
#include "host/host.h"
#include "launch/ledger/reservations.h"
#include "ssh/host_watch.h"
#include "tui/session.h"
#include "tui/sources/live.h"
#include "tui/sources/remote.h"
#include "tui/sources/replay.h"
#include "tui/sources/save_history.h"

namespace gpuvane {
namespace {

void show(tui::Terminal& terminal, tui::Source& source, const Arguments& arguments) {
  tui::Abilities abilities = tui::abilities_from_environment();
  abilities.unicode &= !arguments.flag("ascii");
  tui::run_session(terminal, abilities, source, {.only_mine = arguments.flag("mine")});
}

Result<int> show_live(const Arguments& arguments, const ReadOptions& options) {
  const auto engine = start_engine({.needed = options.selection.gpus});
  if (!engine) return propagate(engine);
  const auto gpus = select_gpus(**engine, options.selection.gpus);
  if (!gpus) return propagate(gpus);
  const Duration period = options.import.interval.value_or(1s);
  const std::string user = user_name(getuid());

  const auto terminal = tui::Terminal::take_over();
  if (!terminal) return propagate(terminal);
  tui::Live live(**engine, {.gpus = *gpus,
                            .period = period,
                            .host = host_name(),
                            .user = user,
                            .may_signal = !arguments.flag("readonly"),
                            .read_ledger_view = read_ledger_view,
                            .open_memory = open_memory,
                            .wake = [&] { (*terminal)->wake(); },
                            .save =
                                [&](CompressedFrameBuffer& history) {
                                  return tui::save_history(history, host_name(), period, system_clock().wall());
                                }});
  show(**terminal, live, arguments);
  return kSuccess;
}

Result<int> show_fleet(const Arguments& arguments, const ReadOptions& options, FleetAccess access) {
  access.server.warn = nullptr;  // a warning on stderr would be written across the screen
  const auto read = [access, gpus = options.selection.gpus] {
    return prometheus::read_fleet(access.server, {access.match, gpus, kLiveFields});
  };
  const auto first = read();
  if (!first) return propagate(first);

  const auto terminal = tui::Terminal::take_over();
  if (!terminal) return propagate(terminal);
  tui::Remote remote({.server = access.server.name,
                      .period = options.import.interval.value_or(5s),
                      .read = read,
                      .wake = [&] { (*terminal)->wake(); }},
                     *first, system_clock());
  show(**terminal, remote, arguments);
  return kSuccess;
}

Result<int> show_hosts(const Arguments& arguments, const ReadOptions& options, const HostOptions& lab) {
  const Duration period = options.import.interval.value_or(1s);
  const auto terminal = tui::Terminal::take_over();
  if (!terminal) return propagate(terminal);
  auto started = ssh::HostWatch::start({lab.hosts, options.selection.gpus, kLiveFields, lab.timeout}, period);
  if (!started) return propagate(started);
  const std::shared_ptr<ssh::HostWatch> watch = std::move(*started);
  const auto first = watch->take_latest();
  if (!first) return propagate(first);

  const auto read = [weak = std::weak_ptr(watch)]() -> Result<Fleet> {
    const auto alive = weak.lock();
    return alive ? alive->take_latest() : failure("the screen is closed");
  };
  tui::Remote remote({.server = count_of(lab.hosts.size(), "host"),
                      .user = user_name(getuid()),
                      .period = period,
                      .read = read,
                      .wake = [&] { (*terminal)->wake(); }},
                     *first, system_clock());
  show(**terminal, remote, arguments);
  return kSuccess;
}

Result<int> show_replay(const Arguments& arguments, const std::vector<std::string>& paths, ReadOptions options) {
  if (!tui::Terminal::is_available()) return bad_input("a replay needs a terminal; `gpuvane report FILE` does not");
  // An interval from the configuration says how often to sample live, and not how often this log was sampled.
  if (!arguments.was_given("interval")) options.import.interval.reset();
  auto stored = tui::SeekableRun::load([&](FrameSink& sink) {
    return read_run(paths, options, sink).map([](const StoredRun& run) { return std::pair(run.start, run.end); });
  });
  if (!stored) return propagate(stored);
  tui::Replay replay(std::move(*stored), user_name(getuid()), system_clock());

  const auto terminal = tui::Terminal::take_over();
  if (!terminal) return propagate(terminal);
  show(**terminal, replay, arguments);
  return kSuccess;
}

Result<int> top_main(const Arguments& arguments) {
  OptionReader reader(arguments);
  const ReadOptions options = read_options(reader);
  if (!reader.result()) return propagate(reader.result());
  const auto history = open_history(arguments, options);
  if (!history) return propagate(history);
  if (*history) return show_replay(arguments, (*history)->paths, (*history)->options);
  const auto lab = read_host_options(arguments);
  if (!lab) return propagate(lab);
  const auto fleet = *lab ? std::nullopt : open_fleet(arguments);
  if (!fleet) return propagate(fleet);
  if (!arguments.operands.empty()) return show_replay(arguments, arguments.operands, options);
  for (const std::string_view name : {"from", "to", "columns"}) {
    if (arguments.text(name)) return bad_input("--{} is for replaying a FILE or --history", name);
  }
  if (!tui::Terminal::is_available()) return status_command().run(arguments);
  if (*lab) return show_hosts(arguments, options, **lab);
  return *fleet ? show_fleet(arguments, options, **fleet) : show_live(arguments, options);
}

}  // namespace

Command top_command() {
  std::vector<Option> options = with_read_options({{"mine", "", "Start with only your own processes listed"},
                                                   {"readonly", "", "Never signal a process"},
                                                   {"ascii", "", "Draw with ASCII characters only"},
                                                   kHistoryOption});
  std::ranges::find(options, "interval", &Option::name)->help =
      "The time between samples (default: 1 s), also for a log without times";
  return {.name = "top",
          .summary = "Watch the GPUs and their processes on a live screen, or replay a run on it",
          .examples =
              "  gpuvane top\n"
              "  gpuvane top --gpus 0-3 --interval 250ms --readonly\n"
              "  gpuvane top run.gpv\n"
              "  gpuvane top --history --from 03:00\n"
              "  gpuvane top --hosts gpu1,gpu2,gpu3\n"
              "  gpuvane top --prometheus http://prometheus:9090\n",
          .options = with_fleet_options(with_host_options(std::move(options))),
          .operands = {"FILE", "A recording or logs to replay; - is stdin", 0, kAnyNumber},
          .shared_section = kLabSection,
          .run = top_main};
}

}  // namespace gpuvane
