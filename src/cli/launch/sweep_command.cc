#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <limits>

#include "base/exit_status.h"
#include "base/file_creation.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/launch/commands.h"
#include "cli/launch/sweep.h"
#include "cli/launch/sweep_progress.h"
#include "cli/launch/waiting.h"
#include "launch/slurm/launcher.h"
#include "launch/slurm/task.h"
#include "launch/sweep/control/control.h"
#include "launch/sweep/journal/catalog.h"
#include "launch/sweep/keeper/keeper_starter.h"
#include "launch/sweep/measuring/job_meter.h"
#include "launch/sweep/plan/widening.h"
#include "launch/sweep/setup/rerun.h"
#include "monitor/notices.h"
#include "monitor/notifier.h"
#include "options/metric_option.h"
#include "process/detach.h"
#include "process/shell_quote.h"
#include "report/sweep/job_order.h"

namespace gpuvane {
namespace {

using OnStart = std::function<Result<>(const CatalogEntry&)>;
using Launcher = std::function<Result<SweepResult>(SweepFolder&, const CatalogEntry&, SweepObserver&)>;

slurm::ArrayRequest array_pattern(const SweepSettings& settings, const CatalogEntry& entry) {
  slurm::ArrayRequest pattern = *settings.slurm;
  pattern.name = std::filesystem::path(entry.name).filename();
  pattern.output = entry.directory + "/slurm.log";
  return pattern;
}

// Of a sweep that has run before, this lists the jobs that would be added, if there are any.
Result<int> print_dry_run(const SweepSetup& sweep, const std::optional<SweepFolder>& earlier) {
  const SweepSettings& settings = sweep.settings;
  Plan plan = earlier ? earlier->state().plan() : sweep.plan;
  auto addition = find_addition(plan, sweep.plan);
  if (!addition) return propagate(addition);
  const std::size_t kept = addition->positions.empty() ? 0 : plan.size();
  if (kept > 0) plan.additions.push_back(std::move(*addition));
  const std::size_t count = plan.size() - kept;
  constexpr std::size_t kMostListed = 1000;
  std::string text = kept > 0 ? fmt::format("{}, beside the sweep's {}:\n", count_of(count, "new job"), kept)
                              : count_of(count, "job") + ":\n";
  for (JobNumber job = kept + 1; job <= kept + std::min(count, kMostListed); ++job)
    text += fmt::format("  {}\n", printable(plan.line_of(job)));
  if (count > kMostListed) text += fmt::format("  and {} more\n", count - kMostListed);
  if (!settings.slurm) {
    return explain_dry_run(settings.launch.request).and_then([&](const std::string& decision) {
      return print(text + "the first " + decision);
    });
  }
  return slurm::read_largest_array().and_then([&](std::size_t largest) {
    slurm::ArrayRequest first = array_pattern(settings, {sweep.directory, sweep.directory});
    first.size = std::min(largest, count);
    std::vector<std::string> words = sbatch_command(first);
    words.pop_back();  // the task's command, which has no tag yet
    return print(fmt::format("{}would submit {}, as in\n  {} …\n", text,
                             count_of((count + largest - 1) / largest, "array"), printable(quote_command(words))));
  });
}

// It goes by the jobs that were given this time.
int sweep_status(const SweepState& state, const SweepChanges& changes, const SweepResult& result) {
  bool are_all_done = true;
  for (JobNumber job = 1; job <= changes.is_given.size(); ++job)
    are_all_done &= !changes.is_given[job - 1] || state.job(job).state == JobState::done;
  if (are_all_done) return kSuccess;
  if (result.end == SweepEnd::interrupted) return status_of_signal(result.signal);
  return result.end == SweepEnd::timed_out ? kTimedOut : kFailure;
}

std::string sweep_end_notice(const std::string& name, const SweepFolder& folder, const Result<SweepResult>& result,
                             int status) {
  const SweepState& state = folder.state();
  const std::string message = fmt::format("Sweep {}: {}{}", printable(name), describe_counts(folder),
                                          result ? "" : "; " + result.error().message);
  const auto write_counts = [&](JsonWriter& json) {
    json.object("counts", [&] {
      const JobStateCounts counts = count_states(folder);
      for (std::size_t i = 0; i < counts.size(); ++i) json.integer(kJobStateNames.names.at(i), counts.at(i));
    });
  };
  return end_notice({.command = printable(quote_command(state.plan().command)), .sweep = folder.directory()}, message,
                    status, write_counts);
}

std::string how_to_run_again(const std::string& name, const SweepFolder& folder) {
  const SweepState& state = folder.state();
  const std::string retry = "gpuvane jobs retry " + printable(quote_command({name}));
  const std::string all = fmt::format("{} {}", retry, state.size() == 1 ? "1" : fmt::format("1-{}", state.size()));
  if (state.count(JobState::done) == state.size())
    return fmt::format("`{}` runs it again; to keep these results, give another --dir", all);
  if (state.count(JobState::done) == 0) return fmt::format("`{}` runs it again", retry);
  return fmt::format("`{}` runs the others again, and `{}` all of it", retry, all);
}

Result<int> conclude_sweep(const std::string& name, const SweepFolder& folder, const SweepSetup& sweep,
                           OutputFormat format, bool had_work) {
  const auto printed = sort_jobs(folder, {}, sweep.settings.sort).and_then([&](std::vector<JobNumber> jobs) {
    return print(format_jobs(name, folder, std::move(jobs), format, job_table_width()));
  });
  if (!printed) return printed;
  const SweepState& state = folder.state();
  std::string advice;
  if (has_work_left(state)) {
    advice = "; the same command resumes it";
  } else if (!had_work) {
    advice = ", and nothing is left to run\n" + how_to_run_again(name, folder);
  } else if (state.count(JobState::done) < state.size()) {
    advice = fmt::format("; `gpuvane jobs retry {}` runs the others again", printable(name));
  }
  say(fmt::format("sweep {}: {}{}", printable(name), describe_counts(folder), advice));
  return printed;
}

void say_changes(const SweepState& state, const SweepChanges& changes) {
  if (changes.added > 0)
    say(fmt::format("added {} to the {} that the sweep had", count_of(changes.added, "job"),
                    state.size() - changes.added));
  if (changes.left_out > 0)
    say(fmt::format("cancelled {} whose values were left out; giving those again brings them back",
                    count_of(changes.left_out, "job")));
}

// `on_start` is called once nothing is left that could refuse the sweep.
Result<int> launch_with(const Launcher& launcher, const SweepSetup& sweep, OutputFormat format, const OnStart& on_start,
                        Notifier& notifier) {
  const std::string& directory = sweep.directory;
  auto folder = SweepFolder::take(directory, sweep.plan, live_context());
  if (!folder) return propagate(folder);
  const CatalogEntry entry = enter_in_catalog(directory);
  const bool is_new = folder->state().last_launch().host.empty();
  const auto changes = record_launch(*folder, sweep);
  if (!changes) return propagate(changes);
  say_changes(folder->state(), *changes);
  // With nothing to run, --detach stays in the foreground to say so. The launcher is still called, because `gpuvane
  // jobs retry` counts on whoever holds the lock.
  const bool has_work = has_work_left(folder->state());
  if (has_work) {
    say(fmt::format("{} sweep {} in {}: {}", is_new ? "starting" : "resuming", printable(entry.name),
                    printable(directory), is_new ? count_of(folder->state().size(), "job") : describe_counts(*folder)));
    if (const auto started = on_start(entry); !started) return propagate(started);
  }

  const auto result = [&] {
    SweepProgressPrinter printer(*folder);
    return launcher(*folder, entry, printer);
  }();
  if (!result && result.error().kind == Error::Kind::bad_input) return propagate(result);
  const int status = result ? sweep_status(folder->state(), *changes, *result) : kFailure;
  if (notifier) notifier.send_end(sweep_end_notice(entry.name, *folder, result, status));
  if (!result)
    return failure("{}\nJobs that have started go on, and the same command resumes the sweep", result.error().message);
  return conclude_sweep(entry.name, *folder, sweep, format, has_work).map([&](int /*printed*/) { return status; });
}

Result<int> launch_here_or_on_slurm(const SweepSetup& sweep, OutputFormat format, const OnStart& on_start,
                                    Notifier& notifier) {
  const SweepSettings& settings = sweep.settings;
  if (settings.slurm) {
    const Launcher on_slurm = [&](SweepFolder& folder, const CatalogEntry& entry, SweepObserver& printer) {
      return slurm::run_sweep(folder, array_pattern(settings, entry), settings.options.fails_fast, printer);
    };
    return slurm::read_largest_array().and_then(
        [&](std::size_t /*size*/) { return launch_with(on_slurm, sweep, format, on_start, notifier); });
  }
  const WaitLimit limit(settings.options.timeout, live_context());
  const auto engine = start_launcher_engine(limit, all_backends(own_driver_program()));
  if (!engine && limit.ends_start_up()) {
    say(describe_giving_up(*settings.options.timeout, kDriverStartUp));
    return kTimedOut;
  }
  if (!engine) return propagate(engine);
  auto admission = Admission::open(**engine, settings.launch.request, live_context(), kJobMeterFields);
  if (!admission) return propagate(admission);
  const Launcher here = [&](SweepFolder& folder, const CatalogEntry& /*entry*/, SweepObserver& printer) {
    auto result = run_sweep(folder, *admission, settings.options, printer);
    if (result && result->end == SweepEnd::timed_out) {
      printer.on_message(describe_giving_up(*settings.options.timeout, admission->explain_wait()));
    }
    return result;
  };
  return launch_with(here, sweep, format, on_start, notifier);
}

Result<int> launch_sweep(const SweepSetup& sweep, OutputFormat format, const OnStart& on_start) {
  Notifier notifier = Notifier::start(sweep.settings.record.diagnosis.notify, Notifier::Leftovers::stay, warn);
  auto status = launch_here_or_on_slurm(sweep, format, on_start, notifier);
  notifier.finish();
  if (status == status_of_signal(SIGINT)) pass_on_interrupt();
  return status;
}

// Hands the new jobs to the launcher that is running the sweep, and gives the exit status. It gives nothing if the
// sweep is to be launched as usual after all.
Result<std::optional<int>> join_running_launcher(const SweepSetup& sweep, OutputFormat format, bool detaches) {
  auto folder = SweepFolder::open(sweep.directory, Journal::Access::append, live_context());
  if (!folder) return std::nullopt;
  const auto changes = add_for_launcher(*folder, sweep);
  if (!changes) return propagate(changes);
  say_changes(folder->state(), *changes);
  if (changes->added == 0 || !folder->liveness().has_launcher) return std::nullopt;
  JobSelection whole{enter_in_catalog(sweep.directory).name, std::move(*folder)};
  say(fmt::format("the launcher that is running takes them; see `gpuvane jobs {}`", printable(whole.name)));
  if (detaches) return kSuccess;
  return wait_for_jobs(whole, std::nullopt)
      .and_then([&](WaitOutcome /*outcome*/) { return conclude_sweep(whole.name, whole.folder, sweep, format, true); })
      .map([&](int /*printed*/) { return std::optional(sweep_status(whole.folder.state(), *changes, {})); });
}

Result<> check_sweep_sort(const SweepSetup& sweep, const std::optional<SweepFolder>& earlier) {
  std::vector<std::string> names = earlier ? earlier->state().metric_names() : std::vector<std::string>();
  for (const std::string& metric : sweep.settings.record.metrics) add_metric_name(metric, names);
  return check_sort(sweep.settings.sort, sweep.plan, names);
}

Result<int> keep_job_main(const Arguments& arguments) {
  return start_keepers(arguments.operands, live_context()).map([] { return kSuccess; });
}

Result<int> slurm_task_main(const Arguments& arguments) {
  return slurm::run_task(arguments.operands[0], arguments.operands[1], live_context());
}

Result<int> sweep_main(const Arguments& given) {
  Arguments arguments = given;
  const auto sweep = read_sweep(arguments, sweep_command().options, warn, live_context());
  if (!sweep) return propagate(sweep);
  const auto format = choose_format(arguments, kJobTableFormats);
  if (!format) return propagate(format);

  auto earlier = open_earlier_run(*sweep, live_context());
  if (const auto checked = check_sweep_sort(*sweep, earlier); !checked) return propagate(checked);
  if (sweep->settings.launch.is_dry_run) return print_dry_run(*sweep, earlier);
  const bool is_running = earlier && earlier->liveness().has_launcher;
  earlier.reset();
  if (is_running) {
    const auto status = join_running_launcher(*sweep, *format, arguments.flag("detach"));
    if (!status) return propagate(status);
    if (*status) return **status;
  }
  if (arguments.flag("detach")) return launch_detached(*sweep, *format);
  return launch_sweep(*sweep, *format, [](const CatalogEntry&) { return Result<>(); });
}

}  // namespace

std::size_t job_table_width() {
  return isatty(STDOUT_FILENO) != 0 ? output_width() : std::numeric_limits<std::size_t>::max();
}

Result<int> launch_detached(const SweepSetup& sweep, OutputFormat format) {
  return fork_until_ready([&](const std::function<void()>& ready) {
    close_inherited_descriptors();
    return conclude([&] {
      return launch_sweep(sweep, format, [&](const CatalogEntry& entry) {
        return create_file(sweep.directory + "/launcher.log", Privacy::internal, O_WRONLY | O_APPEND)
            .map([&](const CreatedFile& log) {
              say(fmt::format("it goes on in the background; see `gpuvane jobs {}`", printable(entry.name)));
              leave_the_terminal(log.fd.get());
              dup2(log.fd.get(), STDOUT_FILENO);
              ready();
            });
      });
    });
  });
}

Command sweep_command() {
  return {.name = "sweep",
          .summary = "Run a command (after --) for each combination of parameters, as GPUs come free",
          .examples =
              "  gpuvane sweep --mem auto -p lr=1e-3,1e-4 -p seed=0..4 -- python train.py --lr {lr} --seed {seed}\n"
              "  gpuvane sweep --mem 10G --polite --file commands.txt --dir runs --detach\n"
              "  gpuvane sweep sweep.toml\n"
              "  gpuvane sweep --dir runs      # resumes it\n",
          .options = with_job_options(
              {{"param", "NAME=VALUES", "Values for {NAME} in the command, as in a,b,c or 0..4", 'p', /*repeats=*/true},
               {"file", "FILE", "A .toml file, or a file with a shell command on each line; - is stdin", 'f'},
               {"dir", "DIR", "Keep the journal and the logs here (default: in the state directory)"},
               kSortOption,
               {"retries", "N", "Run a failed job again, up to this many times"},
               {"max-parallel", "N", "Run no more jobs than this at once", 'j'},
               {"fail-fast", "", "Start no more jobs once one has failed"},
               {"detach", "", "Go on in the background, even after logout"},
               format_option<kJobTableFormats>()}),
          .operands = {"FILE.toml", "The same as --file", 0, 1},
          .wraps_a_command = true,
          .shared_section = kLimitsSection,
          .run = sweep_main};
}

Command slurm_task_command() {
  return {.name = slurm::kTaskCommand, .operands = {"ORDER", "", 2, 2}, .run = slurm_task_main};
}

Command keep_job_command() {
  return {.name = kKeepJobCommand, .operands = {"ORDER", "", 0, kAnyNumber}, .run = keep_job_main};
}

}  // namespace gpuvane
