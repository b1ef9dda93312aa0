#pragma once

#include <functional>
#include <string_view>

#include "launch/sweep/control/selection.h"

namespace gpuvane {

// Takes the next piece of a job's log. It returns false if it wants no more.
using LogReceiver = std::function<Result<bool>(JobNumber job, std::string_view text)>;

// Hands over the logs of the selected jobs. With `follows`, it goes on for as long as any of them is under way.
// Following a whole sweep leaves out the attempts that have already ended.
Result<> read_logs(JobSelection& selection, bool follows, const LogReceiver& receive);

}  // namespace gpuvane
