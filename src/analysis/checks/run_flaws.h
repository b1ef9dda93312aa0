#pragma once

// What makes a run's figures unfit for a comparison.

#include <optional>
#include <string>

#include "analysis/checks/measure.h"

namespace gpuvane {

// Says why the run failed or was only partly measured, as in "its command failed with status 1". Gives an empty text if
// neither is so. `exit` is how the command ended, even if the summary is of an excerpt from before that.
std::string find_flaw(const Summary& run, const std::optional<CommandExit>& exit);

// The shortest run for which the card's sensors give this figure reliably.
Duration shortest_run_for(const Measure& measure);

// Whether the run is too short, for the sensor or for its sampling, to give this figure reliably.
bool is_too_short_for(const Measure& measure, const Summary& run);

// Whether another process changed this figure: a card's memory by holding some, and the rest by computing.
bool is_spoilt_by_neighbour(const Measure& measure, Whose whose, const Summary& run);

}  // namespace gpuvane
