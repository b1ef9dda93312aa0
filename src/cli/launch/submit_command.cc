#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/ranges.h>

#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/launch/commands.h"
#include "cli/launch/waiting.h"
#include "launch/submit/submission.h"
#include "options/metric_option.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// A name stands where `gpuvane jobs` takes ids and the numbers of a sweep's jobs, and in a Slurm job's name.
Result<std::string> parse_job_name(std::string_view text) {
  constexpr std::size_t kLongestName = 100;
  if (text.empty() || text.size() > kLongestName || printable(text) != text ||
      text.find_first_of(",|") != std::string_view::npos)
    return bad_input("'{}' cannot name a job; use 1 to {} printable characters other than ',' and '|'", printable(text),
                     kLongestName);
  if (names_job_ids(text) || names_jobs(text)) return bad_input("'{}' would be taken for a job's id or number", text);
  return std::string(text);
}

Result<int> parse_priority(std::string_view text) {
  const auto priority = parse_integer<int>(text.starts_with('+') ? text.substr(1) : text);
  if (!priority) return bad_input("'{}' is not a whole number", printable(text));
  return *priority;
}

// Gives the ids, joined by commas. A name stands for the newest job that has it.
Result<std::string> parse_after(std::string_view text) {
  std::set<JobId> ids;
  for (const std::string_view word : split(text, ',')) {
    const auto found = find_submitted(word, live_context());
    if (!found) return propagate(found);
    if (found->empty()) return bad_input("there is no job '{}'; `gpuvane jobs` lists them", printable(word));
    ids.insert(names_job_ids(word) ? found->begin() : found->end() - 1, found->end());
  }
  std::vector<std::string> words;
  words.reserve(ids.size());
  for (const JobId id : ids) words.push_back(format_job_id(id));
  return fmt::to_string(fmt::join(words, ","));
}

Result<SweepSettings> read_submit_settings(const Arguments& arguments) {
  // A sweep's settings would let `--mem auto` pass.
  if (const auto limits = read_launch_settings(arguments); !limits) return propagate(limits);
  std::string name;
  std::string after;
  int priority = 0;
  OptionReader options(arguments);
  options.read("name", name, parse_job_name);
  options.read("priority", priority, parse_priority);
  options.read("after", after, parse_after);
  if (!options.result()) return propagate(options.result());
  auto settings = read_sweep_settings(arguments, warn, live_context());
  if (!settings) return settings;
  if (settings->slurm && priority != 0) warn("ignoring --priority: Slurm chooses the order");
  settings->record.options["priority"] = std::to_string(priority);
  settings->record.options["after"] = after;
  return settings;
}

// Refuses a job that could never start. A child asks the driver, because we must stay without threads. If the driver
// is slow to answer, the job is taken, and its waiter finds out.
Result<> check_it_could_start(const LaunchRequest& request) {
  constexpr Duration kLongestCheck = 5s;
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  const auto child = fork_child([&] {
    signal_when_orphaned(SIGKILL);
    close_inherited_descriptors();
    leave_the_terminal();
    const auto engine = start_launcher_engine(WaitLimit(std::nullopt, live_context()), all_backends());
    const Result<> opened =
        engine ? Admission::open(**engine, request, live_context()).map([](const Admission&) {}) : propagate(engine);
    ends->second.send(opened ? Message{"fits"} : error_message(opened.error()));
    return 0;
  });
  if (!child) return propagate(child);
  ends->second.close();
  const auto answer = ends->first.receive_within(kLongestCheck);
  if (const auto error = answer ? error_in(*answer) : std::nullopt) return tl::unexpected(*error);
  return {};
}

Result<int> submit_main(const Arguments& arguments) {
  const auto settings = read_submit_settings(arguments);
  if (!settings) return propagate(settings);
  if (settings->launch.is_dry_run) {
    if (settings->slurm) return bad_input("--dry-run explains the choice of cards, which --slurm leaves to Slurm");
    return explain_dry_run(settings->launch.request).and_then(print);
  }
  if (arguments.command.empty())
    return bad_input("`submit` needs a command, as in `gpuvane submit --mem 20G -- python train.py`");
  if (!settings->slurm && !is_known_to_fit(settings->record, live_context())) {
    if (const auto checked = check_it_could_start(settings->launch.request); !checked) return propagate(checked);
  }
  // It is only a warning, and none if an earlier job may build the program or another node may have it.
  const std::string& program = arguments.command.front();
  if (!settings->slurm && !arguments.text("after") && is_program_missing(program))
    warn(fmt::format("there is no program '{}', so the job will fail unless there is one by its turn",
                     printable(program)));
  return submit_job({.command = arguments.command}, *settings, live_context()).and_then([](JobId id) {
    return print(format_job_id(id) + '\n');
  });
}

}  // namespace

Command submit_command() {
  return {
      .name = "submit",
      .summary = "Queue a command (after --) to run when a GPU is free, even after logout, and print its id",
      .examples =
          "  gpuvane submit --mem 20G -- python train.py\n"
          "  gpuvane submit --name eval --after j1 --metric 'loss=loss: (\\S+)' -- python eval.py\n"
          "  gpuvane jobs wait $(gpuvane submit --priority 5 -- python train.py)\n",
      .options = with_job_options({{"name", "NAME", "A name to show, which can stand for the job's id"},
                                   {.name = "after",
                                    .value = "ID",
                                    .help = "Start only once that job has succeeded; can be repeated",
                                    .repeats = true},
                                   {"priority", "N", "Among your own jobs, a higher number goes first (default: 0)"}}),
      .wraps_a_command = true,
      .shared_section = kLimitsSection,
      .run = submit_main};
}

}  // namespace gpuvane
