#include "cli/launch/bench_options.h"

#include <algorithm>

#include "base/units.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/output.h"
#include "launch/random.h"
#include "options/margin_option.h"

namespace gpuvane {
namespace {

template <int Least>
Result<std::size_t> parse_round_count(std::string_view text) {
  const auto count = parse_integer<std::size_t>(text);
  if (count && *count <= kMostRounds && static_cast<int>(*count) >= Least) return *count;
  return bad_input("'{}' is not a number from {} to {}", printable(text), Least, kMostRounds);
}

Result<std::vector<std::string>> parse_shell(std::string_view text) {
  if (text == "none") return bad_input("`bench` always runs its commands in a shell");
  std::vector<std::string> words;
  for (const std::string_view word : split(text == "default" ? "" : text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Result<std::vector<Parameter>> read_bench_parameters(const Arguments& arguments) {
  std::vector<Parameter> parameters;
  for (const std::string& text : arguments.values("param")) {
    auto parameter = parse_parameter(text);
    if (!parameter) {
      return bad_input("--param: {}{}", parameter.error().message,
                       text.find('=') == std::string::npos ? ". For hyperfine's -p, use --prepare" : "");
    }
    parameters.push_back(std::move(*parameter));
  }
  for (const std::string& text : arguments.values("parameter-list")) {
    const auto space = text.find(' ');
    if (space == std::string::npos) return bad_input("--parameter-list needs a name and its values, as in -L n 1,2,4");
    auto parameter = parse_parameter(text.substr(0, space) + '=' + text.substr(space + 1));
    if (!parameter) return bad_input("--parameter-list: {}", parameter.error().message);
    parameters.push_back(std::move(*parameter));
  }
  const auto scan = arguments.text("parameter-scan");
  const auto step = arguments.text("parameter-step-size");
  if (!scan && step) return bad_input("--parameter-step-size needs --parameter-scan");
  if (!scan) return parameters;
  const auto words = split(*scan, ' ');
  if (words.size() != 3) return bad_input("--parameter-scan needs a name and two numbers, as in -P n 1 8");
  auto values = scan_values(words[1], words[2], step.value_or("1"));
  if (!values) return bad_input("--parameter-scan: {}", values.error().message);
  parameters.push_back({std::string(words[0]), std::move(*values)});
  return parameters;
}

Result<> read_round_settings(const Arguments& arguments, RoundSettings& rounds) {
  OptionReader options(arguments);
  options.read("warmup", rounds.warmups, parse_round_count<0>);
  options.read("runs", rounds.runs, parse_round_count<1>);
  options.read("min-runs", rounds.min_runs, parse_round_count<1>);
  options.read("max-runs", rounds.max_runs, parse_round_count<1>);
  options.read("max-time", rounds.max_time, parse_duration);
  if (!options.result()) return options.result();
  if (rounds.min_runs > rounds.max_runs) return bad_input("--min-runs is above --max-runs");
  for (const std::string_view name : {"min-runs", "max-runs"}) {
    if (!rounds.runs || !arguments.was_given(name)) continue;
    if (arguments.was_given("runs")) return bad_input("--runs does not go with --{}", name);
    rounds.runs.reset();
  }
  rounds.keeps_spoilt = arguments.flag("keep-spoilt");
  rounds.seed = random_below(std::numeric_limits<std::uint32_t>::max());
  return {};
}

// hyperfine has other options under these names. Its --output would leave the report in a file called "null".
Result<> refuse_hyperfine_meanings(const Arguments& arguments) {
  if (const auto output = arguments.text("output"); output == "null" || output == "pipe" || output == "inherit") {
    return bad_input(
        "--output names the report's file, so write ./{} if you mean that. The commands' output is hidden, unless you "
        "give --show-output",
        *output);
  }
  if (const auto count = arguments.text("num-gpus"); count && !parse_integer<int>(*count))
    return bad_input("--num-gpus: '{}' is not a number. For hyperfine's -n, use --command-name", printable(*count));
  return {};
}

}  // namespace

std::vector<Option> bench_options() {
  constexpr bool kRepeats = true;
  std::vector<Option> options = with_limit_options(
      {{"runs", "N", "Run each command this many times, in rounds (default: until the verdict is clear)", 'r'},
       {"min-runs", "N", "Make at least this many rounds"},
       {"max-runs", "N", "Make at most this many rounds", 'M'},
       {"max-time", "TIME", "Without --runs, start no round after this long (default: 5 min)"},
       {"warmup", "N", "Make this many rounds first, which do not count (default: 1)", 'w'},
       kMarginOption,
       kMetricOption,
       {"setup", "COMMAND", "Run this once, before the first round", 's'},
       {"prepare", "COMMAND", "Run this before each run; give it once, or once for each command", 0, kRepeats},
       {"cleanup", "COMMAND", "Run this once, after the last round", 'c'},
       {"param", "NAME=VALUES", "Compare these values of {NAME} in the commands, as in a,b,c or 0..4", 'p', kRepeats},
       {"parameter-list", "NAME VALUES", "The same, as hyperfine spells it", 'L', kRepeats},
       {"parameter-scan", "NAME MIN MAX", "The same for a range of numbers", 'P'},
       {"parameter-step-size", "STEP", "The step of that range (default: 1)", 'D'},
       {"command-name", "NAME", "Call a command this in the report; give it once for each command", 0, kRepeats},
       {"shell", "SHELL", "Run the commands with this shell (default: bash, or else sh)", 'S'},
       {"ignore-failure", "", "Count a run that fails, instead of stopping", 'i'},
       {"keep-spoilt", "", "Count a round that another process or throttling disturbed, instead of repeating it"},
       {"show-output", "", "Show what the commands print, on stderr"},
       {kFailOnOption.name, kFailOnOption.value,
        "Exit with status 3 if a whole interval is past a threshold, as in 'duration>+5%'", 0, kRepeats},
       format_option<kBenchFormats>(),
       kOutputOption,
       {"export-json", "FILE", "Also write the report as JSON"},
       {"export-markdown", "FILE", "Also write it as Markdown"},
       {"export-html", "FILE", "Also write it as HTML"},
       kNoMaskOption});
  // It stays an option, as the configuration may give it to all the launchers.
  std::ranges::find(options, "mem", &Option::name)->help = "";
  return options;
}

void respell_bench_options(std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const bool is_scan = words[i] == "-P" || words[i] == "--parameter-scan";
    if (!is_scan && words[i] != "-L" && words[i] != "--parameter-list") continue;
    for (int more = is_scan ? 2 : 1; more > 0 && i + 2 < words.size(); --more) {
      words[i + 1] += ' ' + words[i + 2];
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(i) + 2);
    }
  }
}

Result<BenchSettings> read_bench_settings(const Arguments& arguments) {
  if (const auto checked = refuse_hyperfine_meanings(arguments); !checked) return propagate(checked);
  Arguments limits = arguments;
  limits.settings.erase("mem");
  if (arguments.was_given("mem"))
    warn(
        "--mem is ignored: `bench` takes whole cards, so that no other job disturbs it. For hyperfine's -m, use "
        "--min-runs");
  const auto launch = read_launch_settings(limits);
  if (!launch) return propagate(launch);
  const auto metrics = read_metric_options(arguments);
  if (!metrics) return propagate(metrics);
  const auto parameters = read_bench_parameters(arguments);
  if (!parameters) return propagate(parameters);
  BenchSettings settings{.launch = *launch,
                         .request = {.commands = arguments.operands,
                                     .parameters = *parameters,
                                     .names = arguments.values("command-name"),
                                     .setup = arguments.text("setup").value_or(""),
                                     .prepares = arguments.values("prepare"),
                                     .cleanup = arguments.text("cleanup").value_or("")},
                         .metrics = *metrics,
                         .ignores_failure = arguments.flag("ignore-failure"),
                         .shows_output = arguments.flag("show-output")};
  OptionReader options(arguments);
  options.read("margin", settings.margin_percent, parse_margin_percent);
  options.read("shell", settings.request.shell, parse_shell);
  if (!options.result()) return propagate(options.result());
  return read_round_settings(arguments, settings.rounds).map([&] { return settings; });
}

Result<std::vector<Check>> read_bench_checks(const Arguments& arguments, const RunGroups& rounds,
                                             std::vector<Measure>& named) {
  for (const GroupMeasure& measure : rounds.measures) {
    named.push_back({.name = measure.name, .unit = measure.unit});
    if (measure.is_metric()) named.push_back({.name = measure.key});
  }
  std::vector<Check> checks;
  OptionReader options(arguments);
  options.read(kFailOnOption.name, checks, [&](std::string_view text) { return parse_checks(text, true, named); });
  if (!options.result()) return propagate(options.result());
  for (const Check& check : checks) {
    const auto* const threshold = std::get_if<MeasureThreshold>(&check.condition);
    if (threshold == nullptr)
      return bad_input("--fail-on: `bench` looks for no findings such as '{}'; use `gpuvane monitor`", check.text);
    if (threshold->basis == MeasureThreshold::Basis::share_of_card) {
      return bad_input("--fail-on: '{}' is a share of the card; give a change such as +5%, or a size such as 70G",
                       check.text);
    }
    if (threshold->needs_baseline() && rounds.groups.size() == 1)
      return bad_input("--fail-on: '{}' is a change, which needs a second command", check.text);
  }
  return checks;
}

}  // namespace gpuvane
