#include <csignal>

#include "base/duration_text.h"
#include "base/exit_status.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/launch/bench_options.h"
#include "cli/launch/commands.h"
#include "cli/launch/waiting.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "launch/bench/live_bench.h"
#include "report/bench/bench_report.h"

namespace gpuvane {
namespace {

struct BenchOutput {
  OutputFormat format;
  Output output;
};

Result<std::vector<BenchOutput>> open_bench_outputs(const Arguments& arguments) {
  const auto chosen = choose_format(arguments, kBenchFormats);
  if (!chosen) return propagate(chosen);
  std::vector<std::pair<OutputFormat, std::optional<std::string>>> wanted{{*chosen, arguments.text("output")}};
  for (const OutputFormat format : {OutputFormat::json, OutputFormat::markdown, OutputFormat::html}) {
    const auto path = arguments.text(fmt::format("export-{}", format_name(format)));
    if (path == "-" && !wanted.front().second) wanted.erase(wanted.begin());
    if (path) wanted.emplace_back(format, path);
  }
  std::vector<BenchOutput> outputs;
  for (const auto& [format, path] : wanted) {
    if (path && std::ranges::count(wanted, path, &decltype(wanted)::value_type::second) > 1)
      return bad_input("{} is named for two reports, but can hold only one", printable(*path));
    auto output = Output::open(path, Privacy::personal);
    if (!output) return propagate(output);
    outputs.push_back({format, std::move(*output)});
  }
  return outputs;
}

// One that cannot be written does not cost the others.
Result<> write_bench_outputs(std::vector<BenchOutput>& outputs, const GroupReport& report) {
  Result<> result;
  for (auto& [format, output] : outputs) {
    const auto written = output.write(format == OutputFormat::json       ? group_json(report)
                                      : format == OutputFormat::markdown ? group_markdown(report)
                                      : format == OutputFormat::html     ? group_html(report)
                                                                         : group_text(report, output_width()));
    if (!written) result = propagate(written);
  }
  if (std::ranges::all_of(outputs, [](const BenchOutput& each) { return each.output.is_file(); }))
    say(group_answer(report.comparison));
  return result;
}

std::string bench_progress_text(const BenchProgress& progress, const BenchLine* line, const RoundSettings& settings) {
  std::string text;
  if (progress.is_warm_up) {
    text = fmt::format("warm-up {} of {}", progress.round, settings.warmups);
  } else if (progress.round == 0) {
    text = "not measured";
  } else if (settings.runs) {
    const std::size_t done = progress.round - 1;
    text = fmt::format("{} round {} of {}", ProgressLine::bar(done, *settings.runs), progress.round, *settings.runs);
    const Duration left =
        done == 0 ? 0s : progress.elapsed / static_cast<long>(done) * static_cast<long>(*settings.runs - done);
    if (left >= 1s) text += fmt::format(", about {} left", format_duration(left, DurationStyle::one_unit));
  } else {
    text = fmt::format("round {}, {} of at most {}", progress.round,
                       format_duration(progress.elapsed, DurationStyle::one_unit), format_duration(settings.max_time));
  }
  if (progress.spoilt_rounds > 0) text += fmt::format(", {} spoilt", progress.spoilt_rounds);
  return fmt::format("{}: {}", text, line != nullptr ? line->shown : "waiting for the card to be undisturbed");
}

// Everything that happens while the runner holds the cards.
Result<BenchRecord> measure_commands(const BenchSettings& settings, const BenchPlan& plan, const Assignment& assignment,
                                     RunGroups rounds, const std::vector<Check>& checks, CommandRunner& runner,
                                     Interrupts& interrupts) {
  ProgressLine progress_line(/*is_wanted=*/!settings.shows_output);
  LiveBench bench(plan, settings.metrics, runner, interrupts, settings.ignores_failure,
                  {.on_progress =
                       [&](const BenchProgress& progress, const BenchLine* line) {
                         progress_line.draw(bench_progress_text(progress, line, settings.rounds));
                       },
                   .on_warning =
                       [&](const std::string& warning) {
                         progress_line.draw("");
                         warn(warning);
                       }});
  const auto engine =
      start_engine({.needed = GpuSelection::parse(join_numbers(assignment.gpus)).value_or(GpuSelection()),
                    .command = CommandTree{.supervisor = runner.pid(), .monitor = getpid()}},
                   [&] { return interrupts.receive(); });
  if (!engine) return propagate(engine);
  if (const auto set_up = bench.run_hooks(plan.setups); !set_up) return propagate(set_up);
  const auto sampler = RunSampler::start(**engine, assignment, runner.pid());
  if (!sampler) return propagate(sampler);
  bench.measure_with(**sampler);

  std::vector<std::string> awaited = awaited_measures(rounds.measures);
  auto result = run_rounds(bench, std::move(rounds), settings.rounds, std::move(awaited), checks, system_clock());
  const auto cleaned = bench.run_hooks(plan.cleanups);
  progress_line.draw("");
  if (!cleaned) warn(cleaned.error().message);
  if (!result) return propagate(result);

  std::vector<Device> cards = (*engine)->devices();
  std::erase_if(cards, [&](const Device& card) { return std::ranges::count(assignment.gpus, card.index) == 0; });
  return BenchRecord{std::move(*result), settings.rounds, assignment.name, std::move(cards), bench.notes()};
}

Result<int> conclude_bench(const BenchRecord& record, const std::vector<Check>& checks,
                           std::vector<BenchOutput>& outputs) {
  const BenchResult& result = record.result;
  if (result.rounds() > 0) {
    if (const auto written = write_bench_outputs(outputs, bench_report(record)); !written) return propagate(written);
  }
  if (result.ending == BenchEnding::disturbed) {
    return failure("gave up after {}, the last because {}. Try another card, or count them with --keep-spoilt",
                   count_of(result.spoilt_by.size(), "spoilt round"), result.spoilt_by.back());
  }
  if (result.ending == BenchEnding::interrupted) return kSuccess;
  return announce(evaluate_group_checks(checks, result.comparison));
}

Result<int> bench_main(const Arguments& arguments) {
  const auto settings = read_bench_settings(arguments);
  if (!settings) return propagate(settings);
  if (settings->launch.is_dry_run) return explain_dry_run(settings->launch.request).and_then(print);
  // The plan is made once without the cards, so that a mistake in it is found before any waiting.
  auto plan = plan_bench(settings->request);
  if (!plan) return propagate(plan);
  const RunGroups unmeasured{.measures = bench_measures(settings->metrics),
                             .groups = plan->groups,
                             .margin_percent = settings->margin_percent};
  std::vector<Measure> named;
  const auto checks = read_bench_checks(arguments, unmeasured, named);
  if (!checks) return propagate(checks);
  if (!checks->empty() && settings->rounds.runs.value_or(settings->rounds.max_runs) < kFewestRunsToJudge)
    return bad_input("--fail-on needs at least {} runs", kFewestRunsToJudge);
  auto outputs = open_bench_outputs(arguments);
  if (!outputs) return propagate(outputs);

  auto handle = open_ledger_handle();
  if (!handle) return propagate(handle);
  const auto placed = wait_for_gpus(settings->launch, *handle,
                                    [](Admission&, const Placement&, const auto& release_parent) { release_parent(); });
  if (!placed) return propagate(placed);
  if (!*placed) return kTimedOut;
  const Assignment& assignment = **placed;
  say("running on " + assignment.name);
  plan = plan_bench(settings->request, assignment.environment, assignment.placeholders());
  if (!plan) return propagate(plan);
  auto runner = CommandRunner::start({plan->lines, settings->metrics, settings->shows_output}, *handle);
  if (!runner) return propagate(runner);
  auto interrupts = Interrupts::catch_signals();
  if (!interrupts) return propagate(interrupts);

  const auto record = measure_commands(*settings, *plan, assignment, unmeasured, *checks, *runner, *interrupts);
  runner->end();
  auto status =
      record.and_then([&](const BenchRecord& measured) { return conclude_bench(measured, *checks, *outputs); });
  if (interrupts->urgency() == 0) return status;
  if (record && !status) say(status.error().message);
  if (interrupts->last_signal() == SIGINT) pass_on_interrupt(/*was_signalled=*/true);
  return status_of_signal(interrupts->last_signal());
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Tell whether one command is really faster or leaner than another, on a reserved GPU",
          .examples =
              "  gpuvane bench 'python old.py' 'python new.py'\n"
              "  gpuvane bench -p batch=32,64,128 --metric 'speed=(\\S+) it/s' 'python train.py --batch {batch}'\n"
              "  gpuvane bench --fail-on 'duration>+5%' --export-markdown pr.md ./main ./branch\n",
          .options = bench_options(),
          .operands = {"COMMAND", "A shell command, in quotes; the others are compared with the first", 1, kAnyNumber},
          .shared_section = kLimitsSection,
          .run = bench_main,
          .respell = respell_bench_options};
}

}  // namespace gpuvane
