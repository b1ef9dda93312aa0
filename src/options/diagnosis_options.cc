#include "options/diagnosis_options.h"

#include "base/units.h"

namespace gpuvane {

std::vector<std::string> DiagnosisOptions::words() const {
  std::vector<std::string> words;
  if (hang_after) words.push_back(fmt::format("--hang-after={:.6f}", to_seconds(*hang_after)));
  if (!reads_stacks) words.emplace_back("--no-stacks");
  if (ends_hung) words.emplace_back("--end-hung");
  if (probes) words.emplace_back("--probe");
  return words;
}

std::vector<Option> with_diagnosis_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"hang-after", "TIME", "Call a job hung after this long without progress (default: learned from the run)"},
       {"end-hung", "", "End a job that hangs, after saving its stacks"},
       {"probe", "", "Look inside the job's PyTorch or JAX, for the line that leaks or runs out of memory"},
       {"no-stacks", "", "Do not read the job's Python stacks"},
       {"notify", "COMMAND", "Run this shell command on each critical finding and at the end, with JSON on stdin"}});
  return options;
}

Result<DiagnosisOptions> read_diagnosis_options(const Arguments& arguments) {
  // An empty --notify is allowed, as it turns off the one in the configuration.
  DiagnosisOptions diagnosis{.reads_stacks = !arguments.flag("no-stacks"),
                             .ends_hung = arguments.flag("end-hung"),
                             .probes = arguments.flag("probe"),
                             .notify = arguments.text("notify").value_or("")};
  OptionReader options(arguments);
  options.read("hang-after", diagnosis.hang_after, parse_interval);
  return options.result().map([&] { return diagnosis; });
}

}  // namespace gpuvane
