#pragma once

// The options that say how a job is diagnosed, and what is done about a finding. `monitor`, `run`, `submit` and `sweep`
// have them.

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "options/options.h"

namespace gpuvane {

struct DiagnosisOptions {
  std::optional<Duration> hang_after;
  bool reads_stacks = true;
  bool ends_hung = false;
  bool probes = false;
  std::string notify;  // a line for the shell, or empty

  // Whether they ask for something that takes a monitor, which a launcher does not start otherwise.
  bool needs_monitor() const { return hang_after || ends_hung || probes || !notify.empty(); }

  // The words that give a monitor these options, but for `notify`: it may hold a secret, and all users see the words.
  std::vector<std::string> words() const;
};

// Returns a command's own options, followed by these.
std::vector<Option> with_diagnosis_options(std::vector<Option> options);

Result<DiagnosisOptions> read_diagnosis_options(const Arguments& arguments);

}  // namespace gpuvane
