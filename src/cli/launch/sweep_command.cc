#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <limits>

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
#include "launch/sweep/catalog.h"
#include "launch/sweep/job_keeper.h"
#include "launch/sweep/job_meter.h"
#include "monitor/notices.h"
#include "monitor/notifier.h"
#include "process/detach.h"
#include "process/shell_quote.h"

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

Result<int> print_dry_run(const SweepSetup& sweep) {
  const Plan& plan = sweep.plan;
  const SweepSettings& settings = sweep.settings;
  constexpr std::size_t kMostListed = 1000;
  std::string text = count_of(plan.size(), "job") + ":\n";
  for (JobNumber job = 1; job <= std::min(plan.size(), kMostListed); ++job)
    text += fmt::format("  {}\n", printable(plan.line_of(job)));
  if (plan.size() > kMostListed) text += fmt::format("  and {} more\n", plan.size() - kMostListed);
  if (!settings.slurm) {
    return explain_dry_run(settings.launch.request).and_then([&](const std::string& decision) {
      return print(text + "the first " + decision);
    });
  }
  return slurm::read_largest_array().and_then([&](std::size_t largest) {
    slurm::ArrayRequest first = array_pattern(settings, {sweep.directory, sweep.directory});
    first.size = std::min(largest, plan.size());
    std::vector<std::string> words = sbatch_command(first);
    words.pop_back();  // the task's command, which has no tag yet
    return print(fmt::format("{}would submit {}, as in\n  {} …\n", text,
                             count_of((plan.size() + largest - 1) / largest, "array"),
                             printable(quote_command(words))));
  });
}

int sweep_status(const SweepState& state, const SweepResult& result) {
  if (state.count(JobState::done) == state.size()) return kSuccess;
  if (result.end == SweepEnd::interrupted) return 128 + result.signal;
  return result.end == SweepEnd::timed_out ? kTimedOut : kFailure;
}

std::string sweep_end_notice(const std::string& name, const SweepFolder& folder, const Result<SweepResult>& result) {
  const SweepState& state = folder.state();
  const std::string message = fmt::format("Sweep {}: {}{}", printable(name), describe_counts(folder),
                                          result ? "" : "; " + result.error().message);
  const auto write_counts = [&](JsonWriter& json) {
    json.object("counts", [&] {
      for (const std::string_view word : kJobStateNames.names)
        json.integer(word, state.count(*kJobStateNames.find(word)));
    });
  };
  return end_notice({.command = printable(quote_command(state.plan().command)), .sweep = folder.directory()}, message,
                    result ? sweep_status(state, *result) : kFailure, write_counts);
}

Result<int> conclude_sweep(const std::string& name, const SweepFolder& folder, OutputFormat format,
                           const SweepResult& result) {
  if (const auto printed = print(format_jobs(name, folder, {}, format, job_table_width())); !printed) return printed;
  const SweepState& state = folder.state();
  std::string advice;
  if (state.count(JobState::pending) + state.count(JobState::running) > 0) {
    advice = "; the same command resumes it";
  } else if (state.count(JobState::done) < state.size()) {
    advice = fmt::format("; `gpuvane jobs retry {}` runs the others again", printable(name));
  }
  say(fmt::format("sweep {}: {}{}", printable(name), describe_counts(folder), advice));
  return sweep_status(state, result);
}

// `on_start` is called once nothing is left that could refuse the sweep.
Result<int> launch_with(const Launcher& launcher, const SweepSetup& sweep, OutputFormat format, const OnStart& on_start,
                        Notifier& notifier) {
  const std::string& directory = sweep.directory;
  auto folder = SweepFolder::take(directory, sweep.plan, live_context());
  if (!folder) return propagate(folder);
  const CatalogEntry entry = enter_in_catalog(directory);
  const bool is_new = folder->state().last_launch().host.empty();
  if (const auto written = folder->record(launch_record(sweep.settings.record)); !written) return propagate(written);
  say(fmt::format("{} sweep {} in {}: {}", is_new ? "starting" : "resuming", printable(entry.name),
                  printable(directory), is_new ? count_of(folder->state().size(), "job") : describe_counts(*folder)));
  if (const auto started = on_start(entry); !started) return propagate(started);

  const auto result = [&] {
    SweepProgressPrinter printer(*folder);
    return launcher(*folder, entry, printer);
  }();
  if (!result && result.error().kind == Error::Kind::bad_input) return propagate(result);
  if (notifier) notifier.send_end(sweep_end_notice(entry.name, *folder, result));
  if (!result)
    return failure("{}\nJobs that have started go on, and the same command resumes the sweep", result.error().message);
  return conclude_sweep(entry.name, *folder, format, *result);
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
  if (status == 128 + SIGINT) pass_on_interrupt();
  return status;
}

Result<int> keep_job_main(const Arguments& arguments) {
  return keep_job(arguments.operands, live_context()).map([] { return kSuccess; });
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

  if (sweep->settings.launch.is_dry_run) return print_dry_run(*sweep);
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
          .options = with_limit_options(with_diagnosis_options(
              {{"param", "NAME=VALUES", "Values for {NAME} in the command, as in a,b,c or 0..4", 'p', /*repeats=*/true},
               {"file", "FILE",
                "Read the jobs from a .toml file, or from a file with a shell command on each line (- is stdin)", 'f'},
               {"dir", "DIR", "Keep the journal and the logs here (default: a folder in the state directory)"},
               {"retries", "N", "Run a failed job again, up to this many times"},
               {"max-parallel", "N", "Run no more jobs than this at once", 'j'},
               {"job-timeout", "TIME", "End a job that runs for longer than this"},
               {"fail-fast", "", "Start no more jobs once one has failed"},
               {"record", "", "Record each job, for `report` and `compare`"},
               {"detach", "", "Go on in the background, even after logout"},
               {"slurm", "", "Submit the jobs to Slurm, as arrays"},
               {.name = "sbatch-arg",
                .value = "ARG",
                .help = "Pass this to sbatch, as in --sbatch-arg=--time=2:00:00",
                .repeats = true},
               format_option<kJobTableFormats>(),
               kNoMaskOption})),
          .operands = {"FILE.toml", "The same as --file", 0, 1},
          .wraps_a_command = true,
          .shared_section = kLimitsSection,
          .run = sweep_main};
}

Command slurm_task_command() {
  return {.name = slurm::kTaskCommand, .operands = {"ORDER", "", 2, 2}, .run = slurm_task_main};
}

Command keep_job_command() {
  return {
      .name = kKeepJobCommand, .operands = {"ORDER", "", 0, kAnyNumber}, .wraps_a_command = true, .run = keep_job_main};
}

}  // namespace gpuvane
