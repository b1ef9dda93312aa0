#pragma once

// What every document says of a finding after its verdict, as plain text.

#include <span>
#include <string>
#include <vector>

#include "analysis/findings/finding.h"

namespace gpuvane {

struct FindingPart {
  std::string label;
  std::string text;
};

// The first few, as in "train.py:88 in step holds 512 MiB in 4 blocks; …".
std::string describe_memory_lines(std::span<const HeldLine> lines);

// The first few, as in "75% at data.py:7 in decode; …".
std::string describe_waiting_lines(std::span<const LineShare> lines);

// The cause, the line, what to try, the evidence and the ranks' stacks, in that order and as far as they are known.
std::vector<FindingPart> finding_parts(const Finding& finding);

// The same as "Cause: …", and then the few lines at which most of the time was lost.
std::vector<std::string> finding_sentences(const Finding& finding);

}  // namespace gpuvane
