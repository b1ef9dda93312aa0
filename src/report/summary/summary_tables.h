#pragma once

// The parts of a summary as tables and sentences of plain text, for any kind of document to lay out.

#include <string>
#include <vector>

#include "analysis/summary.h"
#include "text/table.h"

namespace gpuvane {

Table statistics_table(const Summary& summary);

// These are empty when there is nothing to show.
Table activity_table(const Summary& summary);
Table instance_table(const Summary& summary);
Table phase_table(const Summary& summary);
Table power_table(const Summary& summary);
Table command_table(const Summary& summary);
Table process_table(const Summary& summary);

// "2026-03-01 10:03:12.500"; in a log without dates "after 42 s", and without times "sample 43".
std::string describe_moment(const SamplePosition& position);

// "the worst of 7 times in 12 min", for a finding that stands for several.
std::string describe_repeats(const Finding& finding);

// "2026-03-01 10:03:12.500: Memory spike to 61230 MiB on GPU 0"
std::string describe(const Finding& finding);

// Sentences on how the command ended, and on which GPUs its use could not be measured.
std::vector<std::string> command_remarks(const Summary& summary);

inline constexpr std::string_view kStillGoingNote = "The run is still going, so these are its figures up to now.";

// Sentences on what limits the figures, such as missing samples, estimates and missed ticks.
std::vector<std::string> caveats(const Summary& summary);

}  // namespace gpuvane
